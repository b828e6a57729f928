"use strict";
// Loads a module in another process, since a damaged addon can crash the one that tries. That
// process runs this file: Node, Bun and Deno do not agree on the arguments of `-e`.

const { spawnSync } = require("node:child_process");

/**
 * How a process that failed came to its end.
 * @param {{ signal: string | null, status: number | null }} child
 * @returns {string | undefined} Nothing, unless it crashed.
 */
function crashOf({ signal, status }) {
  // Windows has no signals, and names a crash by a status such as 0xc0000005.
  return signal ?? (status && status > 255 ? `status 0x${status.toString(16)}` : undefined);
}

/**
 * @param {string} file
 * @returns {string | undefined} Why it does not load.
 */
function tryLoading(file) {
  const child = spawnSync(process.execPath, [__filename, file], { encoding: "utf8" });
  if (child.status === 0) return undefined;
  const crash = crashOf(child);
  if (crash) {
    return `Loading the addon ends the process with ${crash}, so its file may be damaged. Replace it with "npx catniff-native build".`;
  }
  return child.error?.message ?? (child.stdout || child.stderr).trim();
}

if (require.main === module) {
  try {
    require(process.argv[2]);
  } catch (error) {
    console.log(/** @type {Error} */ (error).message);
    process.exitCode = 1;
  }
}

module.exports = { crashOf, tryLoading };
