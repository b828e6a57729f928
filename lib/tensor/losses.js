"use strict";

const { failure, requireOptions, show } = require("../errors");
const { native } = require("../native");
const { callWith, loadBeside, operand, optionalOperand } = require("./call");
const { findHandle, inputOf } = require("./handle");

/** @import { Tensor } from "../types" */

// In the order of the engine's cn_loss_reduction.
const REDUCTIONS = ["none", "mean", "sum"];

/**
 * @param {string} op
 * @param {string} reduction
 */
function reductionNumber(op, reduction) {
  if (REDUCTIONS.includes(reduction)) return REDUCTIONS.indexOf(reduction);
  throw failure("VALUE", op, `reduction must be "mean", "sum" or "none", not ${show(reduction)}.`);
}

/** @type {import("../types/methods").LossMethods & ThisType<Tensor>} */
const lossMethods = {
  crossEntropy(target, options = {}) {
    const op = "crossEntropy";
    requireOptions(op, options);
    const { weight, ignoreIndex = -100, labelSmoothing = 0, reduction = "mean" } = options;
    const self = inputOf(op, this);
    // Plain class indices must not be rounded to the logits' dtype.
    const goal = findHandle(target)
      ? operand(op, self, target)
      : loadBeside(op, self, target, "float64");
    return callWith(
      op,
      native.crossEntropy,
      [self, goal, optionalOperand(op, self, weight)],
      ignoreIndex,
      labelSmoothing,
      reductionNumber(op, reduction),
    );
  },
};

module.exports = { lossMethods };
