"use strict";

// GPT-2 as it is usually trained: one projection for the query, key and value, and a head that
// shares the embedding's weight.

const { Optim, nn } = require("catniff-native");
const { labelBatches, tokenBatches } = require("../batches");

/** @import { Tensor } from "catniff-native" */
/** @import { GptConfig } from "../../workloads/training" */

const MLP_EXPANSION = 4;
const MAX_GRAD_NORM = 1;

class Block {
  /** @param {GptConfig} config */
  constructor({ width, heads }) {
    this.heads = heads;
    this.first = new nn.LayerNorm(width);
    this.inputs = new nn.Linear(width, 3 * width);
    this.output = new nn.Linear(width, width);
    this.second = new nn.LayerNorm(width);
    this.up = new nn.Linear(width, MLP_EXPANSION * width);
    this.down = new nn.Linear(MLP_EXPANSION * width, width);
  }

  /** @param {Tensor} input [batch, length, width] */
  attend(input) {
    const [batch, length, width] = input.shape;
    const [query, key, value] = this.inputs
      .forward(input)
      .reshape([batch, length, 3 * this.heads, width / this.heads])
      .transpose(1, 2)
      .chunk(3, 1);
    const mixed = query.scaledDotProductAttention(key, value, undefined, 0, /* isCausal */ true);
    return this.output.forward(mixed.transpose(1, 2).reshape([batch, length, width]));
  }

  /** @param {Tensor} input [batch, length, width] */
  forward(input) {
    const state = input.add(this.attend(this.first.forward(input)));
    return state.add(this.down.forward(this.up.forward(this.second.forward(state)).gelu()));
  }
}

class Gpt2 {
  /** @param {GptConfig} config */
  constructor(config) {
    this.tokens = new nn.Embedding(config.vocabSize, config.width);
    this.positions = new nn.Embedding(config.context, config.width);
    this.blocks = Array.from({ length: config.layers }, () => new Block(config));
    this.norm = new nn.LayerNorm(config.width);
  }

  /** @param {Tensor} tokens [batch, length] */
  forward(tokens) {
    let state = this.tokens
      .forward(tokens)
      .add(this.positions.weight.slice([[0, tokens.shape[1]]]));
    for (const block of this.blocks) state = block.forward(state);
    return this.norm.forward(state).linear(this.tokens.weight);
  }
}

/**
 * @param {GptConfig} config
 * @returns {import("../step").Task}
 */
function gpt2(config) {
  const model = new Gpt2(config);
  const shape = [config.batch, config.context];
  const nextTokens = tokenBatches(shape, config.vocabSize);
  const nextTargets = labelBatches(shape, config.vocabSize);
  return {
    model,
    Optimizer: Optim.AdamW,
    maxGradNorm: MAX_GRAD_NORM,
    nextBatch: () => [nextTokens(), nextTargets()],
    forward: (tokens, targets) =>
      model.forward(tokens).flatten(0, 1).crossEntropy(targets.flatten()),
  };
}

module.exports = { gpt2 };
