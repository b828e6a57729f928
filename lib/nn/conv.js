"use strict";

const { failure } = require("../engine/errors");
const { PLACEMENT, REQUIRED, settingsFrom } = require("./arguments");
const { Module } = require("./module");
const { inputTensor, sizesPerAxis, uniformParameters } = require("./parameters");

/** @import { Tensor as T } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */
/** @import { NamedPadding, Pair, Single } from "../types/methods" */

const SHARED = {
  inChannels: REQUIRED,
  outChannels: REQUIRED,
  kernelSize: REQUIRED,
  stride: 1,
  padding: 0,
};
const DEFAULTS = { ...SHARED, dilation: 1, groups: 1, bias: true, ...PLACEMENT };
const TRANSPOSED_DEFAULTS = {
  ...SHARED,
  outputPadding: 0,
  groups: 1,
  bias: true,
  dilation: 1,
  ...PLACEMENT,
};

/**
 * @param {string} layer
 * @param {typeof DEFAULTS} settings
 * @param {number} axes
 * @returns {{ weight: T, bias: T | undefined }}
 */
function convParameters(layer, settings, axes, isTransposed = false) {
  const { inChannels, outChannels, kernelSize, groups, bias, device, dtype } = settings;
  if (inChannels % groups !== 0 || outChannels % groups !== 0) {
    const channels = `${inChannels} and ${outChannels} channels`;
    throw failure("SHAPE", layer, `${channels} cannot both be split into ${groups} groups.`);
  }
  const kernel = sizesPerAxis(layer, "kernelSize", kernelSize, axes);
  const [first, second] = isTransposed ? [inChannels, outChannels] : [outChannels, inChannels];
  // PyTorch takes the fan-in from the weight's second dimension, even where that is the output's.
  const fanIn = kernel.reduce((product, size) => product * size, second / groups);
  const parameter = uniformParameters(fanIn, device, dtype);
  const weight = parameter(first, second / groups, ...kernel);
  return { weight, bias: bias ? parameter(outChannels) : undefined };
}

class Conv1d extends Module {
  /** @param {ArgumentsOf["Conv1d"]} args */
  constructor(...args) {
    super();
    const settings = settingsFrom("Conv1d", args, DEFAULTS);
    const { weight, bias } = convParameters("Conv1d", settings, 1);
    this.weight = weight;
    this.bias = bias;
    /** @type {Single} */
    this.stride = settings.stride;
    /** @type {Single | NamedPadding} */
    this.padding = settings.padding;
    /** @type {Single} */
    this.dilation = settings.dilation;
    this.groups = settings.groups;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, dilation, groups } = this;
    return inputTensor("Conv1d", input).conv1d(weight, bias, stride, padding, dilation, groups);
  }
}

class Conv2d extends Module {
  /** @param {ArgumentsOf["Conv2d"]} args */
  constructor(...args) {
    super();
    const settings = settingsFrom("Conv2d", args, DEFAULTS);
    const { weight, bias } = convParameters("Conv2d", settings, 2);
    this.weight = weight;
    this.bias = bias;
    /** @type {Pair} */
    this.stride = settings.stride;
    /** @type {Pair | NamedPadding} */
    this.padding = settings.padding;
    /** @type {Pair} */
    this.dilation = settings.dilation;
    this.groups = settings.groups;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, dilation, groups } = this;
    return inputTensor("Conv2d", input).conv2d(weight, bias, stride, padding, dilation, groups);
  }
}

class ConvTranspose2d extends Module {
  /** @param {ArgumentsOf["ConvTranspose2d"]} args */
  constructor(...args) {
    super();
    const settings = settingsFrom("ConvTranspose2d", args, TRANSPOSED_DEFAULTS);
    const { weight, bias } = convParameters("ConvTranspose2d", settings, 2, true);
    this.weight = weight;
    this.bias = bias;
    /** @type {Pair} */
    this.stride = settings.stride;
    /** @type {Pair} */
    this.padding = settings.padding;
    /** @type {Pair} */
    this.outputPadding = settings.outputPadding;
    this.groups = settings.groups;
    /** @type {Pair} */
    this.dilation = settings.dilation;
  }

  /** @param {T} input */
  forward(input) {
    const { weight, bias, stride, padding, outputPadding, groups, dilation } = this;
    const images = inputTensor("ConvTranspose2d", input);
    return images.convTranspose2d(weight, bias, stride, padding, outputPadding, groups, dilation);
  }
}

module.exports = { Conv1d, Conv2d, ConvTranspose2d };
