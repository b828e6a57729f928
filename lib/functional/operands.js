"use strict";
// A function's first operand may be plain data too, which a method's cannot.

const { loadBeside, operand, resultLike, wrap } = require("../engine/call");
const { isFloat } = require("../engine/dtype");
const { findHandle } = require("../engine/handle");
const { isWhole, loadData } = require("../engine/input");
const { Tensor, flavorOf } = require("../tensor");

/** @import { Tensor as PublicTensor } from "../types" */

/**
 * What a function does, given the name that it was called by and its arguments.
 * @typedef {(op: string, ...args: any[]) => unknown} Form
 */

/**
 * Plain data goes to the device of the first tensor among the other arguments.
 * @param {string} op
 * @param {unknown} value
 * @param {unknown[]} others
 * @param {boolean} isPeer Whether it takes that tensor's dtype even if that is no float, as it
 *   would on the right of an operator. Otherwise the tensor may hold indices or a mask.
 * @returns {PublicTensor}
 */
function firstOperand(op, value, others, isPeer) {
  if (findHandle(value)) return /** @type {PublicTensor} */ (value);
  const model = findHandle(others.find(findHandle));
  if (!model) return wrap(loadData(op, flavorOf(Tensor), value, "float32"));
  const { dtype } = model.layout(op);
  if (isFloat(dtype)) return resultLike(operand(op, model, value), model);
  const exact = resultLike(
    loadBeside(op, model, value, isPeer ? "float64" : model.flavor.dtype),
    model,
  );
  if (!isPeer) return exact;
  // As on the right of an operator, no number is cut down to fit.
  const fitting = /** @type {const} */ ([dtype, "int32"]).find((it) =>
    exact.cast(it).eq(exact).all().item(),
  );
  return exact.cast(fitting ?? (isWhole(value) ? "float64" : "float32"));
}

module.exports = { firstOperand };
