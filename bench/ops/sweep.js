"use strict";

// Checks and times one case on every side.

const path = require("node:path");
const { findDisagreement } = require("../agreement");
const { nativeSide, pytorchSide } = require("../sides");
const { WorkerProcess } = require("../worker-process");

/**
 * @typedef {{ ask(request: any): Promise<any> }} Asked
 * @typedef {{ title: string, size: string, pass: string, ours: number, theirs: number }} Row
 *   The times are in seconds, and `theirs` is that of the fastest build.
 */

const ROUNDS = 3;
/** Loose enough for float16. A wrong counterpart is off by far more. */
const TOLERANCE = 2e-3;

/**
 * A worker that is suspended between requests. Its threads would otherwise spin into the next side's
 * turn, and waiting for them to sleep would take longer than the turns do.
 */
class SuspendedWorker extends WorkerProcess {
  /** @param {any} request */
  async ask(request) {
    this.child.kill("SIGCONT");
    const reply = await super.ask(request);
    this.child.kill("SIGSTOP");
    return reply;
  }

  async stop() {
    this.child.kill("SIGKILL");
    await this.ended;
  }
}

/**
 * @param {number | undefined} threads
 * @param {boolean} tidies
 */
function startOurs(threads, tidies) {
  const command = [
    process.execPath,
    path.join(__dirname, "worker.js"),
    ...(tidies ? ["--tidy"] : []),
  ];
  return new SuspendedWorker({ ...nativeSide(threads), command });
}

/**
 * @param {string} python
 * @param {number} threads
 */
function startPytorch(python, threads) {
  const command = [python, path.join(__dirname, "worker.py")];
  return new SuspendedWorker({ ...pytorchSide(python, threads), command, label: python });
}

/**
 * Each side's time for a step, in its best turn. The first round is a warm-up.
 * @param {Asked[]} workers
 * @param {string} pass
 * @param {number} seconds for each turn
 */
async function timePass(workers, pass, seconds) {
  const best = workers.map(() => Infinity);
  for (let round = 0; round <= ROUNDS; round++) {
    for (const [i, worker] of workers.entries()) {
      const turn = await worker.ask({ do: "time", pass, seconds });
      if (round > 0) best[i] = Math.min(best[i], turn.seconds / turn.steps);
    }
  }
  return best;
}

/**
 * A row for each pass that all sides have. Throws unless they compute the same.
 * @param {Asked[]} workers ours first
 * @param {import("./cases").Case} sweepCase
 * @param {number} seconds for each turn
 * @returns {Promise<Row[]>}
 */
async function sweep(workers, sweepCase, seconds) {
  const { title, size, isRandom } = sweepCase;
  const summaries = [];
  for (const worker of workers) summaries.push(await worker.ask({ do: "load", case: sweepCase }));
  const rows = [];
  for (const pass of Object.keys(summaries[0])) {
    const [want, ...others] = summaries.map((summary) => summary[pass]);
    if (others.includes(undefined)) continue;
    for (const got of others) {
      for (let i = 0; i < (isRandom ? 1 : want.length); i++) {
        if (!findDisagreement([want[i]], [got[i]], TOLERANCE)) continue;
        throw new Error(`${title}, ${size}, ${pass}: we give ${want}, and PyTorch ${got}`);
      }
    }
    const [ours, ...theirs] = await timePass(workers, pass, seconds);
    rows.push({ title, size, pass, ours, theirs: Math.min(...theirs) });
  }
  return rows;
}

module.exports = { startOurs, startPytorch, sweep };
