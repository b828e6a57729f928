"use strict";
// The function runs on every call, so nothing in it can go stale. Only its kernels are put off, until
// the engine has seen them all; see docs/internals/compile.md.

const { requireFunction } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { checked, native } = require("../engine/native");

const OP = "compile";
const REPORTED_NUMBERS = 12;
const [PLANS, HITS, GPU_PLANS, GRAPHS] = [0, 7, 10, 11];
/** After so many calls with nothing to fuse, small commands are not worth queueing. */
const PATIENCE = 8;

let isRecording = false;
/** @type {Promise<unknown> | null} The latest asynchronous call's work, until it ends. */
let latestWork = null;

/**
 * @typedef {object} Report
 * @property {Float64Array} numbers Of the last call.
 * @property {string | null} fused
 * @property {number} plans Of all calls.
 * @property {number} hits
 * @property {number} idleCalls How many in a row have had nothing to fuse.
 */

/**
 * Also after a throw, what was queued takes effect, as it would have in the plain function.
 * @template T
 * @param {() => T} call
 * @param {Report} report
 * @param {((plan: number) => void) | null} onQueued Makes the call asynchronous.
 * @returns {T}
 */
function record(call, report, onQueued) {
  if (isRecording) return call();
  native.openTape(onQueued !== null, !onQueued && report.idleCalls >= PATIENCE);
  isRecording = true;
  try {
    return call();
  } finally {
    isRecording = false;
    const plan = checked(OP, native.closeTape());
    report.fused = native.planReport(report.numbers);
    report.plans += report.numbers[PLANS];
    report.hits += report.numbers[HITS];
    const isIdle = report.fused === "" && report.numbers[GPU_PLANS] === 0;
    report.idleCalls = isIdle ? report.idleCalls + 1 : 0;
    onQueued?.(plan);
  }
}

/**
 * One at a time, so that waiting calls take up none of Node's threads.
 * @param {number} plan
 */
function runInBackground(plan) {
  const attempt = () => checked(OP, native.runQueued(plan));
  // After a failure, the engine frees what memory it can.
  const start = () => attempt().then((shortage) => shortage && attempt());
  const work = latestWork ? latestWork.then(start, start) : start();
  const forget = () => {
    if (latestWork === work) latestWork = null;
  };
  latestWork = work;
  work.then(forget, forget);
  return work;
}

/** @param {Report} report */
function explanation({ numbers, fused, ...totals }) {
  if (fused === null) return "Not called yet.";
  const [plans, queued, dead, copies, inPlace, steps, arenaBytes, , channelsLast, recomputed] =
    numbers;
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const line of fused.split("\n").slice(0, -1)) counts.set(line, (counts.get(line) ?? 0) + 1);
  return [
    `plans: ${plans}${totals.idleCalls > PATIENCE ? " (small commands run at once, as none fuse)" : ""}`,
    `commands: ${queued} before, ${steps} after`,
    `removed: ${dead} dead, ${copies} copies`,
    `in place: ${inPlace - copies}`,
    `channels last: ${channelsLast}`,
    `recomputed: ${recomputed}`,
    `arena: ${arenaBytes} bytes`,
    `cache hits: ${totals.hits} of ${totals.plans} plans so far`,
    ...(numbers[GPU_PLANS]
      ? [`graphs: ${numbers[GRAPHS]} of ${numbers[GPU_PLANS]} GPU plans`]
      : []),
    `fused:${counts.size > 0 ? "" : " nothing"}`,
    ...Array.from(counts, ([line, count]) => `  ${count} x${line}`),
  ].join("\n");
}

/**
 * @template {unknown[]} Args
 * @template Result
 * @param {(...args: Args) => Result} fn
 * @returns {import("../types").Compiled<Args, Result>}
 */
function compile(fn) {
  requireFunction(OP, "fn", fn);
  /** @type {Report} */
  const report = {
    numbers: new Float64Array(REPORTED_NUMBERS),
    fused: null,
    plans: 0,
    hits: 0,
    idleCalls: 0,
  };

  /**
   * @this {unknown}
   * @param {Args} args
   */
  function compiled(...args) {
    return record(() => fn.apply(this, args), report, null);
  }

  /**
   * @param {Args} args
   * @returns {Promise<Awaited<Result>>}
   */
  compiled.async = async (...args) => {
    /** @type {Promise<string> | undefined} */
    let work;
    const result = record(
      () => fn(...args),
      report,
      (plan) => (work = runInBackground(plan)),
    );
    const shortage = await work;
    if (shortage) throw failure("MEMORY", OP, shortage);
    return await result;
  };
  compiled.explain = () => explanation(report);
  return compiled;
}

module.exports = { compile };
