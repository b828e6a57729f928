"use strict";
// 0.4.0's optimizers: a flat list of parameters, each of which must have a gradient.

const { failure, showShape } = require("../../engine/errors");
const current = require("../../optim");
const { declareHooked } = require("../../optim/hooks");
const {
  loadOptimizerState,
  optimizerLayout,
  optimizerState,
} = require("../../optim/optimizer-state");
const { adamRates, requireTensors, sgdRates } = require("../../optim/options");
const { markOriginal, original } = require("../../optim/original");
const { LAYOUT } = require("../../optim/state-dict");
const { UPDATE, planOf, runStep } = require("../../optim/step");

/** @import { AdamOptions, SGDOptions, SavedState, Tensor } from "../../types" */

const SGD_LAYOUT = optimizerLayout({
  ...current.SGD.prototype[LAYOUT],
  kind: "SGD of 0.4",
  list: "params",
});
const ADAM_LAYOUT = optimizerLayout({
  ...current.Adam.prototype[LAYOUT],
  kind: "Adam of 0.4",
  list: "params",
  counts: [],
  totals: ["stepCount"],
});

/** @param {Tensor[]} params */
function distinctWithGradients(params) {
  requireTensors("step", params);
  for (const [i, param] of params.entries()) {
    if (!param.grad) {
      throw failure(
        "GRAPH",
        "step",
        `parameter ${i}, of shape ${showShape(param.shape)}, has no gradient. Call backward() first.`,
      );
    }
  }
  return new Set(params);
}

class FlatOptimizer {
  /** @param {Tensor[]} params */
  constructor(params) {
    this.params = params;
    markOriginal(this);
  }

  step() {
    runStep(this);
  }

  stateDict() {
    return optimizerState(this);
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    loadOptimizerState(this, state);
  }
}

declareHooked(FlatOptimizer.prototype.step);

class SGD extends FlatOptimizer {
  /**
   * @param {Tensor[]} params
   * @param {SGDOptions} [options]
   */
  constructor(params, options) {
    const defaults = new current.SGD(params, options);
    super(params);
    this.momentumBuffers = defaults.momentumBuffers;
    this.lr = defaults.lr;
    this.momentum = defaults.momentum;
    this.dampening = defaults.dampening;
    this.weightDecay = defaults.weightDecay;
    this.nesterov = defaults.nesterov;
  }

  get [LAYOUT]() {
    return SGD_LAYOUT;
  }

  [UPDATE]() {
    const self = original(this);
    const plan = planOf(self, "stepSgd").begin(self, self.momentumBuffers);
    const rates = sgdRates({}, this);
    for (const param of distinctWithGradients(self.params))
      plan.addSgd(param, rates, self.momentumBuffers);
    plan.run();
  }
}

class Adam extends FlatOptimizer {
  /**
   * @param {Tensor[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    const defaults = new current.Adam(params, options);
    super(params);
    this.momentumBuffers = defaults.momentumBuffers;
    this.velocityBuffers = defaults.velocityBuffers;
    this.stepCount = 0;
    this.lr = defaults.lr;
    this.betas = defaults.betas;
    this.eps = defaults.eps;
    this.weightDecay = defaults.weightDecay;
  }

  get [LAYOUT]() {
    return ADAM_LAYOUT;
  }

  [UPDATE]() {
    const self = original(this);
    const { momentumBuffers, velocityBuffers } = self;
    const plan = planOf(self, "stepAdam").begin(self, momentumBuffers, velocityBuffers);
    const rates = adamRates({}, this);
    for (const param of distinctWithGradients(self.params))
      plan.add(param, rates, this.stepCount + 1, momentumBuffers, velocityBuffers);
    plan.run();
    this.stepCount++;
  }
}

module.exports = { SGD, Adam };
