"use strict";

const { requireCallables } = require("../engine/callables");
const { Tensor } = require("../tensor");
const { checkArguments } = require("./arguments");
const { inputTensor, uniformParameters } = require("./parameters");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { Callable, dtype, Tensor as T } from "../types" */

class Linear {
  /**
   * @param {number} inFeatures
   * @param {number} outFeatures
   * @param {string} [device]
   * @param {dtype} [dtype]
   */
  constructor(inFeatures, outFeatures, bias = true, device, dtype) {
    checkArguments("Linear", { inFeatures, outFeatures, bias, device, dtype });
    const parameter = uniformParameters(inFeatures, device, dtype);
    this.weight = parameter(outFeatures, inFeatures);
    this.bias = bias ? parameter(outFeatures) : undefined;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Linear", input).linear(this.weight, this.bias);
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
    checkArguments("Embedding", { numEmbeddings, embeddingDim, device, dtype });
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

/** Does nothing unless `Tensor.training` is set. */
class Dropout {
  /**
   * @param {boolean} inplace PyTorch's way to save memory, which changes no result.
   * @param {unknown[]} surplus
   */
  constructor(p = 0.5, inplace = false, ...surplus) {
    checkArguments("Dropout", { p, inplace }, surplus);
    this.p = p;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Dropout", input).dropout(this.p);
  }
}

class Flatten {
  /** @param {unknown[]} surplus */
  constructor(startDim = 1, endDim = -1, ...surplus) {
    checkArguments("Flatten", { startDim, endDim }, surplus);
    this.startDim = startDim;
    this.endDim = endDim;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Flatten", input).flatten(this.startDim, this.endDim);
  }
}

class Sequential {
  /**
   * @param {Callable[]} callables
   * @param {unknown[]} surplus
   */
  constructor(callables, ...surplus) {
    // A subclass may assign its layers after super().
    if (callables !== undefined) requireCallables("Sequential", callables);
    checkArguments("Sequential", { callables }, surplus);
    this.callables = callables;
  }

  get [PYTORCH_NAMES]() {
    return Object.fromEntries(Object.entries(this.callables ?? []).map(([i, it]) => [i, [it]]));
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Sequential", input).sequential(this.callables);
  }
}

module.exports = { Linear, Embedding, Dropout, Flatten, Sequential };
