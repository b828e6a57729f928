"use strict";
// Gives parameters their starting values, in place.

const { anyNumber, finiteNumber, numberInRange } = require("../engine/checks");
const { isFloat } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { sizeOf } = require("../engine/input");
const { overwrite } = require("../engine/writing");
const { Tensor } = require("../tensor");

/** @import { Initializers, Tensor as T, TensorOptions } from "../types" */

const LINEAR = /^(linear|sigmoid|conv(Transpose)?[123]d)$/;
const GAINS = new Map([
  ["tanh", 5 / 3],
  ["relu", Math.SQRT2],
  ["selu", 3 / 4],
]);
/** A uniform distribution's bound over its standard deviation. */
const UNIFORM_REACH = Math.sqrt(3);

/**
 * PyTorch's own spellings, such as "fan_in", are taken too.
 * @param {unknown} name
 */
function camelCased(name) {
  return typeof name === "string" ? name.replace(/_(.)/g, (_, next) => next.toUpperCase()) : "";
}

/**
 * @param {string} op
 * @param {unknown} nonlinearity
 * @param {unknown} slope
 */
function gainOf(op, nonlinearity, slope) {
  const name = camelCased(nonlinearity);
  if (name === "leakyRelu") return Math.sqrt(2 / (1 + finiteNumber(op, "the slope", slope) ** 2));
  const gain = LINEAR.test(name) ? 1 : GAINS.get(name);
  if (gain !== undefined) return gain;
  const known = "linear, conv1d, conv2d, convTranspose2d, sigmoid, tanh, relu, leakyRelu or selu";
  throw failure("VALUE", op, `no gain is known for ${show(nonlinearity)}; use ${known}.`);
}

/**
 * @param {string} op
 * @param {T} tensor
 */
function fansOf(op, tensor) {
  const { shape } = handleOf(op, tensor).layout(op);
  if (shape.length < 2) {
    throw failure(
      "SHAPE",
      op,
      `a fan needs at least 2 dimensions, but the shape is ${showShape(shape)}.`,
    );
  }
  const field = sizeOf(shape.slice(2));
  // Only an empty tensor has a fan of 0, and any spread will do for it.
  return { fanIn: shape[1] * field || 1, fanOut: shape[0] * field || 1 };
}

/**
 * @param {string} op
 * @param {T} tensor
 * @param {unknown} gain
 */
function xavierDeviation(op, tensor, gain) {
  const { fanIn, fanOut } = fansOf(op, tensor);
  return numberInRange(op, "gain", gain, 0) * Math.sqrt(2 / (fanIn + fanOut));
}

/**
 * @param {string} op
 * @param {T} tensor
 */
function kaimingDeviation(op, tensor, slope = 0, mode = "fanIn", nonlinearity = "leakyRelu") {
  const side = camelCased(mode);
  if (side !== "fanIn" && side !== "fanOut")
    throw failure("VALUE", op, `the mode must be "fanIn" or "fanOut", not ${show(mode)}.`);
  return gainOf(op, nonlinearity, slope) / Math.sqrt(fansOf(op, tensor)[side]);
}

/**
 * @param {string} op
 * @param {T} tensor
 * @param {(shape: number[], options: TensorOptions) => T} make
 */
function refill(op, tensor, make) {
  const { shape, dtype } = handleOf(op, tensor).layout(op);
  return overwrite(op, tensor, make(shape, { dtype, device: tensor.device }));
}

/**
 * @param {string} op
 * @param {T} tensor
 * @param {"uniform" | "normal"} distribution
 * @param {number} first The low end, or the mean.
 * @param {number} second The high end, or the standard deviation.
 */
function draw(op, tensor, distribution, first, second) {
  return refill(op, tensor, (shape, options) => {
    if (!options.dtype || !isFloat(options.dtype))
      throw failure("TYPE", op, `the tensor must have a float dtype, not ${options.dtype}.`);
    return Tensor[distribution](shape, first, second, options);
  });
}

/**
 * @param {string} op
 * @param {T} tensor
 * @param {number} value
 */
function fill(op, tensor, value) {
  anyNumber(op, "the value", value);
  return refill(op, tensor, (shape, options) => Tensor.full(shape, value, options));
}

/** @type {Initializers} */
const initializers = {
  uniform(tensor, low = 0, high = 1) {
    if (finiteNumber("uniform", "low", low) > finiteNumber("uniform", "high", high))
      throw failure("VALUE", "uniform", `low, ${low}, must not be above high, ${high}.`);
    return draw("uniform", tensor, "uniform", low, high);
  },
  normal(tensor, mean = 0, std = 1) {
    finiteNumber("normal", "mean", mean);
    return draw("normal", tensor, "normal", mean, numberInRange("normal", "std", std, 0));
  },
  constant: (tensor, value) => fill("constant", tensor, value),
  zeros: (tensor) => fill("zeros", tensor, 0),
  ones: (tensor) => fill("ones", tensor, 1),
  xavierUniform(tensor, gain = 1) {
    const bound = UNIFORM_REACH * xavierDeviation("xavierUniform", tensor, gain);
    return draw("xavierUniform", tensor, "uniform", -bound, bound);
  },
  xavierNormal(tensor, gain = 1) {
    return draw("xavierNormal", tensor, "normal", 0, xavierDeviation("xavierNormal", tensor, gain));
  },
  kaimingUniform(tensor, a, mode, nonlinearity) {
    const bound = UNIFORM_REACH * kaimingDeviation("kaimingUniform", tensor, a, mode, nonlinearity);
    return draw("kaimingUniform", tensor, "uniform", -bound, bound);
  },
  kaimingNormal(tensor, a, mode, nonlinearity) {
    const deviation = kaimingDeviation("kaimingNormal", tensor, a, mode, nonlinearity);
    return draw("kaimingNormal", tensor, "normal", 0, deviation);
  },
};

const init = /** @type {typeof import("../types").nn.init} */ ({
  ...initializers,
  ...Object.fromEntries(Object.entries(initializers).map(([name, fn]) => [`${name}_`, fn])),
  calculateGain: (nonlinearity, slope) => gainOf("calculateGain", nonlinearity, slope ?? 0.01),
});

module.exports = { init };
