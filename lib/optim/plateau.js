"use strict";

const { anyNumber, finiteNumber, numberInRange, oneOf, wholeNumber } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { forEachHolder, perGroup } = require("./groups");
const { Schedule, each, scheduleLayout } = require("./schedule");
const { LAYOUT } = require("./state-dict");

/** @import { OptimizerWithLR, PlateauOptions, SavedState, Tensor } from "../types" */

const OP = "ReduceLROnPlateau";
const MODES = /** @type {const} */ (["min", "max"]);
const THRESHOLD_MODES = /** @type {const} */ (["rel", "abs"]);

const PLATEAU = scheduleLayout(OP, {
  mode: (op, name, value) => oneOf(op, name, value, MODES),
  factor: finiteNumber,
  patience: finiteNumber,
  threshold: finiteNumber,
  thresholdMode: (op, name, value) => oneOf(op, name, value, THRESHOLD_MODES),
  cooldown: finiteNumber,
  minLR: (op, name, value) => each(finiteNumber)(op, name, [value].flat()),
  eps: finiteNumber,
  lastEpoch: finiteNumber,
  // Until there is a best it is infinite, which JSON spells as null.
  best: (op, name, value) => value === null || anyNumber(op, name, value),
  numBadEpochs: finiteNumber,
  cooldownCounter: finiteNumber,
});

/** @param {number | Tensor} metric */
function metricValue(metric) {
  if (typeof metric === "number") return metric;
  if (!findHandle(metric))
    throw failure(
      "TYPE",
      OP,
      `step() needs a number or a Tensor as its metric, not ${show(metric)}.`,
    );
  if (metric.numel !== 1) {
    throw failure(
      "SHAPE",
      OP,
      `the metric must have one element, not shape ${showShape(metric.shape)}.`,
    );
  }
  return metric.item();
}

/** @param {ReduceLROnPlateau} plateau */
function floorsOf({ minLR, optimizer }) {
  return perGroup(OP, "minLR", minLR, optimizer);
}

/**
 * @param {ReduceLROnPlateau} plateau
 * @param {number} value NaN is never an improvement.
 */
function improves({ best, mode, threshold, thresholdMode }, value) {
  const margin = mode === "min" ? -threshold : threshold;
  const bar = thresholdMode === "rel" ? best * (1 + margin) : best + margin;
  return mode === "min" ? value < bar : value > bar;
}

/**
 * @param {ReduceLROnPlateau} plateau
 * @param {number[]} floors
 */
function reduce({ optimizer, factor, eps }, floors) {
  forEachHolder(optimizer, floors.length, (holder, i) => {
    const rate = holder.lr ?? optimizer.lr;
    if (rate === undefined) return;
    const lower = Math.max(rate * factor, floors[i]);
    holder.lr = rate - lower > eps ? lower : rate;
  });
}

/** Lowers the rates once a metric has stopped improving. */
class ReduceLROnPlateau extends Schedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {PlateauOptions} [options]
   */
  constructor(optimizer, options = {}) {
    super(optimizer);
    requireOptions(OP, options, [
      "mode",
      "factor",
      "patience",
      "threshold",
      "thresholdMode",
      "cooldown",
      "minLR",
      "minLr",
      "eps",
    ]);
    /** Whether a lower or a higher metric is better. */
    this.mode = oneOf(OP, "mode", options.mode ?? "min", MODES);
    this.factor = numberInRange(OP, "factor", options.factor ?? 0.1, 0);
    if (this.factor >= 1) throw failure("VALUE", OP, `factor must be below 1, not ${this.factor}.`);
    /** How many epochs without improvement are put up with. */
    this.patience = wholeNumber(OP, "patience", options.patience ?? 10, 0);
    this.threshold = numberInRange(OP, "threshold", options.threshold ?? 1e-4, 0);
    this.thresholdMode = oneOf(
      OP,
      "thresholdMode",
      options.thresholdMode ?? "rel",
      THRESHOLD_MODES,
    );
    /** How many epochs after a reduction do not count. */
    this.cooldown = wholeNumber(OP, "cooldown", options.cooldown ?? 0, 0);
    this.minLR = options.minLR ?? options.minLr ?? 0;
    for (const floor of floorsOf(this)) numberInRange(OP, "minLR", floor, 0);
    /** Reductions no larger than this are skipped. */
    this.eps = numberInRange(OP, "eps", options.eps ?? 1e-8, 0);

    this.lastEpoch = 0;
    this.best = this.mode === "min" ? Infinity : -Infinity;
    this.numBadEpochs = 0;
    this.cooldownCounter = 0;
  }

  get [LAYOUT]() {
    return PLATEAU;
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    super.loadStateDict(state);
    if (state.best === null) this.best = this.mode === "min" ? Infinity : -Infinity;
  }

  /** @param {number | Tensor} metric A number, or a tensor of one element. */
  step(metric) {
    const value = metricValue(metric);
    const floors = floorsOf(this);
    this.lastEpoch++;
    if (improves(this, value)) {
      this.best = value;
      this.numBadEpochs = 0;
    } else {
      this.numBadEpochs++;
    }
    if (this.cooldownCounter > 0) {
      this.cooldownCounter--;
      this.numBadEpochs = 0;
    }
    if (this.numBadEpochs > this.patience) {
      reduce(this, floors);
      this.cooldownCounter = this.cooldown;
      this.numBadEpochs = 0;
    }
  }
}

module.exports = { ReduceLROnPlateau };
