"use strict";

const { numberInRange, oneOf, wholeNumber } = require("../checks");
const { requireOptions } = require("../options");
const { failure, show, showShape } = require("../errors");
const { findHandle } = require("../tensor/handle");
const { forEachHolder, perGroup, requireOptimizer } = require("./groups");

/** @import { OptimizerWithLR, PlateauOptions, Tensor } from "../types" */

const OP = "ReduceLROnPlateau";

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
  return /** @type {number} */ (metric.reshape([]).val());
}

/** Lowers the rates once a metric has stopped improving. */
class ReduceLROnPlateau {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {PlateauOptions} [options]
   */
  constructor(optimizer, options = {}) {
    requireOptimizer(OP, optimizer);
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
    this.optimizer = optimizer;
    this.mode = oneOf(OP, "mode", options.mode ?? "min", ["min", "max"]);
    this.factor = numberInRange(OP, "factor", options.factor ?? 0.1, 0);
    if (this.factor >= 1) throw failure("VALUE", OP, `factor must be below 1, not ${this.factor}.`);
    this.patience = wholeNumber(OP, "patience", options.patience ?? 10, 0);
    this.threshold = numberInRange(OP, "threshold", options.threshold ?? 1e-4, 0);
    this.thresholdMode = oneOf(OP, "thresholdMode", options.thresholdMode ?? "rel", ["rel", "abs"]);
    this.cooldown = wholeNumber(OP, "cooldown", options.cooldown ?? 0, 0);
    this.minLR = options.minLR ?? options.minLr ?? 0;
    for (const floor of this.#floors()) numberInRange(OP, "minLR", floor, 0);
    this.eps = numberInRange(OP, "eps", options.eps ?? 1e-8, 0);

    this.lastEpoch = 0;
    this.best = this.mode === "min" ? Infinity : -Infinity;
    this.numBadEpochs = 0;
    this.cooldownCounter = 0;
  }

  #floors() {
    return perGroup(OP, "minLR", this.minLR, this.optimizer);
  }

  /** @param {number} value NaN is never an improvement. */
  #improves(value) {
    const { best, mode } = this;
    const margin = mode === "min" ? -this.threshold : this.threshold;
    const bar = this.thresholdMode === "rel" ? best * (1 + margin) : best + margin;
    return mode === "min" ? value < bar : value > bar;
  }

  #reduce() {
    const floors = this.#floors();
    forEachHolder(this.optimizer, floors.length, (holder, i) => {
      const rate = holder.lr ?? this.optimizer.lr;
      const lower = Math.max(rate * this.factor, floors[i]);
      holder.lr = rate - lower > this.eps ? lower : rate;
    });
  }

  /** @param {number | Tensor} metric */
  step(metric) {
    const value = metricValue(metric);
    this.lastEpoch++;
    if (this.#improves(value)) {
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
      this.#reduce();
      this.cooldownCounter = this.cooldown;
      this.numBadEpochs = 0;
    }
  }
}

module.exports = { ReduceLROnPlateau };
