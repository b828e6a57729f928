"use strict";
// From logits to the next token, with transformers' steps in its order.

const { numberInRange, positiveNumber, wholeNumber } = require("../engine/checks");

/** @import { Tensor } from "../types" */
/** @import { GenerateOptions } from "../types/models" */

/**
 * @param {Tensor} logits
 * @param {number[][]} seen
 * @param {number} penalty
 */
function penalized(logits, seen, penalty) {
  const scores = logits.gather(1, seen);
  return logits.scatter(1, seen, scores.lt(0).where(scores.mul(penalty), scores.div(penalty)));
}

/**
 * @param {Tensor} logits
 * @param {number} temperature
 * @param {number} topK
 * @param {number} topP
 */
function drawn(logits, temperature, topK, topP) {
  // Subtracting the largest first keeps a tiny temperature from overflowing.
  const scaled = logits.sub(logits.max(1, true)).div(temperature);
  const count = Math.min(topK || Infinity, logits.shape[1]);
  if (count === logits.shape[1] && topP === 1) return scaled.softmax(1).multinomial(1);
  const { values, indices } = scaled.topkWithIndices(count);
  const chances = values.softmax(1);
  // A token stays if the likelier ones add up to less than topP.
  const isCut = chances.cumsum(1).sub(chances).gt(topP);
  return indices.gather(1, chances.maskedFill(isCut, 0).multinomial(1));
}

/**
 * Checks the options, and gives a function from [batch, vocabulary] logits to a token for each row.
 * @param {string} op
 * @param {GenerateOptions} options
 * @returns {(logits: Tensor, seen: () => number[][]) => number[]}
 */
function tokenChooser(op, options) {
  const asksToSample = options.topK != null || options.topP != null;
  const temperature = numberInRange(op, "temperature", options.temperature ?? +asksToSample, 0);
  const topK = wholeNumber(op, "topK", options.topK ?? 0, 0);
  const topP = numberInRange(op, "topP", options.topP ?? 1, 0, 1);
  const penalty = positiveNumber(op, "repetitionPenalty", options.repetitionPenalty ?? 1);
  return (given, seen) => {
    const wide = given.dtype === "float64" ? given : given.cast("float32");
    const logits = penalty === 1 ? wide : penalized(wide, seen(), penalty);
    const tokens = temperature === 0 ? logits.argmax(1) : drawn(logits, temperature, topK, topP);
    return Array.from(tokens.toTypedArray());
  };
}

module.exports = { tokenChooser };
