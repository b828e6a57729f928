"use strict";
// Matrix products, and the functional forms of layers.

const { requireArray, wholeNumber } = require("../checks");
const { failure } = require("../errors");
const { native } = require("../native");
const { nextKey } = require("../random");
const {
  callOn,
  callOnPair,
  callWith,
  operand,
  optionalOperand,
  resultLike,
  wrap,
} = require("./call");
const { requireCallables } = require("./callables");
const { MAX_RANK, findHandle, handleOf, inputOf } = require("./handle");
const { loadData } = require("./input");
const { join } = require("./shapes");

/** @import { Tensor } from "../types" */

/**
 * @param {"layerNorm" | "rmsNorm" | "groupNorm" | "instanceNorm"} op
 * @param {Tensor} tensor
 * @param {unknown} weight
 * @param {unknown} bias
 * @param {number} eps
 * @param {number | number[]} [extent] The normalized shape, or the number of groups.
 */
function normalize(op, tensor, weight, bias, eps, extent) {
  const self = inputOf(op, tensor);
  return callWith(
    op,
    native[op],
    [self, optionalOperand(op, self, weight), optionalOperand(op, self, bias)],
    eps,
    extent,
  );
}

/**
 * The softmax of the masked scores, before dropout.
 * @param {string} op
 * @param {Tensor} query
 * @param {unknown} key
 * @param {unknown} mask
 * @param {boolean} isCausal
 * @param {number} [scale]
 */
function attentionWeights(op, query, key, mask, isCausal, scale) {
  const self = inputOf(op, query);
  return callWith(
    op,
    native.attentionWeights,
    [self, operand(op, self, key), optionalOperand(op, self, mask)],
    isCausal,
    scale,
  );
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {number} rate
 */
function dropsAnything(op, tensor, rate) {
  return rate !== 0 && handleOf(op, tensor).flavor.Tensor.training;
}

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

/** @type {import("../types/methods").NeuralMethods & ThisType<Tensor>} */
const neuralMethods = {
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
  layerNorm(normalizedShape, weight, bias, eps = 1e-5) {
    return normalize("layerNorm", this, weight, bias, eps, normalizedShape);
  },
  rmsNorm(normalizedShape, weight, eps = 1e-5) {
    return normalize("rmsNorm", this, weight, null, eps, normalizedShape);
  },
  instanceNorm(weight, bias, eps = 1e-5) {
    return normalize("instanceNorm", this, weight, bias, eps);
  },
  groupNorm(numGroups, weight, bias, eps = 1e-5) {
    return normalize("groupNorm", this, weight, bias, eps, numGroups);
  },
  scaledDotProductAttention(key, value, attnMask, dropout = 0, isCausal = false, scale) {
    const op = "scaledDotProductAttention";
    if (dropsAnything(op, this, dropout)) {
      const weights = attentionWeights(op, this, key, attnMask, isCausal, scale).dropout(dropout);
      return callOnPair(op, native.matmul, weights, value);
    }
    const self = inputOf(op, this);
    return callWith(
      op,
      native.attention,
      [self, operand(op, self, key), operand(op, self, value), optionalOperand(op, self, attnMask)],
      isCausal,
      scale,
    );
  },
  dropout(rate) {
    if (!dropsAnything("dropout", this, rate)) return this;
    return callOn("dropout", native.dropout, this, ...nextKey(), rate);
  },
  multinomial(numSamples, replacement = false) {
    return callOn("multinomial", native.multinomial, this, ...nextKey(), numSamples, replacement);
  },
  sequential(callables) {
    requireCallables("sequential", callables);
    let result = /** @type {Tensor} */ (this);
    for (const callable of callables) {
      if (typeof callable === "function") result = callable(result);
      else if (callable) result = callable.forward(result);
    }
    return result;
  },
};

/** @param {import("./handle").Flavor} flavor */
function neuralStatics(flavor) {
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

module.exports = { attentionWeights, neuralMethods, neuralStatics };
