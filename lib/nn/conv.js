"use strict";

const { wholeNumber } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { checkArguments } = require("./arguments");
const { inputTensor, sizesPerAxis, uniformParameters } = require("./parameters");

/** @import { dtype, Tensor as T } from "../types" */
/** @import { Pair, Single } from "../types/methods" */

/**
 * @param {string} layer
 * @param {number} inChannels
 * @param {number} outChannels
 * @param {number} groups
 */
function requireGroups(layer, inChannels, outChannels, groups) {
  if (inChannels % groups === 0 && outChannels % groups === 0) return;
  throw failure(
    "SHAPE",
    layer,
    `${inChannels} and ${outChannels} channels cannot both be split into ${groups} groups.`,
  );
}

class Conv1d {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   * @param {Single} kernelSize
   * @param {Single} stride
   * @param {Single} padding
   * @param {Single} dilation
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(
    inChannels,
    outChannels,
    kernelSize,
    stride = 1,
    padding = 0,
    dilation = 1,
    groups = 1,
    bias = true,
    device,
    dtype,
  ) {
    // prettier-ignore
    checkArguments("Conv1d", {
      inChannels, outChannels, kernelSize, stride, padding, dilation, groups, bias, device, dtype,
    });
    requireGroups("Conv1d", inChannels, outChannels, groups);
    const [length] = sizesPerAxis("Conv1d", "kernelSize", kernelSize, 1);
    const parameter = uniformParameters((inChannels / groups) * length, device, dtype);
    this.weight = parameter(outChannels, inChannels / groups, length);
    this.bias = bias ? parameter(outChannels) : undefined;
    this.stride = stride;
    this.padding = padding;
    this.dilation = dilation;
    this.groups = groups;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, dilation, groups } = this;
    return inputTensor("Conv1d", input).conv1d(weight, bias, stride, padding, dilation, groups);
  }
}

class Conv2d {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   * @param {number} kernelSize
   * @param {Pair} stride
   * @param {Pair} padding
   * @param {Pair} dilation
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(
    inChannels,
    outChannels,
    kernelSize,
    stride = 1,
    padding = 0,
    dilation = 1,
    groups = 1,
    bias = true,
    device,
    dtype,
  ) {
    // prettier-ignore
    checkArguments("Conv2d", {
      inChannels, outChannels, kernelSize, stride, padding, dilation, groups, bias, device, dtype,
    });
    wholeNumber("Conv2d", "kernelSize", kernelSize, 0);
    requireGroups("Conv2d", inChannels, outChannels, groups);
    const parameter = uniformParameters((inChannels / groups) * kernelSize ** 2, device, dtype);
    this.weight = parameter(outChannels, inChannels / groups, kernelSize, kernelSize);
    this.bias = bias ? parameter(outChannels) : undefined;
    this.stride = stride;
    this.padding = padding;
    this.dilation = dilation;
    this.groups = groups;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, dilation, groups } = this;
    return inputTensor("Conv2d", input).conv2d(weight, bias, stride, padding, dilation, groups);
  }
}

class ConvTranspose2d {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   * @param {Pair} kernelSize
   * @param {Pair} stride
   * @param {Pair} padding
   * @param {Pair} outputPadding
   * @param {Pair} dilation
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(
    inChannels,
    outChannels,
    kernelSize,
    stride = 1,
    padding = 0,
    outputPadding = 0,
    groups = 1,
    bias = true,
    dilation = 1,
    device,
    dtype,
  ) {
    // prettier-ignore
    checkArguments("ConvTranspose2d", {
      inChannels, outChannels, kernelSize, stride, padding, outputPadding, groups, bias, dilation,
      device, dtype,
    });
    requireGroups("ConvTranspose2d", inChannels, outChannels, groups);
    const [height, width] = sizesPerAxis("ConvTranspose2d", "kernelSize", kernelSize, 2);
    // PyTorch takes the fan-in from the weight's second dimension, even here.
    const parameter = uniformParameters((outChannels / groups) * height * width, device, dtype);
    this.weight = parameter(inChannels, outChannels / groups, height, width);
    this.bias = bias ? parameter(outChannels) : undefined;
    this.stride = stride;
    this.padding = padding;
    this.outputPadding = outputPadding;
    this.groups = groups;
    this.dilation = dilation;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, outputPadding, groups, dilation } = this;
    const images = inputTensor("ConvTranspose2d", input);
    return images.convTranspose2d(weight, bias, stride, padding, outputPadding, groups, dilation);
  }
}

module.exports = { Conv1d, Conv2d, ConvTranspose2d };
