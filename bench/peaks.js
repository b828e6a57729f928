"use strict";

const { execFileSync, spawnSync } = require("node:child_process");
const path = require("node:path");

const SOURCE = path.join(__dirname, "peaks.c");
const FLAGS = ["-O3", "-ffp-contract=fast", "-pthread"];
// Compilers for Arm may know only the second spelling of "this very processor".
const TUNINGS = ["-march=native", "-mcpu=native"];

/**
 * @typedef {object} Peaks
 * @property {number} [flopsPerSecond] in float32; not measured on a GPU
 * @property {(bytes: number) => number} bytesPerSecond of a copy that moves this many bytes, and
 *   so fits the same level of cache as a kernel that does
 */

/**
 * Compiles peaks.c and measures the machine with it.
 * @param {number} threads
 * @param {string} folder where the program stays while the result is in use
 * @param {string} [compiler]
 * @returns {Peaks | undefined} nothing without a working compiler
 */
function measurePeaks(threads, folder, compiler = "cc") {
  const program = path.join(folder, "peaks");
  const compiled = TUNINGS.some(
    (tuning) => spawnSync(compiler, [...FLAGS, tuning, SOURCE, "-o", program]).status === 0,
  );
  if (!compiled) return undefined;

  /** @param {(string | number)[]} args */
  const run = (...args) => Number(execFileSync(program, args.map(String), { encoding: "utf8" }));
  return {
    flopsPerSecond: run("fma", threads),
    bytesPerSecond: (bytes) => run("copy", threads, bytes),
  };
}

/**
 * @param {string} device
 * @returns {Peaks}
 */
function gpuPeaks(device = "cuda") {
  const script = path.join(__dirname, "catniff", "copy-bandwidth.js");
  return {
    bytesPerSecond: (bytes) =>
      Number(execFileSync(process.execPath, [script, device, String(bytes)], { encoding: "utf8" })),
  };
}

module.exports = { gpuPeaks, measurePeaks };
