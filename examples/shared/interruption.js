"use strict";

const { signals } = require("node:os").constants;
const { setImmediate } = require("node:timers/promises");
const { overRanks } = require("./ranks");

/**
 * Ctrl-C, and what mpirun, Slurm and container runtimes send. Windows has Ctrl-Break instead.
 * @type {NodeJS.Signals[]}
 */
const STOP_SIGNALS = ["SIGINT", process.platform === "win32" ? "SIGBREAK" : "SIGTERM"];
/** A shell reports this plus the signal's number for a program that a signal ended. */
const SIGNAL_STATUS = 128;

/**
 * Runs `work` with the stop signals held back, so that it can finish a step and save. It calls
 * `stopRequested` between steps. A repeated signal changes nothing, since one Ctrl-C arrives twice
 * under npm.
 * @param {(stopRequested: () => Promise<boolean>) => Promise<void>} work
 * @returns {Promise<boolean>} whether it was interrupted, in which case the exit status says so
 */
async function interruptibly(work) {
  let received = 0;
  let agreed = 0;
  const note = (/** @type {NodeJS.Signals} */ name) => (received ||= signals[name]);
  for (const name of STOP_SIGNALS) process.on(name, note);
  await work(async () => {
    // Listeners run only when the event loop turns.
    await setImmediate();
    agreed = overRanks("max", received);
    return agreed > 0;
  });
  // After an interruption the listeners stay, so that a repeat cannot cut off the last message.
  if (agreed > 0) process.exitCode = SIGNAL_STATUS + agreed;
  else for (const name of STOP_SIGNALS) process.off(name, note);
  return agreed > 0;
}

module.exports = { STOP_SIGNALS, interruptibly };
