"use strict";
// From each of the engine's ops to the rule that writes it in ONNX, or to the reason that none can.

const { refusal } = require("../refusal");

/** @import { Rules } from "./rule" */
/** @typedef {{ op: string, name: string, operands: unknown[], args: any[] }} Use */

/** @type {Rules} */
const RULES = {
  ...require("./create").createRules,
  ...require("./shape").shapeRules,
  ...require("./math/elementwise").elementwiseRules,
  ...require("./math/reductions").reductionRules,
  ...require("./index").indexRules,
  ...require("./products").productRules,
  ...require("./nn/attention").attentionRules,
  ...require("./nn/losses").lossRules,
  ...require("./nn/norms").normRules,
  ...require("./nn/recurrence").recurrenceRules,
  ...require("./nn/spatial").spatialRules,
};

const RANDOM = ["uniform", "normal", "bernoulli", "randint", "randperm", "multinomial"];

/** @type {Record<string, (use: Use) => unknown>} */
const IS_TRAINING = {
  dropout: () => true,
  batchNorm: ({ operands }) => operands[3],
  attention: ({ args }) => args.at(-1),
  causalAttention: ({ args }) => args.at(-1),
  scaledDotProductAttention: ({ args }) => args.at(-1),
};

/** @type {Record<string, (use: Use) => unknown>} A script could steer by these results' shapes. */
const IS_SIZED_BY_VALUES = {
  nonzero: () => true,
  maskedSelect: () => true,
  oneHot: ({ args }) => args[0] === -1,
  repeatInterleave: ({ operands: [, counts] }) => {
    const { constant, tensor } = Object(counts);
    return counts && !constant && !tensor;
  },
};

/**
 * What cannot be exported even if its operands are constants, or its result is not used.
 * @param {Use} use
 */
function refuseEffects(use) {
  const { op, name } = use;
  if (RANDOM.includes(name))
    throw refusal(op, "draws random numbers, which a file would freeze. Pass them as an input.");
  if (IS_TRAINING[name]?.(use))
    throw refusal(
      op,
      "is in training mode. Call the model's eval(), or set Tensor.training = false.",
    );
  if (name === "tangentOf")
    throw refusal(op, "takes derivatives, but only a forward pass can be exported.");
}

/** @param {Use} use */
function ruleFor(use) {
  const { op, name } = use;
  if (IS_SIZED_BY_VALUES[name]?.(use))
    throw refusal(
      op,
      "gives a shape that depends on its operands' values. Use a mask, or a fixed count.",
    );
  if (!Object.hasOwn(RULES, name)) throw refusal(op, "has no counterpart in ONNX.");
  return RULES[name];
}

/**
 * Runtimes differ over tensors with no elements, so only `cat` is given one.
 * @type {import("./rule").Rule}
 */
function applyRule(operands, args, step) {
  const rule = ruleFor(step);
  if (step.shape.includes(0) && step.hasOneRank) return RULES.full([], [], step);
  const isEmpty = operands.some((operand) => operand?.shape.includes(0));
  if (isEmpty && step.name !== "cat") throw refusal(step.op, "has an operand with no elements.");
  return rule(operands, args, step);
}

module.exports = { applyRule, refuseEffects, ruleFor };
