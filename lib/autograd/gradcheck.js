"use strict";
// Compares a function's gradients with central differences.

const { flag, numberInRange, positiveNumber, requireFunction } = require("../engine/checks");
const { isFloat } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { inputOf } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { readFlat } = require("../engine/output");
const { tensorList } = require("./lists");
const { jacobianBlocks, trace } = require("./reverse");

/** @import { GradcheckOptions, Tensor } from "../types" */

const OP = "gradcheck";

/** @param {Tensor} tensor */
function valuesOf(tensor) {
  return readFlat(OP, inputOf(OP, tensor));
}

/**
 * The derivatives of all outputs by one element of one input.
 * @param {(...inputs: Tensor[]) => unknown} fn
 * @param {Tensor[]} inputs
 * @param {number} input
 * @param {number} element
 * @param {number} eps
 */
function centralDifferences(fn, inputs, input, element, eps) {
  const [ahead, behind] = [eps, -eps].map((step) => {
    const values = valuesOf(inputs[input]);
    values[element] += step;
    const moved = inputs[input].newTensor(values).reshape(inputs[input].shape);
    return trace(OP, fn, inputs.with(input, moved), {}).outputs.map(valuesOf);
  });
  return ahead.map((values, i) => values.map((value, at) => (value - behind[i][at]) / (2 * eps)));
}

/**
 * @param {(...inputs: Tensor[]) => unknown} fn
 * @param {Tensor[]} inputs
 * @param {{ eps: number, atol: number, rtol: number }} tolerances
 * @returns {string | undefined} The first disagreement.
 */
function findMismatch(fn, inputs, { eps, atol, rtol }) {
  const traced = trace(OP, fn, inputs, {});
  const jacobians = traced.outputs.map((output) => jacobianBlocks(traced, output).map(valuesOf));
  for (const [input, { numel }] of inputs.entries()) {
    for (let element = 0; element < numel; element++) {
      const differences = centralDifferences(fn, inputs, input, element, eps);
      for (const [output, estimates] of differences.entries()) {
        const computed = (/** @type {number} */ row) =>
          jacobians[output][input][row * numel + element];
        const row = estimates.findIndex(
          (estimate, at) =>
            !(Math.abs(computed(at) - estimate) <= atol + rtol * Math.abs(estimate)),
        );
        if (row < 0) continue;
        return (
          `the derivative of element ${row} of output ${output} by element ${element} of input ` +
          `${input} is ${computed(row)}, but finite differences give ${estimates[row]}.`
        );
      }
    }
  }
}

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} inputs
 * @param {GradcheckOptions} [options]
 */
function gradcheck(fn, inputs, options = {}) {
  requireFunction(OP, "fn", fn);
  requireOptions(OP, options, ["eps", "atol", "rtol", "raiseException"]);
  const { eps = 1e-6, atol = 1e-5, rtol = 1e-3, raiseException = true } = options;
  flag(OP, "raiseException", raiseException);
  positiveNumber(OP, "eps", eps);
  numberInRange(OP, "atol", atol, 0);
  numberInRange(OP, "rtol", rtol, 0);
  const given = tensorList(OP, "inputs", inputs);
  const marked = given.some((input) => input.requiresGrad);
  const checks = given.map((it) => isFloat(it.dtype) && (it.requiresGrad || !marked));
  const points = given.filter((_, i) => checks[i]).map((input) => input.detach().cast("float64"));
  const onChecked = (/** @type {Tensor[]} */ ...variables) =>
    fn(...given.map((input, i) => (checks[i] ? variables.shift() : input)));

  const mismatch = findMismatch(onChecked, points, { eps, atol, rtol });
  if (mismatch && raiseException) throw failure("GRAPH", OP, mismatch);
  return !mismatch;
}

module.exports = { gradcheck };
