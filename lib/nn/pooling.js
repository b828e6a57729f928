"use strict";
// Layers that resize. They have no parameters, and their ops check the settings against each input.

const { wholeNumber } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { REQUIRED, settingsFrom } = require("./arguments");
const { Module } = require("./module");
const { inputTensor, sizesPerAxis } = require("./parameters");

/** @import { Tensor } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */
/** @import { AdaptiveSize, InterpolateOptions, Pair } from "../types/methods" */

/** @type {{ kernelSize: Pair, stride: Pair | null, padding: Pair }} */
const WINDOWS = { kernelSize: REQUIRED, stride: null, padding: 0 };

class MaxPool2d extends Module {
  /** @param {ArgumentsOf["MaxPool2d"]} args */
  constructor(...args) {
    super();
    // PyTorch's own order has one more flag before `ceilMode`.
    const flags =
      typeof args.at(5) === "object" || args.length < 6
        ? { ceilMode: false, returnIndices: false }
        : { returnIndices: false, ceilMode: false };
    const settings = settingsFrom("MaxPool2d", args, { ...WINDOWS, dilation: 1, ...flags });
    if (settings.returnIndices) throw failure("VALUE", "MaxPool2d", "returnIndices must be false.");
    sizesPerAxis("MaxPool2d", "kernelSize", settings.kernelSize, 2);
    this.kernelSize = settings.kernelSize;
    this.stride = settings.stride ?? settings.kernelSize;
    this.padding = settings.padding;
    /** @type {Pair} */
    this.dilation = settings.dilation;
    this.ceilMode = settings.ceilMode;
  }

  /** @param {Tensor} input */
  forward(input) {
    const { kernelSize, stride, padding, dilation, ceilMode } = this;
    const images = inputTensor("MaxPool2d", input);
    return images.maxPool2d(kernelSize, stride, padding, dilation, ceilMode);
  }
}

class AvgPool2d extends Module {
  /** @param {ArgumentsOf["AvgPool2d"]} args */
  constructor(...args) {
    super();
    const counting = { ceilMode: false, countIncludePad: true, divisorOverride: REQUIRED };
    const settings = settingsFrom("AvgPool2d", args, { ...WINDOWS, ...counting });
    sizesPerAxis("AvgPool2d", "kernelSize", settings.kernelSize, 2);
    this.kernelSize = settings.kernelSize;
    this.stride = settings.stride ?? settings.kernelSize;
    this.padding = settings.padding;
    this.ceilMode = settings.ceilMode;
    this.countIncludePad = settings.countIncludePad;
    /** @type {number | null | undefined} */
    this.divisorOverride = settings.divisorOverride;
  }

  /** @param {Tensor} input */
  forward(input) {
    const { kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride } = this;
    const images = inputTensor("AvgPool2d", input);
    return images.avgPool2d(
      kernelSize,
      stride,
      padding,
      ceilMode,
      countIncludePad,
      divisorOverride,
    );
  }
}

class AdaptiveAvgPool2d extends Module {
  /** @param {[outputSize: AdaptiveSize]} args */
  constructor(...args) {
    super();
    const { outputSize } = settingsFrom("AdaptiveAvgPool2d", args, { outputSize: REQUIRED });
    const sizes = Array.isArray(outputSize) ? outputSize.filter((it) => it !== null) : [outputSize];
    for (const size of sizes) wholeNumber("AdaptiveAvgPool2d", "outputSize", size, 0);
    /** @type {AdaptiveSize} */
    this.outputSize = outputSize;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("AdaptiveAvgPool2d", input).adaptiveAvgPool2d(this.outputSize);
  }
}

class Upsample extends Module {
  /** @param {ArgumentsOf["Upsample"]} args */
  constructor(...args) {
    super();
    /** @type {Required<InterpolateOptions>} */
    const defaults = { size: null, scaleFactor: null, mode: "nearest", alignCorners: null };
    const { size, scaleFactor, mode, alignCorners } = settingsFrom("Upsample", args, defaults);
    if ((size == null) === (scaleFactor == null))
      throw failure("TYPE", "Upsample", "give either size or scaleFactor.");
    this.size = size;
    this.scaleFactor = scaleFactor;
    this.mode = mode;
    this.alignCorners = alignCorners;
  }

  /** @param {Tensor} input */
  forward(input) {
    const { size, scaleFactor, mode, alignCorners } = this;
    return inputTensor("Upsample", input).interpolate({ size, scaleFactor, mode, alignCorners });
  }
}

module.exports = { MaxPool2d, AvgPool2d, AdaptiveAvgPool2d, Upsample };
