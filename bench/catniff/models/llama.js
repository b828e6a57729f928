"use strict";

// A Llama: RMSNorm, rotary embeddings and SwiGLU, with no biases.

const { Optim, Tensor, nn } = require("catniff-native");
const { labelBatches, tokenBatches } = require("../batches");

/**
 * @typedef {{ batch: number, context: number, vocabSize: number, layers: number, width: number,
 *   heads: number, hidden: number }} LlamaConfig
 * @typedef {{ key: Tensor, value: Tensor }} Cache a block's, as [batch, heads, tokens, headWidth]
 */

const EPS = 1e-5;
const ROTARY_BASE = 10000;

/**
 * @param {Tensor} heads [batch, heads, length, headWidth]
 * @param {Tensor[]} rotation cosines and sines, [length, headWidth]
 */
function rotate(heads, [cos, sin]) {
  const [first, second] = heads.chunk(2, -1);
  return heads.mul(cos).add(second.neg().cat(first, -1).mul(sin));
}

class Block {
  /** @param {LlamaConfig} config */
  constructor({ width, heads, hidden }) {
    this.heads = heads;
    this.attentionNorm = new nn.RMSNorm(width, EPS);
    this.query = new nn.Linear(width, width, false);
    this.key = new nn.Linear(width, width, false);
    this.value = new nn.Linear(width, width, false);
    this.output = new nn.Linear(width, width, false);
    this.mlpNorm = new nn.RMSNorm(width, EPS);
    this.gate = new nn.Linear(width, hidden, false);
    this.up = new nn.Linear(width, hidden, false);
    this.down = new nn.Linear(hidden, width, false);
  }

  /**
   * @param {Tensor} input [batch, length, width]
   * @param {Tensor[]} rotation
   * @param {Cache} [cache]
   */
  attend(input, rotation, cache) {
    const [batch, length, width] = input.shape;
    let [query, key, value] = [this.query, this.key, this.value].map((projection) =>
      projection
        .forward(input)
        .reshape([batch, length, this.heads, width / this.heads])
        .transpose(1, 2),
    );
    query = rotate(query, rotation);
    key = rotate(key, rotation);
    if (cache) {
      key = cache.key = cache.key.cat(key, 2);
      value = cache.value = cache.value.cat(value, 2);
    }
    const mixed = query.attention(key, value, { causal: true });
    return this.output.forward(mixed.transpose(1, 2).reshape(input.shape));
  }

  /**
   * @param {Tensor} input
   * @param {Tensor[]} rotation
   * @param {Cache} [cache]
   */
  forward(input, rotation, cache) {
    const state = input.add(this.attend(this.attentionNorm.forward(input), rotation, cache));
    const normed = this.mlpNorm.forward(state);
    const gated = this.gate.forward(normed).silu().mul(this.up.forward(normed));
    return state.add(this.down.forward(gated));
  }
}

class Llama {
  /** @param {LlamaConfig} config */
  constructor(config) {
    const { context, vocabSize, layers, width, heads } = config;
    this.tokens = new nn.Embedding(vocabSize, width);
    this.blocks = Array.from({ length: layers }, () => new Block(config));
    this.norm = new nn.RMSNorm(width, EPS);
    this.head = new nn.Linear(width, vocabSize, false);

    const pairs = width / heads / 2;
    const speeds = Array.from(
      { length: 2 * pairs },
      (_, i) => ROTARY_BASE ** -((i % pairs) / pairs),
    );
    const angles = Tensor.arange(context).unsqueeze(1).mul(speeds);
    this.rotation = [angles.cos(), angles.sin()];
  }

  /**
   * @param {Tensor} tokens [batch, length]; with caches, which grow, the length is 1
   * @param {Cache[]} [caches]
   */
  forward(tokens, caches) {
    const start = caches ? caches[0].key.shape[2] : 0;
    const rotation = this.rotation.map((table) => table.slice([[start, start + tokens.shape[1]]]));
    let state = this.tokens.forward(tokens);
    for (const [i, block] of this.blocks.entries()) {
      state = block.forward(state, rotation, caches?.[i]);
    }
    return this.head.forward(this.norm.forward(state));
  }
}

/**
 * @param {{ forward(tokens: Tensor): Tensor }} model
 * @param {number[]} shape
 * @param {number} vocabSize
 * @param {import("../step").Task["Optimizer"]} Optimizer
 * @returns {import("../step").Task}
 */
function predictTokens(model, shape, vocabSize, Optimizer) {
  const nextTokens = tokenBatches(shape, vocabSize);
  const nextTargets = labelBatches(shape, vocabSize);
  return {
    model,
    Optimizer,
    nextBatch: () => [nextTokens(), nextTargets()],
    forward: (tokens, targets) =>
      model.forward(tokens).flatten(0, 1).crossEntropy(targets.flatten()),
  };
}

/** @param {LlamaConfig} config */
function llama(config) {
  const { batch, context, vocabSize } = config;
  return predictTokens(new Llama(config), [batch, context], vocabSize, Optim.AdamW);
}

module.exports = { Llama, llama, predictTokens };
