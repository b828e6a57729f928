"use strict";
// Compares the addon's arithmetic with plain loops, in another process, which a faulty one may crash.

const { spawnSync } = require("node:child_process");
const path = require("node:path");

const { crashOf } = require("../try-loading");

/** @typedef {{ started?: string, failed?: string, without?: string[] }} Event */

const TIME_LIMIT_MS = 120_000;

/** @param {import("node:child_process").SpawnSyncReturns<string>} child */
function describeEnd(child) {
  const { error, status } = child;
  if (/** @type {NodeJS.ErrnoException} */ (error)?.code === "ETIMEDOUT") return "it hung";
  return error?.message ?? `the process ended with ${crashOf(child) ?? `status ${status}`}`;
}

/** @returns {{ passed: boolean, summary: string }} The summary is one line. */
function selfTest() {
  const child = spawnSync(process.execPath, [path.join(__dirname, "child.js")], {
    encoding: "utf8",
    timeout: TIME_LIMIT_MS,
  });
  /** @type {Event[]} */
  const events = (child.stdout?.match(/^\{.*\}$/gm) ?? []).map((line) => JSON.parse(line));
  const started = events.flatMap((event) => event.started ?? []);
  const failed = events.flatMap((event) => event.failed ?? []);
  const without = events.at(-1)?.without;

  if (!without || child.status !== 0) {
    const place = without ? "at exit" : `in ${started.at(-1) ?? "start-up"}`;
    return { passed: false, summary: `FAILED ${place}: ${describeEnd(child)}` };
  }
  if (failed.length > 0) {
    const [first] = failed[0].split("\n");
    return { passed: false, summary: `FAILED ${failed.length} of ${started.length}; ${first}` };
  }
  const rest = without.length > 0 ? ` (not available here: ${without.join(", ")})` : "";
  return { passed: true, summary: `passed ${started.length} checks${rest}` };
}

module.exports = { selfTest };
