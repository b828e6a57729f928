"use strict";

const collectives = require("../distributed/collectives");
const { numberInRange, requireArray, requireSeed } = require("../engine/checks");
const { failure, showShape } = require("../engine/errors");
const { hooks } = require("../engine/hooks");
const { requireOptions } = require("../engine/options");
const { world } = require("../runtime/world");
const { Tensor } = require("../tensor");
const { countSamples, drawSeed, isLazy, requireSample, shuffledIndices } = require("./datasets");
const { mapTensors } = require("./tensors");

/** @import { data, LazyDataset, Subset } from "../types" */

const OP = "randomSplit";
/** No epoch has this number, so a loader with the same seed shuffles otherwise. */
const STREAM = Number.MAX_SAFE_INTEGER;

/**
 * Fractions are rounded down, and the first parts get one each of the samples that are left.
 * @param {readonly number[]} lengths
 * @param {number} samples
 */
function countsFrom(lengths, samples) {
  requireArray(OP, "lengths", lengths);
  const parts = Array.from(lengths, (length) => numberInRange(OP, "each length", length, 0));
  const sumOf = (/** @type {number[]} */ list) => list.reduce((a, b) => a + b, 0);
  if (sumOf(parts) === samples && parts.every(Number.isInteger)) return parts;
  if (Math.abs(sumOf(parts) - 1) > 1e-9) {
    const rule = `counts that add up to ${samples}, or fractions that add up to 1`;
    throw failure("VALUE", OP, `lengths must be ${rule}, not ${showShape(parts)}.`);
  }
  const counts = parts.map((fraction) => Math.floor(samples * fraction));
  for (let i = 0, left = samples - sumOf(counts); i < left; i++) counts[i % counts.length]++;
  return counts;
}

/** Ranks that split differently would train on each other's held-out samples. */
function commonSeed() {
  hooks.beforeSharding?.();
  const seed = drawSeed();
  return world.size > 1 ? collectives.broadcastNumber(OP, "a randomSplit", seed) : seed;
}

/**
 * @param {LazyDataset} dataset
 * @param {Int32Array} indices
 * @returns {Subset<LazyDataset>}
 */
function subset(dataset, indices) {
  return {
    dataset,
    indices,
    length: indices.length,
    get(index) {
      requireSample(OP, index, indices.length);
      return dataset.get(indices[index]);
    },
  };
}

/** @type {typeof data.randomSplit} */
function randomSplit(dataset, lengths, options = {}) {
  const samples = countSamples(OP, dataset);
  const counts = countsFrom(lengths, samples);
  requireOptions(OP, options, ["seed"]);
  const { seed = commonSeed() } = options;
  requireSeed(OP, seed);
  const order = shuffledIndices(OP, samples, [seed, STREAM]);
  let end = 0;
  return counts.map((count) => {
    const indices = order.slice(end, (end += count));
    if (isLazy(dataset)) return subset(dataset, indices);
    const rows = new Tensor(indices, { dtype: "int32" });
    return mapTensors(dataset, (tensor) => tensor.index(rows));
  });
}

module.exports = { randomSplit };
