"use strict";
// 0.4.0's optimizers: a flat list of parameters, each of which must have a gradient.

const { failure, showShape } = require("../errors");
const current = require("../optim");
const { StateMap } = require("../optim/state-map");
const { StepPlan, adamOptions, requireTensors, sgdOptions } = require("../optim/step");

/** @import { AdamOptions, SGDOptions, Tensor } from "../types" */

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

class SGD {
  /**
   * @param {Tensor[]} params
   * @param {SGDOptions} [options]
   */
  constructor(params, options) {
    const defaults = new current.SGD(params, options);
    this.params = params;
    this.momentumBuffers = defaults.momentumBuffers;
    this.lr = defaults.lr;
    this.momentum = defaults.momentum;
    this.dampening = defaults.dampening;
    this.weightDecay = defaults.weightDecay;
    this.nesterov = defaults.nesterov;
  }

  step() {
    StateMap.reclaim(this.momentumBuffers);
    const plan = new StepPlan("stepSgd");
    const options = sgdOptions({}, this);
    for (const param of distinctWithGradients(this.params))
      plan.addSgd(param, options, this.momentumBuffers);
    plan.run();
  }
}

class Adam {
  /**
   * @param {Tensor[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    const defaults = new current.Adam(params, options);
    this.params = params;
    this.momentumBuffers = defaults.momentumBuffers;
    this.velocityBuffers = defaults.velocityBuffers;
    this.stepCount = 0;
    this.lr = defaults.lr;
    this.betas = defaults.betas;
    this.eps = defaults.eps;
    this.weightDecay = defaults.weightDecay;
  }

  step() {
    StateMap.reclaim(this.momentumBuffers);
    StateMap.reclaim(this.velocityBuffers);
    const plan = new StepPlan("stepAdam");
    const options = adamOptions({}, this);
    for (const param of distinctWithGradients(this.params))
      plan.addAdam(param, options, this, this.stepCount + 1);
    plan.run();
    this.stepCount++;
  }
}

module.exports = { SGD, Adam };
