"use strict";

const { watchGradient } = require("../autograd/accumulation");
const { flag, requireArray } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { EMA } = require("./ema");
const { declareHooked, hooksOf } = require("./hooks");
const { loadOptimizerState, optimizerLayout, optimizerState } = require("./optimizer-state");
const {
  adagradRates,
  adamRates,
  requireGroups,
  requireNoNearMiss,
  requireNonNegative,
  requireTensors,
  requireValues,
  rmspropRates,
  sgdRates,
} = require("./options");
const { markOriginal, original } = require("./original");
const { LAYOUT } = require("./state-dict");
const { StateMap } = require("./state-map");
const { UPDATE, planOf, runStep } = require("./step");

/** @import { AdagradOptions, AdamOptions, HasStateDict, RMSpropOptions, SGDOptions, SavedState, Tensor } from "../types" */
/** @import { AdagradParamGroup, AdamParamGroup, BaseParamGroup, RMSpropParamGroup, SGDParamGroup } from "../types" */

const SGD_LAYOUT = optimizerLayout({
  kind: "SGD",
  kernel: "stepSgd",
  options: ["lr", "momentum", "dampening", "weightDecay", "nesterov"],
  buffers: ["momentumBuffers", "masterWeights"],
});
const ADAM_LAYOUT = optimizerLayout({
  kind: "Adam",
  kernel: "stepAdam",
  options: ["lr", "betas", "eps", "weightDecay"],
  buffers: ["momentumBuffers", "velocityBuffers", "masterWeights"],
  counts: ["stepCounts"],
});
const ADAMW_LAYOUT = optimizerLayout({ ...ADAM_LAYOUT, kind: "AdamW", kernel: "stepAdamW" });
const RMSPROP_LAYOUT = optimizerLayout({
  kind: "RMSprop",
  kernel: "stepRmsprop",
  options: ["lr", "alpha", "eps", "weightDecay", "momentum", "centered"],
  buffers: ["squareAverages", "gradAverages", "momentumBuffers", "masterWeights"],
});
const ADAGRAD_LAYOUT = optimizerLayout({
  kind: "Adagrad",
  kernel: "stepAdagrad",
  options: ["lr", "lrDecay", "weightDecay", "initialAccumulatorValue", "eps"],
  buffers: ["squareSums", "masterWeights"],
  counts: ["stepCounts"],
});

/** @abstract */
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
    if (this.paramGroups.every((group) => group.params.length === 0))
      throw failure("VALUE", op, "params is empty, so there is nothing to train.");
  }

  /** @param {boolean} del Whether to remove the gradients rather than set them to zero. */
  zeroGrad(del = true) {
    flag("zeroGrad", "del", del);
    for (const { params } of original(this).paramGroups) {
      for (const param of params) {
        const handle = handleOf("zeroGrad", param);
        param.grad = del ? undefined : handle.flavor.Tensor.zerosLike(param);
        watchGradient(handle);
      }
    }
    hooksOf(this)?.afterZeroGrad?.();
  }
}

/**
 * A script's own subclass of BaseOptimizer does not get these methods, which would miss its state.
 * @implements {HasStateDict}
 */
class BuiltInOptimizer extends BaseOptimizer {
  /**
   * @param {Tensor[] | BaseParamGroup[]} params
   * @param {object | undefined} options
   * @param {(op: string, options: unknown, names: string[]) => void} requireNames
   */
  constructor(params, options, requireNames) {
    super(params);
    const { kind, options: names, settings } = this[LAYOUT];
    requireNames(kind, options, names);
    requireValues(kind, options ?? {}, names);
    requireGroups(kind, this.paramGroups, settings);
    /**
     * The float32 values of each float16 or bfloat16 parameter, in which small updates add up. It is
     * there once such a parameter has been stepped.
     * @type {Map<Tensor, Tensor> | undefined}
     */
    this.masterWeights;
    markOriginal(this);
  }

  /** Each subclass has its own. */
  get [LAYOUT]() {
    return SGD_LAYOUT;
  }

  step() {
    runStep(this);
  }

  /** @returns {SavedState} */
  stateDict() {
    return optimizerState(this);
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    loadOptimizerState(this, state);
  }
}

declareHooked(BaseOptimizer.prototype.zeroGrad, BuiltInOptimizer.prototype.step);

/**
 * @param {BuiltInOptimizer} self Not a Proxy.
 * @param {Map<Tensor, Tensor>[]} states
 */
function beginStep(self, ...states) {
  const { kernel, settings } = self[LAYOUT];
  requireGroups("step", self.paramGroups, settings);
  return planOf(self, kernel).begin(self, ...states);
}

/**
 * The number, from 1, of a parameter's next step.
 * @param {Map<Tensor, number>} counts
 * @param {Tensor} param
 */
function nextCount(counts, param) {
  return (counts.get(param) ?? 0) + 1;
}

class SGD extends BuiltInOptimizer {
  /**
   * @param {Tensor[] | SGDParamGroup[]} params
   * @param {SGDOptions} [options]
   */
  constructor(params, options) {
    super(params, options, requireNoNearMiss);
    /** @type {SGDParamGroup[]} */
    this.paramGroups;
    this.lr = options?.lr ?? 0.001;
    this.momentum = options?.momentum ?? 0;
    this.dampening = options?.dampening ?? 0;
    this.weightDecay = options?.weightDecay ?? 0;
    this.nesterov = options?.nesterov ?? false;
    /** @type {Map<Tensor, Tensor>} */
    this.momentumBuffers = new StateMap();
  }

  get [LAYOUT]() {
    return SGD_LAYOUT;
  }

  [UPDATE]() {
    const self = original(this);
    const plan = beginStep(self, self.momentumBuffers);
    for (const group of self.paramGroups) {
      const rates = sgdRates(group, this);
      for (const param of group.params) {
        if (plan.claims(param)) plan.addSgd(param, rates, self.momentumBuffers);
      }
    }
    plan.run();
  }
}

/** Adam and AdamW differ only in their kernel and their default weight decay. */
class AdamFamily extends BuiltInOptimizer {
  /**
   * @param {Tensor[] | AdamParamGroup[]} params
   * @param {AdamOptions | undefined} options
   * @param {number} defaultWeightDecay
   */
  constructor(params, options, defaultWeightDecay) {
    super(params, options, requireNoNearMiss);
    /** @type {AdamParamGroup[]} */
    this.paramGroups;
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

  [UPDATE]() {
    const self = original(this);
    const { momentumBuffers, velocityBuffers, stepCounts } = self;
    const plan = beginStep(self, momentumBuffers, velocityBuffers);
    for (const group of self.paramGroups) {
      const rates = adamRates(group, this);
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
   * @param {Tensor[] | AdamParamGroup[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    super(params, options, 0);
  }

  get [LAYOUT]() {
    return ADAM_LAYOUT;
  }
}

class AdamW extends AdamFamily {
  /**
   * @param {Tensor[] | AdamParamGroup[]} params
   * @param {AdamOptions} [options]
   */
  constructor(params, options) {
    super(params, options, 0.01);
  }

  get [LAYOUT]() {
    return ADAMW_LAYOUT;
  }
}

class RMSprop extends BuiltInOptimizer {
  /**
   * @param {Tensor[] | RMSpropParamGroup[]} params
   * @param {RMSpropOptions} [options]
   */
  constructor(params, options = {}) {
    super(params, options, requireOptions);
    /** @type {RMSpropParamGroup[]} */
    this.paramGroups;
    this.lr = options.lr ?? 0.01;
    /** How much of the running averages each step keeps. */
    this.alpha = options.alpha ?? 0.99;
    this.eps = options.eps ?? 1e-8;
    this.weightDecay = options.weightDecay ?? 0;
    this.momentum = options.momentum ?? 0;
    /** Divides by the gradient's standard deviation rather than its root mean square. */
    this.centered = options.centered ?? false;
    requireNonNegative("RMSprop", this, ["lr", "alpha", "eps", "weightDecay", "momentum"]);
    /** @type {Map<Tensor, Tensor>} */
    this.squareAverages = new StateMap();
    /**
     * Used only if `centered`.
     * @type {Map<Tensor, Tensor>}
     */
    this.gradAverages = new StateMap();
    /**
     * Used only with `momentum`.
     * @type {Map<Tensor, Tensor>}
     */
    this.momentumBuffers = new StateMap();
  }

  get [LAYOUT]() {
    return RMSPROP_LAYOUT;
  }

  [UPDATE]() {
    const self = original(this);
    const { momentumBuffers, squareAverages, gradAverages } = self;
    const plan = beginStep(self, momentumBuffers, squareAverages, gradAverages);
    for (const group of self.paramGroups) {
      const rates = rmspropRates(group, this);
      const momentum = rates.beta1 > 0 ? momentumBuffers : null;
      const mean = flag("step", "centered", group.centered ?? this.centered) ? gradAverages : null;
      for (const param of group.params) {
        if (plan.claims(param)) plan.add(param, rates, 1, momentum, squareAverages, mean);
      }
    }
    plan.run();
  }
}

class Adagrad extends BuiltInOptimizer {
  /**
   * @param {Tensor[] | AdagradParamGroup[]} params
   * @param {AdagradOptions} [options]
   */
  constructor(params, options = {}) {
    super(params, options, requireOptions);
    /** @type {AdagradParamGroup[]} */
    this.paramGroups;
    this.lr = options.lr ?? 0.01;
    this.lrDecay = options.lrDecay ?? 0;
    this.weightDecay = options.weightDecay ?? 0;
    this.initialAccumulatorValue = options.initialAccumulatorValue ?? 0;
    this.eps = options.eps ?? 1e-10;
    requireNonNegative("Adagrad", this, ADAGRAD_LAYOUT.options);
    /** @type {Map<Tensor, Tensor>} */
    this.squareSums = new StateMap();
    /** @type {Map<Tensor, number>} */
    this.stepCounts = new Map();
  }

  get [LAYOUT]() {
    return ADAGRAD_LAYOUT;
  }

  [UPDATE]() {
    const self = original(this);
    const { squareSums, stepCounts } = self;
    const plan = beginStep(self, squareSums);
    for (const group of self.paramGroups) {
      const rates = adagradRates(group, this);
      for (const param of group.params) {
        if (plan.claims(param))
          plan.add(param, rates, nextCount(stepCounts, param), null, squareSums);
      }
    }
    plan.run(stepCounts);
  }
}

module.exports = { BaseOptimizer, SGD, Adam, AdamW, RMSprop, Adagrad, EMA };
