"use strict";
// The functions that have no method of the same form.

const { withTracking } = require("../autograd/tracking");
const { callOn } = require("../engine/call");
const { anyNumber, flag, requireArray } = require("../engine/checks");
const { limitsOf } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { native } = require("../engine/native");
const { Tensor } = require("../tensor");
const { binary } = require("../tensor/methods/math/elementwise");
const { join } = require("../tensor/methods/shape/shapes");
const { firstOperand } = require("./operands");

/** @import { Form } from "./operands" */

/**
 * @param {"cat" | "stack"} kind
 * @returns {Form}
 */
function joining(kind) {
  return (op, tensors, dim = 0) => {
    requireArray(op, "tensors", tensors);
    if (tensors.length === 0) throw failure("VALUE", op, "there are no tensors to join.");
    const others = tensors.slice(1);
    return join(kind, firstOperand(op, tensors[0], others, true), others, dim);
  };
}

/** @type {Form} */
function nanToNum(op, a, nan, posinf, neginf) {
  const x = firstOperand(op, a, [], true);
  const { largest } = limitsOf(x.dtype);
  const high = anyNumber(op, "posinf", posinf ?? largest);
  const low = anyNumber(op, "neginf", neginf ?? -largest);
  const fill = anyNumber(op, "nan", nan ?? 0);
  const finite = callOn(op, native.replaceNonFinite, x, high, low);
  return Object.is(fill, 0) ? finite : finite.maskedFill(x.isNaN(), fill);
}

/** @type {Form} Whether |a - b| <= atol + rtol * |b| everywhere. */
function allclose(op, a, b, rtol = 1e-5, atol = 1e-8, equalNan = false) {
  for (const [name, value] of Object.entries({ rtol, atol })) {
    if (!(anyNumber(op, name, value) >= 0))
      throw failure("VALUE", op, `${name} must be at least 0, not ${value}.`);
  }
  // Plain numbers are rounded to a float tensor's dtype, but not cut down to an integer one's.
  const [x, y] = [firstOperand(op, a, [b], false), firstOperand(op, b, [a], false)];
  return withTracking(false, 0, () => {
    const wide = x.cast("float64");
    const close = binary(op, native.isClose, wide, y, rtol, atol);
    const excused = flag(op, "equalNan", equalNan)
      ? close.logicalOr(wide.isNaN().logicalAnd(y.isNaN()))
      : close;
    return excused.sum().val() === excused.numel;
  });
}

/** @type {Record<string, Form>} */
const standaloneForms = {
  allclose,
  cat: joining("cat"),
  stack: joining("stack"),
  einsum: (_, equation, ...operands) => Tensor.einsum(equation, ...operands),
  nanToNum,
  numel: (op, tensor) => firstOperand(op, tensor, [], true).numel,
};

module.exports = { standaloneForms };
