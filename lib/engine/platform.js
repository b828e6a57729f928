"use strict";
// Names the kind of machine that a compiled addon fits.

const GLIBC_MAPPING = /\/libc(\.so\.6|-2\.\d+\.so)$/m;

/**
 * Slow: Node gathers a whole diagnostic report.
 * @returns {{ commandLine: string[], glibcVersionRuntime?: string }}
 */
function reportHeader() {
  const report = /** @type {any} */ (process.report);
  const { excludeNetwork } = report;
  // Or Node would look up the host name of each open socket.
  report.excludeNetwork = true;
  try {
    return report.getReport().header;
  } finally {
    report.excludeNetwork = excludeNetwork;
  }
}

/** glibc's version, if this process runs on it. Deno makes the number up. */
function glibcVersion() {
  return reportHeader().glibcVersionRuntime;
}

function usesGlibc() {
  try {
    if (GLIBC_MAPPING.test(require("node:fs").readFileSync("/proc/self/maps", "latin1")))
      return true;
  } catch {
    // A sandbox may hide /proc.
  }
  return glibcVersion() !== undefined;
}

/** Such as "linux-x64", "linux-arm64-musl" or "darwin-arm64": a folder's name in prebuilds/. */
function platformName() {
  const isMusl = process.platform === "linux" && !usesGlibc();
  return `${process.platform}-${process.arch}${isMusl ? "-musl" : ""}`;
}

module.exports = { glibcVersion, platformName, reportHeader };
