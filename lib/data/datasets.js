"use strict";
// What DataLoader and randomSplit share: the two kinds of dataset, and their shuffling.

const { wholeNumber } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { native } = require("../engine/native");
const { readTyped } = require("../engine/output");
const { Tensor } = require("../tensor");
const { createIn } = require("../tensor/methods/create/statics");
const { countRows } = require("./tensors");

/**
 * @param {any} dataset
 * @returns {dataset is import("../types").LazyDataset}
 */
function isLazy(dataset) {
  return typeof dataset?.get === "function";
}

/**
 * @param {string} op
 * @param {unknown} dataset
 */
function countSamples(op, dataset) {
  if (!isLazy(dataset)) return countRows(op, dataset);
  return wholeNumber(op, "the dataset's length", dataset.length, 0);
}

/**
 * @param {string} op
 * @param {number} index
 * @param {number} length
 */
function requireSample(op, index, length) {
  if (!(Number.isInteger(index) && index >= 0 && index < length))
    throw failure("INDEX", op, `there is no sample ${show(index)} among ${length}.`);
}

function drawSeed() {
  const drawn = Tensor.randint([], 0, Number.MAX_SAFE_INTEGER, { dtype: "float64" });
  return /** @type {number} */ (drawn.val());
}

/**
 * @param {string} op
 * @param {number} length
 * @param {[seed: number, stream: number]} key
 */
function permutation(op, length, key) {
  const { flavor } = handleOf(op, Tensor.empty([0]));
  return createIn(flavor, op, native.randperm, [length], { dtype: "int32" }, key);
}

/**
 * The same as an array, which no tidy() can take away.
 * @param {Parameters<typeof permutation>} args
 */
function shuffledIndices(...args) {
  const handle = handleOf(args[0], permutation(...args));
  const indices = /** @type {Int32Array} */ (readTyped(args[0], handle));
  handle.dispose();
  return indices;
}

module.exports = { countSamples, drawSeed, isLazy, permutation, requireSample, shuffledIndices };
