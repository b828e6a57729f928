"use strict";

const { findDisagreement } = require("./agreement");
const { WorkerProcess } = require("./worker-process");

/**
 * @typedef {import("./sides").Side} Side
 * @typedef {import("./workloads").Workload} Workload
 * @typedef {{ side: Side, worker: Pick<WorkerProcess, "check" | "time"> }} Contender
 * @typedef {{ ms: number, steps: number, addedRssBytes: number }} Timing
 * @typedef {Partial<Record<import("./sides").SideId, Timing>>} Timings
 */

const ROUNDS = 4;

/**
 * Throws unless every side computes what the first one does.
 * @param {Contender[]} contenders
 * @param {Workload} workload
 */
async function checkAgreement([ours, ...others], { name, checkedSteps, tolerance }) {
  for (let step = 1; step <= checkedSteps; step++) {
    const values = await ours.worker.check();
    if (values.includes(null)) throw new Error(`${name}: step ${step} gave NaN or an infinity`);
    for (const { side, worker } of others) {
      if (step > (side.maxCheckedSteps ?? Infinity)) continue;
      const difference = findDisagreement(values, await worker.check(), tolerance);
      if (difference) {
        throw new Error(
          `${name}: ${ours.side.label} and ${side.label} disagree at step ${step}: ${difference}`,
        );
      }
    }
  }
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
 * @returns {Promise<Timings>}
 */
async function timeInterleaved(contenders, seconds) {
  const turnSeconds = seconds / contenders.length / ROUNDS;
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
  for (let round = 0; round < ROUNDS; round++) {
    for (const [i, { worker }] of contenders.entries()) {
      if (!tooSlowToRepeat[i]) turns[i].push(await worker.time(turnSeconds));
    }
  }
  return Object.fromEntries(contenders.map(({ side }, i) => [side.id, meanTiming(turns[i])]));
}

/**
 * Checks and times one workload. Each side gets a new process, so its peak RSS is this workload's.
 * @param {Workload} workload
 * @param {Side[]} sides ours first
 * @param {number} seconds
 */
async function measure(workload, sides, seconds) {
  const contenders = sides
    .filter((side) => (workload.flops ?? 0) <= (side.maxFlops ?? Infinity))
    .map((side) => ({
      side,
      worker: new WorkerProcess({ ...side, job: { ...side.job, workload } }),
    }));
  try {
    for (const { worker } of contenders) await worker.nextReply();
    await checkAgreement(contenders, workload);
    return await timeInterleaved(contenders, seconds);
  } finally {
    await Promise.all(contenders.map(({ worker }) => worker.stop()));
  }
}

module.exports = { checkAgreement, measure, timeInterleaved };
