"use strict";
// Runs work again and again, failing its first allocation, then its second, and so on to its last.

const { createHash } = require("node:crypto");
const fs = require("node:fs");

const { Tensor, memoryStats, tidy } = require("../../lib");
const { native } = require("../../lib/engine/native");

/** For the process that this runs in. A compiler thread could keep a dropped closure alive. */
const FLAGS = ["--expose-gc", "--no-concurrent-recompilation"];
const OUT_OF_MEMORY = "ERR_CATNIFF_MEMORY";

/**
 * @typedef {object} Trial
 * @property {string} name
 * @property {() => () => Tensor[]} prepare Makes the inputs, and returns the work to be failed.
 * @property {boolean} [refused] The work throws even with no fault.
 */

/** tidy() spares the state of layers and optimizers, so this collects first. */
function held() {
  globalThis.gc();
  const { tensors, liveBytes } = memoryStats();
  return `${tensors} tensors and ${liveBytes} bytes`;
}

function digestOf(results) {
  const hash = createHash("sha256");
  for (const result of results) hash.update(result ? result.toTypedArray() : "none");
  return hash.digest("hex");
}

/** A digest of the results, or the error's code; and whether the n-th allocation was reached. */
function attempt({ prepare }, n) {
  return tidy(() => {
    const work = prepare();
    let results, error;
    native.failAllocation(n);
    try {
      results = work();
    } catch (thrown) {
      error = thrown;
    }
    const failed = native.failAllocation(0) === 0;
    Tensor.createGraph = false;
    return { failed, outcome: error ? (error.code ?? String(error)) : digestOf(results) };
  });
}

/** A fault must end in an error or do no harm, and must not change how the next attempt goes. */
function exhaust(trial) {
  // After a crash, the last of these lines names the trial.
  fs.writeSync(process.stderr.fd, `${trial.name}\n`);
  const { outcome: usual } = attempt(trial, 0);
  let offence = /^[\da-f]+$/.test(usual) === !trial.refused ? null : `it gives ${usual}`;
  let faults = 0;
  for (let n = 1, more = true; more; n++) {
    const { failed, outcome } = attempt(trial, n);
    if (failed && outcome === OUT_OF_MEMORY) faults++;
    else if (outcome !== usual) offence ??= `fault ${n} gives ${outcome}, not ${usual}`;
    more = failed;
  }
  return { faults, offences: offence ? [`${trial.name}: ${offence}`] : [] };
}

function leaks(trial) {
  const before = held();
  exhaust(trial);
  return held() !== before;
}

/** @param {Trial[]} trials */
function runTrials(trials) {
  Error.stackTraceLimit = 0;
  const reports = trials.map((trial) => exhaust(trial));
  const left = held();
  return {
    trials: trials.length,
    faults: reports.reduce((total, { faults }) => total + faults, 0),
    offences: reports.flatMap(({ offences }) => offences),
    left,
    // A collection for each trial is slow, so that is only done to name the culprits.
    leaking: memoryStats().liveBytes > 0 ? trials.filter(leaks).map(({ name }) => name) : [],
  };
}

module.exports = { FLAGS, runTrials };
