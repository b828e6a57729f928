"use strict";

const { requireArray } = require("../errors");
const { findHandle, handleOf } = require("../tensor/handle");
const { StateMap } = require("./state-map");
const { StepPlan, adamOptions, requireTensors, sgdOptions } = require("./step");

/** @import { AdamOptions, BaseParamGroup, SGDOptions, Tensor } from "../types" */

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
 * A tied weight is listed more than once, but is stepped once.
 * @param {StepPlan} plan
 * @param {Tensor} param
 */
function needsStep(plan, param) {
  return handleOf("step", param).requiresGrad && param.grad && !plan.params.has(param);
}

class SGD extends BaseOptimizer {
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
    StateMap.reclaim(this.momentumBuffers);
    const plan = new StepPlan("stepSgd");
    for (const group of this.paramGroups) {
      const options = sgdOptions(/** @type {SGDOptions} */ (group), this);
      for (const param of group.params) {
        if (needsStep(plan, param)) plan.addSgd(param, options, this.momentumBuffers);
      }
    }
    plan.run();
  }
}

/** Adam and AdamW differ only in their kernel and their default weight decay. */
class AdamFamily extends BaseOptimizer {
  #kernel;

  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {AdamOptions | undefined} options
   * @param {"stepAdam" | "stepAdamW"} kernel
   * @param {number} defaultWeightDecay
   */
  constructor(params, options, kernel, defaultWeightDecay) {
    super(params);
    this.#kernel = kernel;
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

  /** @param {Tensor} param */
  #nextCount(param) {
    return (this.stepCounts.get(param) ?? 0) + 1;
  }

  step() {
    StateMap.reclaim(this.momentumBuffers);
    StateMap.reclaim(this.velocityBuffers);
    const plan = new StepPlan(this.#kernel);
    for (const group of this.paramGroups) {
      const options = adamOptions(/** @type {AdamOptions} */ (group), this);
      for (const param of group.params) {
        if (needsStep(plan, param)) plan.addAdam(param, options, this, this.#nextCount(param));
      }
    }
    plan.run();
    for (const param of plan.params) this.stepCounts.set(param, this.#nextCount(param));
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

module.exports = { BaseOptimizer, SGD, Adam, AdamW };
