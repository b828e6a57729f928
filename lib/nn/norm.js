"use strict";

const { callWith, optionalOperand } = require("../engine/call");
const { failure, showShape } = require("../engine/errors");
const { inputOf } = require("../engine/handle");
const { native } = require("../engine/native");
const { Tensor } = require("../tensor");
const { PLACEMENT, REQUIRED, settingsFrom } = require("./arguments");
const { Module, declareBuffer } = require("./module");
const { filledParameter, inputTensor } = require("./parameters");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { dtype, Tensor as T } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */
/** @import { NativeOp } from "../types/native" */

/**
 * @param {string} layer
 * @param {T} input
 * @param {number} channels
 */
function withChannels(layer, input, channels) {
  const { shape } = inputTensor(layer, input);
  if (shape[1] === channels) return input;
  throw failure(
    "SHAPE",
    layer,
    `expected an input of [batch, ${channels}, ...], not ${showShape(shape)}.`,
  );
}

/**
 * @param {string} layer
 * @param {number | number[]} shape
 */
function normalizedShapeOf(layer, shape) {
  const sizes = Array.isArray(shape) ? shape : [shape];
  if (sizes.length === 0) throw failure("SHAPE", layer, "normalizedShape must not be empty.");
  return sizes;
}

/** A layer with an optional scale, which starts at one, and shift, which starts at zero. */
class AffineNorm extends Module {
  /**
   * @param {number[]} shape
   * @param {number} eps
   * @param {boolean} scales
   * @param {boolean} shifts
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(shape, eps, scales, shifts, device, dtype) {
    super();
    this.weight = scales ? filledParameter(shape, 1, device, dtype) : undefined;
    this.bias = shifts ? filledParameter(shape, 0, device, dtype) : undefined;
    this.eps = eps;
  }
}

/**
 * A running statistic. A variance soon outgrows float16, and small updates are lost in it.
 * @param {number} size
 * @param {number} value
 * @param {string} [device]
 * @param {dtype} [dtype]
 */
function statistic(size, value, device, dtype) {
  return Tensor.full([size], value, { device, dtype: dtype === "float64" ? dtype : "float32" });
}

/**
 * @param {NativeOp} nativeOp
 * @param {T} input
 * @param {(T | undefined)[]} affine
 * @param {T[]} statistics
 * @param {number[]} settings
 */
function batchNorm(nativeOp, input, [weight, bias], [mean, variance], ...settings) {
  const self = inputOf("BatchNorm", input);
  const operands = [weight, bias, mean, variance].map((it) =>
    optionalOperand("BatchNorm", self, it),
  );
  return callWith("BatchNorm", nativeOp, [self, ...operands], ...settings);
}

/**
 * Normalizes by the batch's own statistics, and blends those into the running ones, if there are any.
 * @param {T} input
 * @param {T[]} statistics
 * @param {(T | undefined)[]} affine
 * @param {number} eps
 * @param {number} momentum
 */
function byBatchStatistics(input, statistics, affine, eps, momentum) {
  // The engine moves these to new storage, so that a failure leaves the layer's as they were.
  const next = statistics.map((it) => it.detach());
  const output = batchNorm(native.batchNorm, input, affine, next, eps, momentum);
  for (const [i, moved] of next.entries()) {
    statistics[i].replace(moved);
    moved.dispose();
  }
  return output;
}

class BatchNorm extends AffineNorm {
  /** @param {ArgumentsOf["BatchNorm"]} args */
  constructor(...args) {
    const defaults = { numFeatures: REQUIRED, eps: 1e-5, momentum: 0.1, affine: true };
    const { numFeatures, eps, momentum, affine, trackRunningStats, device, dtype } = settingsFrom(
      "BatchNorm",
      args,
      { ...defaults, trackRunningStats: true, ...PLACEMENT },
    );
    super([numFeatures], eps, affine, affine, device, dtype);
    this.runningMean = trackRunningStats ? statistic(numFeatures, 0, device, dtype) : undefined;
    this.runningVar = trackRunningStats ? statistic(numFeatures, 1, device, dtype) : undefined;
    this.momentum = momentum;
    /** @type {number} */
    this.numFeatures = numFeatures;
    this.affine = affine;
    this.trackRunningStats = trackRunningStats;
    this.numBatchesTracked = 0;
    for (const name of ["runningMean", "runningVar"])
      declareBuffer(this, name, { persistent: true, isStatistic: true });
  }

  get [PYTORCH_NAMES]() {
    const count = this.runningMean ? { num_batches_tracked: ["numBatchesTracked"] } : {};
    return { running_mean: ["runningMean"], running_var: ["runningVar"], ...count };
  }

  /** @param {T} input */
  forward(input) {
    withChannels("BatchNorm", input, this.numFeatures);
    const { runningMean, runningVar } = this;
    const affine = this.affine ? [this.weight, this.bias] : [];
    const tracks = this.trackRunningStats && runningMean && runningVar;
    const statistics = tracks ? [runningMean, runningVar] : [];
    if (tracks && !this.training)
      return batchNorm(native.frozenBatchNorm, input, affine, statistics, this.eps);
    const output = byBatchStatistics(input, statistics, affine, this.eps, this.momentum);
    if (tracks) this.numBatchesTracked++;
    return output;
  }
}

class InstanceNorm extends AffineNorm {
  /** @param {ArgumentsOf["InstanceNorm"]} args */
  constructor(...args) {
    const defaults = { numFeatures: REQUIRED, eps: 1e-5, affine: true, ...PLACEMENT };
    const { numFeatures, eps, affine, device, dtype } = settingsFrom(
      "InstanceNorm",
      args,
      defaults,
    );
    super([numFeatures], eps, affine, affine, device, dtype);
    /** @type {number} */
    this.numFeatures = numFeatures;
  }

  /** @param {T} input */
  forward(input) {
    return withChannels("InstanceNorm", input, this.numFeatures).instanceNorm(
      this.weight,
      this.bias,
      this.eps,
    );
  }
}

class GroupNorm extends AffineNorm {
  /** @param {ArgumentsOf["GroupNorm"]} args */
  constructor(...args) {
    const defaults = { numGroups: REQUIRED, numChannels: REQUIRED, eps: 1e-5, affine: true };
    const { numGroups, numChannels, eps, affine, device, dtype } = settingsFrom("GroupNorm", args, {
      ...defaults,
      ...PLACEMENT,
    });
    if (numChannels % numGroups !== 0) {
      throw failure(
        "SHAPE",
        "GroupNorm",
        `${numChannels} channels cannot be split into ${numGroups} equal groups.`,
      );
    }
    super([numChannels], eps, affine, affine, device, dtype);
    /** @type {number} */
    this.numGroups = numGroups;
    /** @type {number} */
    this.numChannels = numChannels;
  }

  /** @param {T} input */
  forward(input) {
    return withChannels("GroupNorm", input, this.numChannels).groupNorm(
      this.numGroups,
      this.weight,
      this.bias,
      this.eps,
    );
  }
}

const OVER_SHAPE = { normalizedShape: REQUIRED, eps: 1e-5, elementwiseAffine: true };

class LayerNorm extends AffineNorm {
  /** @param {ArgumentsOf["LayerNorm"]} args */
  constructor(...args) {
    const defaults = { ...OVER_SHAPE, bias: true, ...PLACEMENT };
    const { normalizedShape, eps, elementwiseAffine, bias, device, dtype } = settingsFrom(
      "LayerNorm",
      args,
      defaults,
    );
    const shape = normalizedShapeOf("LayerNorm", normalizedShape);
    super(shape, eps, elementwiseAffine, elementwiseAffine && bias, device, dtype);
    this.normalizedShape = shape;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("LayerNorm", input).layerNorm(
      this.normalizedShape,
      this.weight,
      this.bias,
      this.eps,
    );
  }
}

class RMSNorm extends Module {
  /** @param {ArgumentsOf["RMSNorm"]} args */
  constructor(...args) {
    super();
    const defaults = { ...OVER_SHAPE, ...PLACEMENT };
    const { normalizedShape, eps, elementwiseAffine, device, dtype } = settingsFrom(
      "RMSNorm",
      args,
      defaults,
    );
    const shape = normalizedShapeOf("RMSNorm", normalizedShape);
    this.weight = elementwiseAffine ? filledParameter(shape, 1, device, dtype) : undefined;
    this.eps = eps;
    this.normalizedShape = shape;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("RMSNorm", input).rmsNorm(this.normalizedShape, this.weight, this.eps);
  }
}

module.exports = { BatchNorm, InstanceNorm, GroupNorm, LayerNorm, RMSNorm };
