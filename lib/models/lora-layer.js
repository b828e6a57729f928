"use strict";
// A frozen layer with a low-rank update beside it: base(x) + scale × B(A(x)).

const { nn, noGrad, tidy } = require("..");
const { computeDtype } = require("../engine/dtype");
const { MODE } = require("../runtime/mode");
const { TransposedLinear } = require("./layers");

/** @import { Conv2d, Linear, Tensor as T } from "../types" */
/** @typedef {Linear | Conv2d | TransposedLinear} Adaptable */

/**
 * @param {unknown} layer
 * @returns {layer is Adaptable}
 */
function isAdaptable(layer) {
  if (layer instanceof nn.Conv2d) return layer.groups === 1;
  return layer instanceof nn.Linear || layer instanceof TransposedLinear;
}

/**
 * A and B, in float32 even beside a 16-bit layer, where small updates would be lost.
 * @param {Adaptable} base
 * @param {number} rank
 */
function factorsFor(base, rank) {
  const { shape, device, dtype } = base.weight;
  const [outputs, inputs, ...kernel] =
    base instanceof TransposedLinear ? shape.toReversed() : shape;
  const options = { bias: false, device, dtype: computeDtype(dtype) };
  if (!(base instanceof nn.Conv2d))
    return [new nn.Linear(inputs, rank, options), new nn.Linear(rank, outputs, options)];
  const { stride, padding, dilation } = base;
  const window = { stride, padding, dilation, ...options };
  return [
    new nn.Conv2d(inputs, rank, [kernel[0], kernel[1]], window),
    new nn.Conv2d(rank, outputs, 1, options),
  ];
}

/** Its members have PEFT's names. */
class Adapted extends nn.Module {
  /**
   * @param {Adaptable} base
   * @param {{ rank: number, scale: number, dropout: number }} settings
   */
  constructor(base, { rank, scale, dropout }) {
    super();
    this.base_layer = base;
    const [a, b] = factorsFor(base, rank);
    this.lora_A = a;
    this.lora_B = b;
    nn.init.zeros(this.lora_B.weight);
    this.scale = scale;
    this.dropout = dropout;
    if (Reflect.get(base, MODE) !== undefined) this.train(base.training);
  }

  /** The frozen weight, for code that looks at its shape or its device. */
  get weight() {
    return this.base_layer.weight;
  }

  /** @param {T} x */
  forward(x) {
    const output = this.base_layer.forward(x);
    // Scaling is cheapest between the factors, where there are only `rank` features.
    const low = this.lora_A.forward(x.dropout(this.dropout)).mul(this.scale);
    return output.add(this.lora_B.forward(low).cast(output.dtype));
  }

  /** Adds the update to the frozen weight. */
  fold() {
    const { weight } = this;
    const sum = () => {
      const [a, b] = [this.lora_A, this.lora_B].map((it) => it.weight.flatten(1));
      const update = b.mul(this.scale).matmul(a);
      const laidOut = this.base_layer instanceof TransposedLinear ? update.t() : update;
      return weight.add(laidOut.reshape(weight.shape)).cast(weight.dtype).contiguous();
    };
    tidy(() => void weight.replace(noGrad(sum)));
  }
}

module.exports = { Adapted, isAdaptable };
