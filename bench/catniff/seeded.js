"use strict";

// Weights and data that depend only on a name. ../pytorch/seeded.py makes the same numbers.

const { Tensor } = require("catniff-native");
const { target } = require("./device");

const VECTOR_BOUND = 0.1;

/**
 * @param {string} name
 * @returns {(index: number) => number} the name's sequence of numbers in [0, 1)
 */
function sequence(name) {
  let seed = 0;
  for (const byte of Buffer.from(name)) seed = (Math.imul(seed, 65599) + byte) | 0;
  return (index) => {
    let bits = seed + Math.imul(index, 0x3c6ef35f);
    bits = Math.imul(bits ^ (bits >>> 16), 0x45d9f3b);
    bits = Math.imul(bits ^ (bits >>> 16), 0x45d9f3b);
    return (bits >>> 8) / 2 ** 24;
  };
}

/**
 * @param {string} name
 * @param {number[]} shape
 * @param {number} [low]
 * @param {number} [high]
 * @returns {Tensor} float32, uniform from `low` to `high`
 */
function seededUniform(name, shape, low = -1, high = 1) {
  const at = sequence(name);
  const values = new Float32Array(Tensor.shapeToSize(shape));
  for (let i = 0; i < values.length; i++) values[i] = low + (high - low) * at(i);
  return new Tensor(values, { shape, ...target });
}

/**
 * @param {string} name
 * @param {number[]} shape
 * @param {number} limit
 * @returns {Tensor} int32, from 0 up to but excluding `limit`
 */
function seededIntegers(name, shape, limit) {
  const at = sequence(name);
  const values = Int32Array.from({ length: Tensor.shapeToSize(shape) }, (_, i) => limit * at(i));
  return new Tensor(values, { shape, dtype: "int32", ...target });
}

/**
 * @param {string} name
 * @param {number[]} shape
 */
function seededParameter(name, shape) {
  if (shape.length > 1) {
    const bound = 1 / Math.sqrt(Tensor.shapeToSize(shape.slice(1)));
    return seededUniform(name, shape, -bound, bound);
  }
  // A vector called "weight" is a norm's gain; the others are biases.
  const centre = name.endsWith("weight") ? 1 : 0;
  return seededUniform(name, shape, centre - VECTOR_BOUND, centre + VECTOR_BOUND);
}

/**
 * Moves a model to the device, and overwrites each trainable tensor with
 * the values of its path, such as "blocks.0.mlp.up.bias".
 * @param {object} model
 * @param {string} [prefix]
 */
function seedWeights(model, prefix = "") {
  for (const [key, member] of Object.entries(model)) {
    if (member instanceof Tensor) {
      member.to_(target.device);
      // A layer's own weights share no array with the script, so the graph need not copy them.
      if (member.requiresGrad) member.replace(seededParameter(prefix + key, member.shape).clone());
    } else if (typeof member === "object" && member !== null) {
      seedWeights(member, `${prefix}${key}.`);
    }
  }
}

module.exports = { seedWeights, seededIntegers, seededUniform };
