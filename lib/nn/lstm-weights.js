"use strict";
// An LSTM cell keeps sixteen small parameters, but runs much faster on two large ones. They are
// joined inside the graph, so gradients reach the originals, and one join serves a whole sequence.

const { isRecording, levelBits } = require("../autograd/tracking");
const { handleOf, inputOf } = require("../engine/handle");
const { native } = require("../engine/native");
const { writeCount } = require("../engine/writing");
const { Tensor } = require("../tensor");
const { join } = require("../tensor/methods/shape/shapes");

/** @import { LSTMCell, Tensor as T } from "../types" */
/** @typedef {{ weight: T, bias: T | undefined }} Joined */

const OP = "LSTMCell";

/** @type {WeakMap<LSTMCell, { version: unknown[], joined: Joined }>} */
const cache = new WeakMap();

/**
 * Values that all stay the same for as long as the parameters do.
 * @param {(T | undefined)[]} params
 */
function versionOf(params) {
  /** @type {unknown[]} */
  const version = [isRecording(), writeCount()];
  for (const param of params) {
    const handle = param && inputOf(OP, param);
    // A tensor gets a new layout object whenever it moves to other storage.
    version.push(handle?.layout(OP), handle?.requiresGrad, handle?.backendName);
    // The script may write to an array at any time, so only its bytes can tell.
    const array = handle ? native.storageArray(handle.slot) : 0;
    const isArray = typeof array === "object";
    version.push(isArray && Buffer.from(array.buffer, array.byteOffset, array.byteLength));
  }
  return version;
}

/**
 * @param {unknown} part
 * @param {unknown} earlier
 */
function isSame(part, earlier) {
  return (
    part === earlier || (Buffer.isBuffer(part) && Buffer.isBuffer(earlier) && part.equals(earlier))
  );
}

/**
 * A script that cuts one sequence's graph must not cut those of the others that use the join.
 * @param {T} tensor
 */
function shared(tensor) {
  native.markShared(handleOf(OP, tensor).slot);
  return tensor;
}

/** @param {T[]} parts */
function stacked([first, ...others], dim = 0) {
  return shared(join("cat", first, others, dim));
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
    weight: stacked([stacked(weights.slice(0, 4)), stacked(weights.slice(4))], 1),
    bias: filled && shared(stacked(filled.slice(0, 4)).add(stacked(filled.slice(4)))),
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
  // Tangents end with their jvp(), so a join that carries them is not kept.
  const version = levelBits() === 0 ? versionOf([...weights, ...biases]) : null;
  const cached = cache.get(cell);
  if (cached && version?.every((part, i) => isSame(part, cached.version[i]))) return cached.joined;

  // These tend to be old by now, so waiting for a collection would take long.
  for (const stale of Object.values(cached?.joined ?? {})) stale?.dispose();
  cache.delete(cell);
  const joined = joinAll(weights, biases);
  if (version) {
    for (const tensor of Object.values(joined)) if (tensor) handleOf(OP, tensor).kept = true;
    const copies = version.map((part) => (Buffer.isBuffer(part) ? Buffer.from(part) : part));
    cache.set(cell, { version: copies, joined });
  }
  return joined;
}

module.exports = { joinedWeights };
