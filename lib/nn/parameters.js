"use strict";
// What layers share. Each assigns its parameters in catniff's order, because that is the order of
// getParameters().

const { wholeNumber } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { Tensor } = require("../tensor");

/** @import { dtype } from "../types" */

/**
 * A positive size for each axis, from one for all of them or from a list.
 * @param {string} layer
 * @param {string} name
 * @param {number | number[]} given
 * @param {number} axes
 */
function sizesPerAxis(layer, name, given, axes) {
  const sizes = Array.isArray(given) ? given : [given];
  if (sizes.length !== 1 && sizes.length !== axes) {
    const expected = axes === 1 ? "one number" : `one number or ${axes}`;
    throw failure("VALUE", layer, `${name} must be ${expected}, not a list of ${sizes.length}.`);
  }
  return Array.from({ length: axes }, (_, axis) =>
    wholeNumber(layer, name, sizes[axis % sizes.length], 1),
  );
}

/**
 * A maker of parameters that are uniform within 1 / sqrt(fanIn) of zero.
 * @param {number} fanIn
 * @param {string} [device]
 * @param {dtype} [dtype]
 */
function uniformParameters(fanIn, device, dtype) {
  const bound = fanIn > 0 ? 1 / Math.sqrt(fanIn) : 0;
  return (/** @type {number[]} */ ...shape) =>
    Tensor.uniform(shape, -bound, bound, { requiresGrad: true, device, dtype });
}

/**
 * @param {number[]} shape
 * @param {number} value
 * @param {string} [device]
 * @param {dtype} [dtype]
 */
function filledParameter(shape, value, device, dtype) {
  return Tensor.full(shape, value, { requiresGrad: true, device, dtype });
}

/**
 * @param {string} layer
 * @param {import("../types").Tensor} input
 */
function inputTensor(layer, input) {
  handleOf(layer, input);
  return input;
}

module.exports = {
  filledParameter,
  inputTensor,
  sizesPerAxis,
  uniformParameters,
};
