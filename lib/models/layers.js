"use strict";
// The layers that the families are made of. Their large weights start as placeholders, which have a
// shape but no memory, so that loading never holds a model twice.

const { Tensor, nn } = require("..");

/** @import { Tensor as T } from "../types" */

/** @type {Record<string, (x: T) => T>} Under the names that a config gives them. */
const ACTIVATIONS = {
  gelu: (x) => x.gelu("none"),
  gelu_new: (x) => x.gelu("tanh"),
  gelu_fast: (x) => x.gelu("tanh"),
  gelu_pytorch_tanh: (x) => x.gelu("tanh"),
  relu: (x) => x.relu(),
  silu: (x) => x.silu(),
  swish: (x) => x.silu(),
};

/** @param {number[]} shape */
function placeholder(...shape) {
  return Tensor.zeros(shape.map(() => 1))
    .expand(shape)
    .withGrad(true);
}

/**
 * @param {number} inFeatures
 * @param {number} outFeatures
 */
function linear(inFeatures, outFeatures, bias = true) {
  return Object.assign(new nn.Linear(0, 0, false), {
    weight: placeholder(outFeatures, inFeatures),
    bias: bias ? placeholder(outFeatures) : undefined,
  });
}

/**
 * A square convolution with no bias, padded by half of its size.
 * @param {number} inChannels
 * @param {number} outChannels
 * @param {number} size
 * @param {number} stride
 */
function convolution(inChannels, outChannels, size, stride) {
  const layer = new nn.Conv2d(0, 0, size, { stride, padding: size >> 1, bias: false });
  return Object.assign(layer, { weight: placeholder(outChannels, inChannels, size, size) });
}

/** A linear layer whose weight is [in, out], which transformers calls Conv1D. */
class TransposedLinear extends nn.Module {
  /**
   * @param {number} inFeatures
   * @param {number} outFeatures
   */
  constructor(inFeatures, outFeatures) {
    super();
    this.weight = placeholder(inFeatures, outFeatures);
    this.bias = placeholder(outFeatures);
  }

  /** @param {T} x */
  forward(x) {
    return x.linear(this.weight.t(), this.bias);
  }
}

/** Unlike nn.Embedding it refuses a negative id, such as the -100 of a label. */
class Lookup extends nn.Module {
  /**
   * @param {number} count
   * @param {number} width
   * @param {number} [paddingIdx] This row gets no gradient.
   */
  constructor(count, width, paddingIdx) {
    super();
    this.weight = placeholder(count, width);
    this.paddingIdx = paddingIdx;
  }

  /** @param {T} ids [batch, length] */
  forward(ids) {
    const { weight, paddingIdx } = this;
    const rows = weight.indexSelect(0, ids.flatten()).reshape([-1, ids.shape[1], weight.shape[1]]);
    if (paddingIdx === undefined || !rows.requiresGrad) return rows;
    return ids.eq(paddingIdx).unsqueeze(-1).where(rows.detach(), rows);
  }
}

/**
 * From [batch, length, heads * width] to [batch, heads, length, width].
 * @param {T} x
 * @param {number} width
 */
function splitHeads(x, width) {
  const [, length, features] = x.shape;
  return x.reshape([-1, length, features / width, width]).transpose(1, 2);
}

/** @param {T} x */
function joinHeads(x) {
  return x.transpose(1, 2).flatten(2);
}

module.exports = {
  ACTIVATIONS,
  Lookup,
  TransposedLinear,
  convolution,
  joinHeads,
  linear,
  splitHeads,
};
