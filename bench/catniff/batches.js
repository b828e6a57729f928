"use strict";

// Seeded data, round and round. ../pytorch/batches.py mirrors this file.

const { seededIntegers, seededUniform } = require("./seeded");

// Coprime counts pair each input with ever-changing labels. A model that could memorize its data
// would end up timing arithmetic on denormal gradients.
const INPUT_BATCHES = 4;
const LABEL_BATCHES = 61;

/**
 * @template T
 * @param {(index: number) => T} make
 * @param {number} [count]
 * @returns {() => T} gives the next item
 */
function cycle(make, count = INPUT_BATCHES) {
  const items = Array.from({ length: count }, (_, index) => make(index));
  let next = 0;
  return () => items[next++ % count];
}

/** @param {number[]} shape */
function inputBatches(shape) {
  return cycle((index) => seededUniform(`input.${index}`, shape));
}

/**
 * @param {number[]} shape
 * @param {number} vocabSize
 */
function tokenBatches(shape, vocabSize) {
  return cycle((index) => seededIntegers(`input.${index}`, shape, vocabSize));
}

/**
 * @param {number[]} shape
 * @param {number} classes
 */
function labelBatches(shape, classes, name = "labels") {
  return cycle((index) => seededIntegers(`${name}.${index}`, shape, classes), LABEL_BATCHES);
}

/** @param {number[]} shape */
function targetBatches(shape) {
  return cycle((index) => seededUniform(`targets.${index}`, shape), LABEL_BATCHES);
}

module.exports = { cycle, inputBatches, labelBatches, targetBatches, tokenBatches };
