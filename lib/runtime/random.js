"use strict";
// Where random ops get their keys. The numbers themselves come from the engine.

const { types } = require("node:util");

const { requireSeed } = require("../engine/checks");
const { world } = require("./world");

/** @typedef {{ seed: number | null, draws: number }} RandomState */
/** @typedef {RandomState & { name: string, isOpen: boolean }} Stream */

/** @type {RandomState} The script's own. */
const main = { seed: null, draws: 0 };
/** @type {import("node:async_hooks").AsyncLocalStorage<Stream> | null} Made on first use. */
let streams = null;

/** @returns {RandomState} */
function currentState() {
  const stream = streams?.getStore();
  // A timer or a socket that a stream's function made may outlive it.
  if (!stream?.isOpen) return main;
  stream.seed ??= require("node:crypto")
    .createHash("sha256")
    .update(stream.name)
    .digest()
    .readUIntLE(0, 6);
  return stream;
}

/**
 * Calls `fn` with random numbers that depend only on `name`, after its awaits too. They take
 * nothing from the script's own.
 * @template T
 * @param {string} name
 * @param {() => T} fn
 */
function withRandomStream(name, fn) {
  streams ??= new (require("node:async_hooks").AsyncLocalStorage)();
  const stream = { name, seed: null, draws: 0, isOpen: true };
  const close = () => void (stream.isOpen = false);
  let result;
  try {
    return (result = streams.run(stream, fn));
  } finally {
    if (types.isPromise(result)) result.then(close, close);
    else close();
  }
}

/**
 * Makes every later random op on this thread a function of `value` alone.
 * @param {number} value
 */
function manualSeed(value) {
  requireSeed("manualSeed", value);
  Object.assign(currentState(), { seed: value, draws: 0 });
}

/**
 * Until there is a seed, keys come from Math.random(), so scripts that patch it stay repeatable.
 * @returns {[seed: number, stream: number]}
 */
function nextKey() {
  const state = currentState();
  if (state.seed !== null) return [state.seed, state.draws++];
  return [Math.floor(Math.random() * Number.MAX_SAFE_INTEGER), 0];
}

/** @returns {RandomState} */
function randomState() {
  return { ...main };
}

/** @param {RandomState} state */
function restoreRandomState({ seed, draws }) {
  Object.assign(main, { seed, draws });
}

/**
 * Carries on from a checkpoint's state, which is rank 0's. Ranks keep the seeds that the script gave
 * them, so that those that drew different numbers, or the same ones, still do.
 * @param {RandomState} saved
 */
function resumeRandomState(saved) {
  // A run that had no seed has no sequence to carry on.
  if (saved.seed === null) return;
  const own = world.size > 1 ? main.seed : null;
  restoreRandomState({ seed: own ?? saved.seed + world.rank, draws: saved.draws });
}

module.exports = {
  manualSeed,
  nextKey,
  randomState,
  restoreRandomState,
  resumeRandomState,
  withRandomStream,
};
