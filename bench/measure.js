"use strict";

const { findDisagreement } = require("./agreement");
const { WorkerProcess, causeOf } = require("./worker-process");

/**
 * @typedef {import("./sides").Side} Side
 * @typedef {import("./workloads").Workload} Workload
 * @typedef {{ side: Side, worker: WorkerProcess }} Contender
 * @typedef {{ ms: number, steps: number, addedRssBytes: number, variant?: string }} Timing
 * @typedef {Partial<Record<import("./sides").SideId, Timing>>} Timings
 * @typedef {{ variant?: string, failure: string }} Failure
 * @typedef {{ timings: Timings, trial: Timing[], failures: Failure[] }} Measurement
 */

const ROUNDS = 4;
const TRIAL_ROUNDS = 2;
// Of the workload's budget, for each variant.
const TRIAL_SHARE = 0.1;

/**
 * Takes the steps that come before any timing. A side that compiles does so here.
 * @param {Contender} contender
 * @param {Workload} workload
 * @returns the fingerprint of each checked step
 */
async function firstSteps({ side, worker }, { checkedSteps, hasDropout }) {
  await worker.nextReply();
  const fingerprints = [];
  while (fingerprints.length < Math.min(checkedSteps, side.maxCheckedSteps ?? Infinity)) {
    fingerprints.push(await worker.check());
  }
  // With dropout on, the model is compiled again.
  if (hasDropout) await worker.time(0);
  return fingerprints;
}

/**
 * Starts all sides at once, and throws unless each computes what the first one does. A side that
 * may fail is dropped instead.
 * @param {Contender[]} contenders
 * @param {Workload} workload
 */
async function checkAgreement(contenders, workload) {
  const { name, tolerance } = workload;
  const outcomes = contenders.map((contender) => firstSteps(contender, workload));
  await Promise.allSettled(outcomes);
  const ours = await outcomes[0];
  const bad = ours.findIndex((values) => values.includes(null));
  if (bad >= 0) throw new Error(`${name}: step ${bad + 1} gave NaN or an infinity`);

  const agreeing = [];
  /** @type {Failure[]} */
  const failures = [];
  for (const [i, contender] of contenders.entries()) {
    const { label, variant, mayFail } = contender.side;
    try {
      for (const [step, values] of (await outcomes[i]).entries()) {
        const difference = findDisagreement(ours[step], values, tolerance);
        if (difference) throw new Error(`${label} disagrees at step ${step + 1}: ${difference}`);
      }
      agreeing.push(contender);
    } catch (cause) {
      const { message } = /** @type {Error} */ (cause);
      if (!mayFail)
        throw new Error(`${[name, variant].filter(Boolean).join(", ")}: ${message}`, { cause });
      failures.push({ variant, failure: causeOf(message) });
    }
  }
  return { agreeing, failures };
}

/**
 * The mean over every step, so that collections and other rare slow steps count in full.
 * @param {import("./worker-process").Turn[]} turns
 * @returns {Timing}
 */
function meanTiming(turns) {
  const steps = turns.reduce((sum, turn) => sum + turn.steps, 0);
  const seconds = turns.reduce((sum, turn) => sum + turn.seconds, 0);
  const addedRssBytes = Math.max(...turns.map((turn) => turn.addedRssBytes));
  return { ms: (1000 * seconds) / steps, steps, addedRssBytes };
}

/**
 * Gives the sides alternating turns, so that a change in clock speed or load reaches them all.
 * @param {Contender[]} contenders
 * @param {number} seconds shared equally, after a warm-up of half a turn each
 * @returns {Promise<Timing[]>}
 */
async function timeInterleaved(contenders, seconds, rounds = ROUNDS) {
  const turnSeconds = seconds / contenders.length / rounds;
  /** @type {import("./worker-process").Turn[][]} */
  const turns = [];
  /** @type {boolean[]} */
  const tooSlowToRepeat = [];
  for (const { worker } of contenders) {
    const warmUp = await worker.time(turnSeconds / 2);
    // One step longer than the whole budget is measurement enough.
    const tooSlow = warmUp.seconds > Math.max(seconds, 1);
    tooSlowToRepeat.push(tooSlow);
    turns.push(tooSlow ? [warmUp] : []);
  }
  for (let round = 0; round < rounds; round++) {
    for (const [i, { worker }] of contenders.entries()) {
      if (!tooSlowToRepeat[i]) turns[i].push(await worker.time(turnSeconds));
    }
  }
  return contenders.map(({ side }, i) => ({ ...meanTiming(turns[i]), variant: side.variant }));
}

/**
 * Checks the contenders, keeps the fastest variant of PyTorch by a short trial, and times the rest.
 * @param {Contender[]} contenders ours first
 * @param {Workload} workload
 * @param {number} seconds
 * @returns {Promise<Measurement>}
 */
async function compete(contenders, workload, seconds) {
  const { agreeing, failures } = await checkAgreement(contenders, workload);
  const variants = agreeing.filter(({ side }) => side.variant);
  const trialSeconds = seconds * TRIAL_SHARE * variants.length;
  const trial =
    variants.length > 1 ? await timeInterleaved(variants, trialSeconds, TRIAL_ROUNDS) : [];
  trial.sort((a, b) => a.ms - b.ms);
  const losers = trial.slice(1).map(({ variant }) => variant);

  const finalists = agreeing.filter(({ side }) => !losers.includes(side.variant));
  const times = await timeInterleaved(finalists, seconds);
  const timings = Object.fromEntries(finalists.map(({ side }, i) => [side.id, times[i]]));
  return { timings, trial, failures };
}

/**
 * Measures one workload. Each side gets a new process, so its peak RSS is this workload's.
 * @param {Workload} workload
 * @param {Side[]} sides ours first
 * @param {number} seconds
 */
async function measure(workload, sides, seconds) {
  const contenders = sides
    .filter((side) => side.runs?.(workload) ?? true)
    .map((side) => ({
      side,
      worker: new WorkerProcess({ ...side, job: { ...side.job, workload } }),
    }));
  try {
    return await compete(contenders, workload, seconds);
  } finally {
    await Promise.all(contenders.map(({ worker }) => worker.stop()));
  }
}

module.exports = { checkAgreement, compete, measure, timeInterleaved };
