"use strict";
// Where random ops get their keys. The numbers themselves come from the engine.

const { requireSeed } = require("../engine/checks");
const { world } = require("./world");

/** @type {number | null} */
let seed = null;
let draws = 0;

/**
 * Makes every later random op on this thread a function of `value` alone.
 * @param {number} value
 */
function manualSeed(value) {
  requireSeed("manualSeed", value);
  seed = value;
  draws = 0;
}

/**
 * Until there is a seed, keys come from Math.random(), so scripts that patch it stay repeatable.
 * @returns {[seed: number, stream: number]}
 */
function nextKey() {
  if (seed !== null) return [seed, draws++];
  return [Math.floor(Math.random() * Number.MAX_SAFE_INTEGER), 0];
}

/** @typedef {{ seed: number | null, draws: number }} RandomState */

/** @returns {RandomState} */
function randomState() {
  return { seed, draws };
}

/** @param {RandomState} state */
function restoreRandomState(state) {
  ({ seed, draws } = state);
}

/**
 * Carries on from a checkpoint's state, which is rank 0's. Ranks keep the seeds that the script gave
 * them, so that those that drew different numbers, or the same ones, still do.
 * @param {RandomState} saved
 */
function resumeRandomState(saved) {
  // A run that had no seed has no sequence to carry on.
  if (saved.seed === null) return;
  const own = world.size > 1 ? seed : null;
  restoreRandomState({ seed: own ?? saved.seed + world.rank, draws: saved.draws });
}

module.exports = { manualSeed, nextKey, randomState, restoreRandomState, resumeRandomState };
