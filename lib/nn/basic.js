"use strict";

const { numberInRange, wholeNumber } = require("../checks");
const { Tensor } = require("../tensor");
const { MAX_RANK } = require("../tensor/handle");
const { inputTensor, requireSizes, uniformParameters } = require("./parameters");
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

class Dropout {
  constructor(p = 0.5) {
    this.p = numberInRange("Dropout", "p", p, 0, 1);
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Dropout", input).dropout(this.p);
  }
}

class Flatten {
  constructor(startDim = 1, endDim = -1) {
    this.startDim = wholeNumber("Flatten", "startDim", startDim, -MAX_RANK);
    this.endDim = wholeNumber("Flatten", "endDim", endDim, -MAX_RANK);
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Flatten", input).flatten(this.startDim, this.endDim);
  }
}

class Sequential {
  /** @param {Callable[]} callables */
  constructor(callables) {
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
