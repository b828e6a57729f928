"use strict";
// Pooling layers. They have no parameters, and their ops check the settings against each input.

const { wholeNumber } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { checkArguments } = require("./arguments");
const { inputTensor, sizesPerAxis } = require("./parameters");

/** @import { Tensor } from "../types" */
/** @import { AdaptiveSize, Pair } from "../types/methods" */

class MaxPool2d {
  /**
   * @overload
   * @param {Pair} kernelSize
   * @param {Pair | null} [stride]
   * @param {Pair} [padding]
   * @param {Pair} [dilation]
   * @param {boolean} [ceilMode]
   */
  /**
   * PyTorch's own order.
   * @overload
   * @param {Pair} kernelSize
   * @param {Pair | null} stride
   * @param {Pair} padding
   * @param {Pair} dilation
   * @param {false} returnIndices
   * @param {boolean} ceilMode
   */
  /**
   * @param {Pair} kernelSize
   * @param {Pair | null} [stride]
   * @param {Pair} padding
   * @param {Pair} dilation
   * @param {(boolean | undefined)[]} flags `ceilMode`, or `returnIndices` and then `ceilMode`.
   */
  constructor(kernelSize, stride, padding = 0, dilation = 1, ...flags) {
    const [returnIndices, ceilMode = false, ...surplus] =
      flags.length > 1 ? flags : [false, ...flags];
    stride ??= kernelSize;
    const windows = { kernelSize, stride, padding, dilation };
    checkArguments("MaxPool2d", { ...windows, returnIndices, ceilMode }, surplus);
    if (returnIndices) throw failure("VALUE", "MaxPool2d", "returnIndices must be false.");
    sizesPerAxis("MaxPool2d", "kernelSize", kernelSize, 2);
    this.kernelSize = kernelSize;
    this.stride = stride;
    this.padding = padding;
    this.dilation = dilation;
    this.ceilMode = ceilMode;
  }

  /** @param {Tensor} input */
  forward(input) {
    const { kernelSize, stride, padding, dilation, ceilMode } = this;
    const images = inputTensor("MaxPool2d", input);
    return images.maxPool2d(kernelSize, stride, padding, dilation, ceilMode);
  }
}

class AvgPool2d {
  /**
   * @param {Pair} kernelSize
   * @param {Pair | null} [stride]
   * @param {Pair} padding
   * @param {number | null} [divisorOverride]
   * @param {unknown[]} surplus
   */
  constructor(
    kernelSize,
    stride,
    padding = 0,
    ceilMode = false,
    countIncludePad = true,
    divisorOverride,
    ...surplus
  ) {
    stride ??= kernelSize;
    const named = { kernelSize, stride, padding, ceilMode, countIncludePad, divisorOverride };
    checkArguments("AvgPool2d", named, surplus);
    sizesPerAxis("AvgPool2d", "kernelSize", kernelSize, 2);
    this.kernelSize = kernelSize;
    this.stride = stride;
    this.padding = padding;
    this.ceilMode = ceilMode;
    this.countIncludePad = countIncludePad;
    this.divisorOverride = divisorOverride;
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

class AdaptiveAvgPool2d {
  /**
   * @param {AdaptiveSize} outputSize
   * @param {unknown[]} surplus
   */
  constructor(outputSize, ...surplus) {
    checkArguments("AdaptiveAvgPool2d", { outputSize }, surplus);
    const sizes = Array.isArray(outputSize) ? outputSize.filter((it) => it !== null) : [outputSize];
    for (const size of sizes) wholeNumber("AdaptiveAvgPool2d", "outputSize", size, 0);
    this.outputSize = outputSize;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("AdaptiveAvgPool2d", input).adaptiveAvgPool2d(this.outputSize);
  }
}

module.exports = { MaxPool2d, AvgPool2d, AdaptiveAvgPool2d };
