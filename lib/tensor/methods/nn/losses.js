"use strict";

const { callWith, loadBeside, operand, optionalOperand } = require("../../../engine/call");
const { oneOf } = require("../../../engine/checks");
const { findHandle, inputOf } = require("../../../engine/handle");
const { native } = require("../../../engine/native");
const { requireOptions } = require("../../../engine/options");

/** @import { Tensor } from "../../../types" */
/** @import { BinaryCrossEntropyOptions, BinaryCrossEntropyWithLogitsOptions, CrossEntropyOptions, HuberLossOptions, KlDivOptions, LossOptions, NllLossOptions } from "../../../types/losses" */
/** @import { Operand } from "../../../types/methods" */

/**
 * @template Options
 * @typedef {(target: Operand, options?: Options) => Tensor} Loss
 */

// In the order of the engine's cn_loss_reduction.
const REDUCTIONS = ["none", "mean", "sum"];
const KL_REDUCTIONS = [...REDUCTIONS, "batchmean"];

const CLASS_LOSSES = ["crossEntropy", "nllLoss"];

/**
 * @param {string} op
 * @param {string} reduction
 */
function reductionNumber(op, reduction) {
  const known = op === "klDiv" ? KL_REDUCTIONS : REDUCTIONS;
  return known.indexOf(oneOf(op, "reduction", reduction, known));
}

/**
 * Makes the method for a loss. Both lists of options are in the order that the engine takes them.
 * @param {import("../../../types/native").OpName} op
 * @param {string[]} weightNames The options that are tensors.
 * @param {Record<string, number | boolean>} [defaults] The others, apart from `reduction`.
 */
function loss(op, weightNames, defaults = {}) {
  const known = ["reduction", ...weightNames, ...Object.keys(defaults)];
  const takesClasses = CLASS_LOSSES.includes(op);
  /**
   * @this {Tensor}
   * @param {unknown} target
   * @param {Record<string, any>} options
   */
  return function (target, options = {}) {
    requireOptions(op, options, known);
    const self = inputOf(op, this);
    // Plain class indices must not be rounded to the input's dtype.
    const goal =
      takesClasses && !findHandle(target)
        ? loadBeside(op, self, target, "float64")
        : operand(op, self, target);
    // A falsy value leaves a weight out, except that 0 is a weight where one number broadcasts.
    const weights = weightNames.map((name) =>
      options[name] === 0 && !takesClasses
        ? operand(op, self, 0)
        : optionalOperand(op, self, options[name]),
    );
    return callWith(
      op,
      native[op],
      [self, goal, ...weights],
      reductionNumber(op, options.reduction ?? "mean"),
      ...Object.entries(defaults).map(([name, value]) => options[name] ?? value),
    );
  };
}

const lossMethods = {
  /**
   * This tensor holds logits, [classes] or [batch, classes, ...]. The target holds class indices,
   * in that shape less the classes, or probabilities, in the same shape.
   * @type {Loss<CrossEntropyOptions>}
   */
  crossEntropy: loss("crossEntropy", ["weight"], { ignoreIndex: -100, labelSmoothing: 0 }),
  /**
   * As `crossEntropy` on class indices, but this tensor holds log-probabilities.
   * @type {Loss<NllLossOptions>}
   */
  nllLoss: loss("nllLoss", ["weight"], { ignoreIndex: -100 }),
  /** @type {Loss<LossOptions>} */
  mseLoss: loss("mseLoss", []),
  /** @type {Loss<LossOptions>} */
  l1Loss: loss("l1Loss", []),
  /** @type {Loss<HuberLossOptions>} */
  huberLoss: loss("huberLoss", [], { delta: 1 }),
  /**
   * This tensor and the target have one shape, and hold numbers from 0 to 1.
   * @type {Loss<BinaryCrossEntropyOptions>}
   */
  binaryCrossEntropy: loss("binaryCrossEntropy", ["weight"]),
  /** @type {Loss<BinaryCrossEntropyWithLogitsOptions>} */
  binaryCrossEntropyWithLogits: loss("binaryCrossEntropyWithLogits", ["weight", "posWeight"]),
  /**
   * This tensor holds log-probabilities, and the target probabilities.
   * @type {Loss<KlDivOptions>}
   */
  klDiv: loss("klDiv", [], { logTarget: false }),
};

module.exports = { lossMethods };
