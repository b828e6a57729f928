"use strict";

const { requireArray } = require("../checks");
const { requireOptions } = require("../options");
const { findHandle, handleOf } = require("../tensor/handle");
const {
  adagradRates,
  adamRates,
  requireNonNegative,
  requireTensors,
  rmspropRates,
  sgdRates,
} = require("./options");
const { StateMap } = require("./state-map");
const { StepPlan } = require("./step");

/** @import { AdagradOptions, AdamOptions, BaseParamGroup, RMSpropOptions, SGDOptions, Tensor } from "../types" */

class BaseOptimizer {
  /** @param {Tensor[] | BaseParamGroup[]} params */
  constructor(params) {
    const op = new.target.name;
    requireArray(op, "params", params);
    /** @type {BaseParamGroup[]} */
    this.paramGroups = findHandle(params[0])
      ? [{ params: /** @type {Tensor[]} */ (params) }]
      : /** @type {BaseParamGroup[]} */ (params);
    for (const group of this.paramGroups) requireTensors(op, group?.params);
  }

  /** @param {boolean} del Whether to remove the gradients rather than set them to zero. */
  zeroGrad(del = true) {
    for (const { params } of this.paramGroups) {
      for (const param of params) {
        param.grad = del ? undefined : handleOf("zeroGrad", param).flavor.Tensor.zerosLike(param);
      }
    }
  }
}

/**
 * The number, from 1, of a parameter's next step.
 * @param {Map<Tensor, number>} counts
 * @param {Tensor} param
 */
function nextCount(counts, param) {
  return (counts.get(param) ?? 0) + 1;
}

class SGD extends BaseOptimizer {
  #plan = new StepPlan("stepSgd");

  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {SGDOptions} [options]
   */
  constructor(params, options) {
    super(params);
    this.lr = options?.lr ?? 0.001;
    this.momentum = options?.momentum ?? 0;
    this.dampening = options?.dampening ?? 0;
    this.weightDecay = options?.weightDecay ?? 0;
    this.nesterov = options?.nesterov ?? false;
    /** @type {Map<Tensor, Tensor>} */
    this.momentumBuffers = new StateMap();
  }

  step() {
    // A Proxy or a copy of the optimizer has no private fields.
    const plan = #plan in this ? this.#plan : new StepPlan("stepSgd");
    plan.begin(this.momentumBuffers);
    for (const group of this.paramGroups) {
      const rates = sgdRates(/** @type {SGDOptions} */ (group), this);
      for (const param of group.params) {
        if (plan.claims(param)) plan.addSgd(param, rates, this.momentumBuffers);
      }
    }
    plan.run();
  }
}

/** Adam and AdamW differ only in their kernel and their default weight decay. */
class AdamFamily extends BaseOptimizer {
  #plan;

  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {AdamOptions | undefined} options
   * @param {"stepAdam" | "stepAdamW"} kernel
   * @param {number} defaultWeightDecay
   */
  constructor(params, options, kernel, defaultWeightDecay) {
    super(params);
    this.#plan = new StepPlan(kernel);
    this.lr = options?.lr ?? 0.001;
    /** @type {[number, number]} */
    this.betas = options?.betas ?? [0.9, 0.999];
    this.eps = options?.eps ?? 1e-8;
    this.weightDecay = options?.weightDecay ?? defaultWeightDecay;
    /** @type {Map<Tensor, Tensor>} */
    this.momentumBuffers = new StateMap();
    /** @type {Map<Tensor, Tensor>} */
    this.velocityBuffers = new StateMap();
    /** @type {Map<Tensor, number>} */
    this.stepCounts = new Map();
  }

  step() {
    const { momentumBuffers, velocityBuffers, stepCounts } = this;
    const plan = this.#plan.begin(momentumBuffers, velocityBuffers);
    for (const group of this.paramGroups) {
      const rates = adamRates(/** @type {AdamOptions} */ (group), this);
      for (const param of group.params) {
        if (plan.claims(param))
          plan.add(param, rates, nextCount(stepCounts, param), momentumBuffers, velocityBuffers);
      }
    }
    plan.run(stepCounts);
  }
}

class Adam extends AdamFamily {
  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    super(params, options, "stepAdam", 0);
  }
}

class AdamW extends AdamFamily {
  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    super(params, options, "stepAdamW", 0.01);
  }
}

class RMSprop extends BaseOptimizer {
  #plan = new StepPlan("stepRmsprop");

  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {RMSpropOptions} [options]
   */
  constructor(params, options = {}) {
    super(params);
    requireOptions("RMSprop", options, [
      "lr",
      "alpha",
      "eps",
      "weightDecay",
      "momentum",
      "centered",
    ]);
    this.lr = options.lr ?? 0.01;
    this.alpha = options.alpha ?? 0.99;
    this.eps = options.eps ?? 1e-8;
    this.weightDecay = options.weightDecay ?? 0;
    this.momentum = options.momentum ?? 0;
    this.centered = options.centered ?? false;
    requireNonNegative("RMSprop", this, ["lr", "alpha", "eps", "weightDecay", "momentum"]);
    /** @type {Map<Tensor, Tensor>} */
    this.squareAverages = new StateMap();
    /** @type {Map<Tensor, Tensor>} */
    this.gradAverages = new StateMap();
    /** @type {Map<Tensor, Tensor>} */
    this.momentumBuffers = new StateMap();
  }

  step() {
    const plan = this.#plan.begin(this.momentumBuffers, this.squareAverages, this.gradAverages);
    for (const group of this.paramGroups) {
      const rates = rmspropRates(/** @type {RMSpropOptions} */ (group), this);
      const momentum = rates.beta1 > 0 ? this.momentumBuffers : null;
      const mean = (group.centered ?? this.centered) ? this.gradAverages : null;
      for (const param of group.params) {
        if (plan.claims(param)) plan.add(param, rates, 1, momentum, this.squareAverages, mean);
      }
    }
    plan.run();
  }
}

class Adagrad extends BaseOptimizer {
  #plan = new StepPlan("stepAdagrad");

  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {AdagradOptions} [options]
   */
  constructor(params, options = {}) {
    super(params);
    requireOptions("Adagrad", options, [
      "lr",
      "lrDecay",
      "weightDecay",
      "initialAccumulatorValue",
      "eps",
    ]);
    this.lr = options.lr ?? 0.01;
    this.lrDecay = options.lrDecay ?? 0;
    this.weightDecay = options.weightDecay ?? 0;
    this.initialAccumulatorValue = options.initialAccumulatorValue ?? 0;
    this.eps = options.eps ?? 1e-10;
    requireNonNegative("Adagrad", this, [
      "lr",
      "lrDecay",
      "weightDecay",
      "initialAccumulatorValue",
      "eps",
    ]);
    /** @type {Map<Tensor, Tensor>} */
    this.squareSums = new StateMap();
    /** @type {Map<Tensor, number>} */
    this.stepCounts = new Map();
  }

  step() {
    const { squareSums, stepCounts } = this;
    const plan = this.#plan.begin(squareSums);
    for (const group of this.paramGroups) {
      const rates = adagradRates(/** @type {AdagradOptions} */ (group), this);
      for (const param of group.params) {
        if (plan.claims(param))
          plan.add(param, rates, nextCount(stepCounts, param), null, squareSums);
      }
    }
    plan.run(stepCounts);
  }
}

module.exports = { BaseOptimizer, SGD, Adam, AdamW, RMSprop, Adagrad };
