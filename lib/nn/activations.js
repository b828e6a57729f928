"use strict";
// Activations as layers. Each calls the Tensor method of its name. `inplace` is PyTorch's way to save
// memory, and changes no result.

const { failure, showShape } = require("../engine/errors");
const { PLACEMENT, settingsFrom } = require("./arguments");
const { Module } = require("./module");
const { filledParameter, inputTensor } = require("./parameters");

/** @import { dtype, Placement, Tensor } from "../types" */
/** @typedef {[options: { inplace?: boolean }] | [inplace?: boolean]} InPlace */
/** @typedef {[options: { alpha?: number, inplace?: boolean }] | [alpha?: number, inplace?: boolean]} Alpha */
/** @typedef {[options: { dim?: number }] | [dim?: number]} Along */

/** One that has no settings. */
class Activation extends Module {
  /** @param {InPlace} args */
  constructor(...args) {
    super();
    settingsFrom(new.target.name, args, { inplace: false });
  }
}

class ReLU extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("ReLU", input).relu();
  }
}

class ReLU6 extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("ReLU6", input).relu6();
  }
}

class SELU extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("SELU", input).selu();
  }
}

class SiLU extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("SiLU", input).silu();
  }
}

class Mish extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Mish", input).mish();
  }
}

class Sigmoid extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Sigmoid", input).sigmoid();
  }
}

class Tanh extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Tanh", input).tanh();
  }
}

class Softsign extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Softsign", input).softsign();
  }
}

class Hardsigmoid extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Hardsigmoid", input).hardsigmoid();
  }
}

class Hardswish extends Activation {
  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Hardswish", input).hardswish();
  }
}

class LeakyReLU extends Module {
  /**
   * @param {[options: { negativeSlope?: number, inplace?: boolean }]
   *   | [negativeSlope?: number, inplace?: boolean]} args
   */
  constructor(...args) {
    super();
    this.negativeSlope = settingsFrom("LeakyReLU", args, {
      negativeSlope: 0.01,
      inplace: false,
    }).negativeSlope;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("LeakyReLU", input).leakyRelu(this.negativeSlope);
  }
}

class ELU extends Module {
  /** @param {Alpha} args */
  constructor(...args) {
    super();
    this.alpha = settingsFrom("ELU", args, { alpha: 1, inplace: false }).alpha;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("ELU", input).elu(this.alpha);
  }
}

class CELU extends Module {
  /** @param {Alpha} args */
  constructor(...args) {
    super();
    this.alpha = settingsFrom("CELU", args, { alpha: 1, inplace: false }).alpha;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("CELU", input).celu(this.alpha);
  }
}

class GELU extends Module {
  /** @param {[options: { approximate?: "none" | "tanh" }] | [approximate?: "none" | "tanh"]} args */
  constructor(...args) {
    super();
    this.approximate = settingsFrom("GELU", args, { approximate: "none" }).approximate;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("GELU", input).gelu(this.approximate);
  }
}

class Softmax extends Module {
  /** @param {Along} args */
  constructor(...args) {
    super();
    this.dim = settingsFrom("Softmax", args, { dim: -1 }).dim;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Softmax", input).softmax(this.dim);
  }
}

class LogSoftmax extends Module {
  /** @param {Along} args */
  constructor(...args) {
    super();
    this.dim = settingsFrom("LogSoftmax", args, { dim: -1 }).dim;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("LogSoftmax", input).logSoftmax(this.dim);
  }
}

class Softplus extends Module {
  /** @param {[options: { beta?: number }] | [beta?: number]} args */
  constructor(...args) {
    super();
    this.beta = settingsFrom("Softplus", args, { beta: 1 }).beta;
  }

  /** @param {Tensor} input */
  forward(input) {
    const [x, { beta }] = [inputTensor("Softplus", input), this];
    return beta === 1 ? x.softplus() : x.mul(beta).softplus().div(beta);
  }
}

class Hardtanh extends Module {
  /**
   * @param {[options: { minVal?: number, maxVal?: number, inplace?: boolean }]
   *   | [minVal?: number, maxVal?: number, inplace?: boolean]} args
   */
  constructor(...args) {
    super();
    const defaults = { minVal: -1, maxVal: 1, inplace: false };
    const { minVal, maxVal } = settingsFrom("Hardtanh", args, defaults);
    if (minVal > maxVal)
      throw failure("VALUE", "Hardtanh", `minVal, ${minVal}, is above maxVal, ${maxVal}.`);
    this.minVal = minVal;
    this.maxVal = maxVal;
  }

  /** @param {Tensor} input */
  forward(input) {
    return inputTensor("Hardtanh", input).hardtanh(this.minVal, this.maxVal);
  }
}

/** A leaky ReLU that learns its slope: one for all channels, or one for each. */
class PReLU extends Module {
  /**
   * @param {[options: { numParameters?: number, init?: number } & Placement]
   *   | [numParameters?: number, init?: number, device?: string, dtype?: dtype]} args
   */
  constructor(...args) {
    super();
    const defaults = { numParameters: 1, init: 0.25, ...PLACEMENT };
    const { numParameters, init, device, dtype } = settingsFrom("PReLU", args, defaults);
    this.weight = filledParameter([numParameters], init, device, dtype);
  }

  /** @param {Tensor} input */
  forward(input) {
    const [{ shape }, count] = [inputTensor("PReLU", input), this.weight.numel];
    if (count !== 1 && count !== shape[1]) {
      const expected = `[batch, ${count}, ...]`;
      throw failure("SHAPE", "PReLU", `expected an input of ${expected}, not ${showShape(shape)}.`);
    }
    const slopes = this.weight.reshape(shape.slice(1).map((_, i) => (i === 0 ? count : 1)));
    return input.gt(0).where(input, input.mul(slopes));
  }
}

module.exports = {
  ReLU,
  ReLU6,
  SELU,
  SiLU,
  Mish,
  Sigmoid,
  Tanh,
  Softsign,
  Hardsigmoid,
  Hardswish,
  LeakyReLU,
  PReLU,
  ELU,
  CELU,
  GELU,
  Softplus,
  Hardtanh,
  Softmax,
  LogSoftmax,
};
