"use strict";

// Turns timings into the figures that are printed and saved.

const fs = require("node:fs");

/** @typedef {import("./sides").SideId} SideId */
/** @typedef {Partial<Record<SideId, number>>} Speedups another side's time over ours; for "compiled", PyTorch's over that side's */
/** @typedef {{ value: number, unit: string, shareOfPeak?: number }} Rate */
/**
 * @typedef {object} Result
 * @property {string} name
 * @property {import("./measure").Timings} timings
 * @property {Speedups} speedups
 * @property {Rate} [rate] our side's
 * @property {import("./measure").Timing[]} [trial] PyTorch's variants, fastest first
 * @property {import("./measure").Failure[]} [failures] the variants that dropped out
 */
/** @typedef {{ title: string, results: Result[], errors?: string[], geometricMeans?: Speedups }} GroupResults */

/** @type {SideId[]} */
const RIVALS = ["pytorch", "catniff"];

/**
 * @param {import("./workloads").Workload} workload
 * @param {number} ms
 * @param {import("./peaks").Peaks} [peaks]
 * @returns {Rate | undefined}
 */
function rateOf({ flops, bytes, isFloat64 }, ms, peaks) {
  const work = flops ?? bytes;
  if (work === undefined) return undefined;
  const perSecond = (1000 * work) / ms;
  // A vector holds half as many float64 lanes.
  const flopsPeak = peaks?.flopsPerSecond && peaks.flopsPerSecond / (isFloat64 ? 2 : 1);
  const peak = flops ? flopsPeak : peaks?.bytesPerSecond(work);
  return {
    value: perSecond / 1e9,
    unit: flops ? "GFLOP/s" : "GB/s",
    shareOfPeak: peak && perSecond / peak,
  };
}

/**
 * @param {import("./workloads").Workload} workload
 * @param {import("./measure").Timings} timings
 * @param {import("./peaks").Peaks} [peaks]
 * @returns {Result}
 */
function summarize(workload, timings, peaks) {
  const { ms } = /** @type {import("./measure").Timing} */ (timings.native);
  /** @type {Speedups} */
  const speedups = {};
  for (const id of RIVALS) {
    const rival = timings[id];
    if (rival) speedups[id] = rival.ms / ms;
  }
  if (timings.compiled && timings.pytorch)
    speedups.compiled = timings.pytorch.ms / timings.compiled.ms;
  return { name: workload.name, timings, speedups, rate: rateOf(workload, ms, peaks) };
}

/**
 * The middle run by its speedup over PyTorch, or else by our time. Of two, it is the worse.
 * @param {Result[]} runs of one workload
 */
function medianRun(runs) {
  /** @param {Result} run */
  const merit = ({ speedups, timings }) => speedups.pytorch ?? -(timings.native?.ms ?? 0);
  return runs.toSorted((a, b) => merit(a) - merit(b))[Math.floor((runs.length - 1) / 2)];
}

/**
 * @param {Result[]} results
 * @returns {Speedups} against each side, over the workloads that it ran
 */
function geometricMeans(results) {
  /** @type {Speedups} */
  const means = {};
  for (const id of [...RIVALS, /** @type {const} */ ("compiled")]) {
    const logs = results.flatMap(({ speedups }) => speedups[id] ?? []).map(Math.log);
    if (logs.length > 0) means[id] = Math.exp(logs.reduce((sum, x) => sum + x) / logs.length);
  }
  return means;
}

/**
 * @param {string[]} files saved by `--json`
 * @returns {GroupResults[]}
 */
function loadGroups(files) {
  if (files.length === 0) throw new Error("give a file that `npm run bench -- --json` saved");
  return files.flatMap((file) => JSON.parse(fs.readFileSync(file, "utf8")).groups);
}

module.exports = { geometricMeans, loadGroups, medianRun, summarize };
