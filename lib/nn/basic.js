"use strict";

const { failure, wholeNumber } = require("../errors");
const { Tensor } = require("../tensor");
const { inputTensor, requireSizes, uniformParameters } = require("./parameters");

/** @import { Callable, dtype, Tensor as T } from "../types" */

class Linear {
  /**
   * @param {number} inFeatures
   * @param {number} outFeatures
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(inFeatures, outFeatures, bias = true, device, dtype) {
    requireSizes("Linear", { inFeatures, outFeatures });
    const parameter = uniformParameters(inFeatures, device, dtype);
    this.weight = parameter(outFeatures, inFeatures);
    this.bias = bias ? parameter(outFeatures) : undefined;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Linear", input).linear(this.weight, this.bias);
  }
}

class Conv2d {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   * @param {number} kernelSize
   * @param {number | [number, number]} stride
   * @param {number | [number, number]} padding
   * @param {number | [number, number]} dilation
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
    requireSizes("Conv2d", { inChannels, outChannels, kernelSize });
    if (
      inChannels % wholeNumber("Conv2d", "groups", groups, 1) !== 0 ||
      outChannels % groups !== 0
    ) {
      throw failure(
        "SHAPE",
        "Conv2d",
        `${inChannels} and ${outChannels} channels cannot both be split into ${groups} groups.`,
      );
    }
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

class Embedding {
  /**
   * @param {number} numEmbeddings
   * @param {number} embeddingDim
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(numEmbeddings, embeddingDim, device, dtype) {
    requireSizes("Embedding", { numEmbeddings, embeddingDim });
    this.weight = Tensor.randn([numEmbeddings, embeddingDim], {
      requiresGrad: true,
      device,
      dtype,
    });
  }

  /** @param {T} input */
  forward(input) {
    return this.weight.index(input);
  }
}

class Sequential {
  /** @param {Callable[]} callables */
  constructor(callables) {
    this.callables = callables;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Sequential", input).sequential(this.callables);
  }
}

module.exports = { Linear, Conv2d, Embedding, Sequential };
