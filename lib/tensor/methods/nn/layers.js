"use strict";
// The functional forms of layers.

const { callOn, callWith, operand, optionalOperand } = require("../../../engine/call");
const { requireCallables } = require("../../../engine/callables");
const { finiteNumber, flag, numberInRange } = require("../../../engine/checks");
const { handleOf, inputOf } = require("../../../engine/handle");
const { native } = require("../../../engine/native");
const { requireOptions } = require("../../../engine/options");
const { isTraining } = require("../../../runtime/mode");
const { nextKey } = require("../../../runtime/random");

/** @import { Callable, Tensor } from "../../../types" */
/** @import { AttentionOptions, Operand } from "../../../types/methods" */

/** A key, and a rate of 0. */
const NO_DROPOUT = [0, 0, 0];
const ATTENTION_OPTIONS = ["mask", "bias", "causal", "scale", "dropout"];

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
  return rate !== 0 && isTraining(handleOf(op, tensor).flavor.Tensor);
}

/** @satisfies {ThisType<Tensor>} */
const layerMethods = {
  /**
   * @param {number[]} normalizedShape
   * @param {Operand} [weight]
   * @param {Operand} [bias]
   */
  layerNorm(normalizedShape, weight, bias, eps = 1e-5) {
    return normalize("layerNorm", this, weight, bias, eps, normalizedShape);
  },
  /**
   * @param {number[]} normalizedShape
   * @param {Operand} [weight]
   */
  rmsNorm(normalizedShape, weight, eps = 1e-5) {
    return normalize("rmsNorm", this, weight, null, eps, normalizedShape);
  },
  /**
   * @param {Operand} [weight]
   * @param {Operand} [bias]
   */
  instanceNorm(weight, bias, eps = 1e-5) {
    return normalize("instanceNorm", this, weight, bias, eps);
  },
  /**
   * @param {number} numGroups
   * @param {Operand} [weight]
   * @param {Operand} [bias]
   */
  groupNorm(numGroups, weight, bias, eps = 1e-5) {
    return normalize("groupNorm", this, weight, bias, eps, numGroups);
  },
  /**
   * A 1 in the mask hides that position, as `isCausal` does the later ones, and `scale` divides.
   * @param {Operand} key
   * @param {Operand} value
   * @param {Tensor} [attnMask]
   * @param {number} [scale]
   */
  scaledDotProductAttention(key, value, attnMask, dropout = 0, isCausal = false, scale) {
    const op = "scaledDotProductAttention";
    const self = inputOf(op, this);
    return callWith(
      op,
      native[op],
      [self, operand(op, self, key), operand(op, self, value), optionalOperand(op, self, attnMask)],
      isCausal,
      scale,
      ...(dropsAnything(op, this, dropout) ? [...nextKey(), dropout] : NO_DROPOUT),
    );
  },
  /**
   * softmax(scale * query * transpose(key) + bias) * value, for operands of [..., heads, positions,
   * features]. The key and the value may have fewer heads, each shared by a run of the query's.
   * @param {Operand} key
   * @param {Operand} value
   * @param {AttentionOptions} [options]
   */
  attention(key, value, options = {}) {
    const op = "attention";
    requireOptions(op, options, ATTENTION_OPTIONS);
    const { mask, bias, causal, scale, dropout } = options;
    const rate = numberInRange(op, "dropout", dropout ?? 0, 0, 1);
    const self = inputOf(op, this);
    const perScore = [mask, bias].map((it) => (it == null ? null : operand(op, self, it)));
    return callWith(
      op,
      flag(op, "causal", causal) ? native.causalAttention : native.attention,
      [self, operand(op, self, key), operand(op, self, value), ...perScore],
      scale == null ? undefined : finiteNumber(op, "scale", scale),
      ...(dropsAnything(op, this, rate) ? [...nextKey(), rate] : NO_DROPOUT),
    );
  },
  /**
   * Does nothing outside training: the calling module's mode, or else `Tensor.training`.
   * @param {number} rate
   */
  dropout(rate) {
    if (!dropsAnything("dropout", this, rate)) return this;
    return callOn("dropout", native.dropout, this, ...nextKey(), rate);
  },
  /** @param {number} numSamples */
  multinomial(numSamples, replacement = false) {
    return callOn("multinomial", native.multinomial, this, ...nextKey(), numSamples, replacement);
  },
  /** @param {Callable[]} callables */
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

module.exports = { attentionWeights, layerMethods };
