"use strict";
// An LSTM cell keeps sixteen small parameters, but runs much faster on two large ones. They are
// joined inside the graph, so gradients reach the originals, and one join serves a whole sequence.

const { isRecording, levelBits } = require("../autograd/tracking");
const { native } = require("../native");
const { Tensor } = require("../tensor");
const { join } = require("../tensor/shapes");
const { handleOf } = require("../tensor/handle");

/** @import { LSTMCell, Tensor as T } from "../types" */
/** @typedef {{ weight: T, bias: T | undefined }} Joined */

const OP = "LSTMCell";

/** @type {WeakMap<LSTMCell, { version: unknown[], joined: Joined }>} */
const cache = new WeakMap();

/**
 * Values that all stay the same for as long as the parameters do. Null if there is no telling,
 * because a script can write to one of them through an array.
 * @param {(T | undefined)[]} params
 */
function versionOf(params) {
  // Tangents end with their jvp(), so a join that carries them is not kept.
  if (levelBits() !== 0) return null;
  /** @type {unknown[]} */
  const version = [isRecording()];
  for (const param of params) {
    const handle = param && handleOf(OP, param);
    // A tensor gets a new layout object whenever it moves to other storage.
    version.push(handle?.layout(OP), handle?.requiresGrad, handle?.backendName);
    if (handle && typeof native.storageArray(handle.slot) !== "number") return null;
  }
  return version;
}

/** @param {T[]} parts */
function stacked([first, ...others]) {
  return join("cat", first, others, 0);
}

/**
 * @param {T[]} weights Four for the input, then four for the state.
 * @param {(T | undefined)[]} biases
 * @returns {Joined}
 */
function joinAll(weights, biases) {
  const model = biases.find(Boolean);
  const filled = model && biases.map((bias) => bias ?? Tensor.zerosLike(model));
  return {
    weight: join("cat", stacked(weights.slice(0, 4)), [stacked(weights.slice(4))], 1),
    bias: filled && stacked(filled.slice(0, 4)).add(stacked(filled.slice(4))),
  };
}

/**
 * The gates' parameters one above the other, in the order input, forget, candidate, output. The
 * weight's columns for the input come before those for the state.
 * @param {LSTMCell} cell
 */
function joinedWeights(cell) {
  // prettier-ignore
  const weights = [
    cell.weightII, cell.weightIF, cell.weightIG, cell.weightIO,
    cell.weightHI, cell.weightHF, cell.weightHG, cell.weightHO,
  ];
  // prettier-ignore
  const biases = [
    cell.biasII, cell.biasIF, cell.biasIG, cell.biasIO,
    cell.biasHI, cell.biasHF, cell.biasHG, cell.biasHO,
  ];
  const version = versionOf([...weights, ...biases]);
  const cached = cache.get(cell);
  if (cached && version?.every((part, i) => part === cached.version[i])) return cached.joined;

  // These tend to be old by now, so waiting for a collection would take long.
  for (const stale of Object.values(cached?.joined ?? {})) stale?.dispose();
  cache.delete(cell);
  const joined = joinAll(weights, biases);
  if (version) {
    for (const tensor of Object.values(joined)) if (tensor) handleOf(OP, tensor).kept = true;
    cache.set(cell, { version, joined });
  }
  return joined;
}

module.exports = { joinedWeights };
