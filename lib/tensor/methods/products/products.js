"use strict";
// Matrix products and contractions.

const { isTakenOver, runOnBackend } = require("../../../compat/dispatch");
const {
  callOnPair,
  callWith,
  operand,
  optionalOperand,
  resultLike,
  wrap,
} = require("../../../engine/call");
const { requireArray, wholeNumber } = require("../../../engine/checks");
const { failure } = require("../../../engine/errors");
const { MAX_RANK, findHandle, inputOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");
const { native } = require("../../../engine/native");
const { join } = require("../shape/shapes");

/** @import { Tensor } from "../../../types" */
/** @import { Operand } from "../../../types/methods" */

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

/** @param {import("../../../types/native").OpName} name */
function product(name) {
  const nativeOp = native[name];
  return {
    /**
     * @this {Tensor}
     * @param {Operand} other
     */
    [name](other) {
      if (isTakenOver(name, this)) return runOnBackend(name, this, arguments);
      return callOnPair(name, nativeOp, this, other);
    },
  }[name];
}

/** @satisfies {ThisType<Tensor>} */
const productMethods = {
  dot: product("dot"),
  mv: product("mv"),
  mm: product("mm"),
  bmm: product("bmm"),
  matmul: product("matmul"),
  /**
   * @param {Operand} other
   * @param {number | [number, number] | [number[], number[]]} axes
   */
  tensordot(other, axes = 2) {
    const self = inputOf("tensordot", this);
    return callWith(
      "tensordot",
      native.tensordot,
      [self, operand("tensordot", self, other)],
      ...contractedDims(axes),
    );
  },
  /**
   * `Tensor.einsum` with this tensor as the first operand.
   * @param {string} equation
   * @param {Operand[]} others
   */
  einsum(equation, ...others) {
    return join("einsum", this, others, equation);
  },
  /**
   * @param {Operand} weight
   * @param {Operand} [bias]
   */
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
     * Sums products over the indices that the equation names, as in "bij,bjk->bik".
     * @param {string} equation
     * @param {Operand[] | [operands: readonly Operand[]]} operands
     */
    einsum(equation, ...operands) {
      const op = "einsum";
      // One array is the list of operands if it has a Tensor in it, and plain data if not.
      const [only] = operands;
      const isListed = operands.length === 1 && Array.isArray(only) && only.some(findHandle);
      /** @type {any[]} */
      const list = isListed ? only : operands;
      if (list.length === 0) throw failure("TYPE", op, "needs an equation and its operands.");
      const [given, ...others] = list;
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
