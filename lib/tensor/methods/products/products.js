"use strict";
// Matrix products and contractions.

const { requireArray, wholeNumber } = require("../../../engine/checks");
const { failure } = require("../../../engine/errors");
const { native } = require("../../../engine/native");
const {
  callOnPair,
  callWith,
  operand,
  optionalOperand,
  resultLike,
  wrap,
} = require("../../../engine/call");
const { MAX_RANK, findHandle, inputOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");
const { join } = require("../shape/shapes");

/** @import { Tensor } from "../../../types" */

/** @param {number | [number, number] | [number[], number[]]} axes */
function contractedDims(axes) {
  if (typeof axes !== "number") {
    requireArray("tensordot", "axes", axes);
    return [axes[0], axes[1]];
  }
  if (wholeNumber("tensordot", "axes", axes, 0) > MAX_RANK) {
    throw failure("DIM", "tensordot", `no tensor has ${axes} dimensions to contract.`);
  }
  const leading = Array.from({ length: axes }, (_, dim) => dim);
  return [leading.map((dim) => dim - axes), leading];
}

/** @type {import("../../../types/methods").ProductMethods & ThisType<Tensor>} */
const productMethods = {
  dot(other) {
    return callOnPair("dot", native.dot, this, other);
  },
  mv(other) {
    return callOnPair("mv", native.mv, this, other);
  },
  mm(other) {
    return callOnPair("mm", native.mm, this, other);
  },
  bmm(other) {
    return callOnPair("bmm", native.bmm, this, other);
  },
  matmul(other) {
    return callOnPair("matmul", native.matmul, this, other);
  },
  tensordot(other, axes = 2) {
    const self = inputOf("tensordot", this);
    return callWith(
      "tensordot",
      native.tensordot,
      [self, operand("tensordot", self, other)],
      ...contractedDims(axes),
    );
  },
  einsum(equation, ...others) {
    return join("einsum", this, others, equation);
  },
  linear(weight, bias) {
    const self = inputOf("linear", this);
    return callWith("linear", native.linear, [
      self,
      operand("linear", self, weight),
      optionalOperand("linear", self, bias),
    ]);
  },
};

/** @param {import("../../../engine/handle").Flavor} flavor */
function productStatics(flavor) {
  return {
    /**
     * @param {string} equation
     * @param {any[]} args The operands, or one array that has a Tensor among them.
     */
    einsum(equation, ...args) {
      const op = "einsum";
      const isListed = args.length === 1 && Array.isArray(args[0]) && args[0].some(findHandle);
      /** @type {any[]} */
      const operands = isListed ? args[0] : args;
      if (operands.length === 0) throw failure("TYPE", op, "needs an equation and its operands.");
      const [given, ...others] = operands;
      if (findHandle(given)) return join(op, given, others, equation);
      // Plain data takes the dtype and device of the first Tensor, if there is one.
      const model = findHandle(others.find(findHandle));
      const first = model
        ? resultLike(operand(op, model, given), model)
        : wrap(loadData(op, flavor, given, flavor.dtype));
      return join(op, first, others, equation);
    },
  };
}

module.exports = { productMethods, productStatics };
