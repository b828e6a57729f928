"use strict";

const { Tensor, nn } = require("catniff-native");
const { crossEntropy } = require("./cross-entropy");

/**
 * @typedef {object} GptConfig
 * @property {number} vocabSize
 * @property {number} context the most tokens that the model sees at once
 * @property {number} width a multiple of `heads`
 * @property {number} heads
 * @property {number} layers
 * @property {number} [dropout] applied while `Tensor.training` is on
 * @property {string} [device]
 */

const MLP_EXPANSION = 4;
// nn.Embedding starts at a deviation of 1, which would drown what the blocks add for many steps.
const EMBEDDING_DEVIATION = 0.1;

/**
 * @param {number} rows
 * @param {GptConfig} config
 */
function smallEmbedding(rows, { width, device }) {
  const embedding = new nn.Embedding(rows, width, device);
  embedding.weight.replace(Tensor.normal([rows, width], 0, EMBEDDING_DEVIATION, { device }));
  return embedding;
}

/** @param {GptConfig} config */
function layerNorm({ width, device }) {
  return new nn.LayerNorm(width, 1e-5, true, true, device);
}

class CausalAttention {
  /** @param {GptConfig} config */
  constructor(config) {
    const { width, heads, device } = config;
    this.heads = heads;
    this.norm = layerNorm(config);
    this.query = new nn.Linear(width, width, true, device);
    this.key = new nn.Linear(width, width, true, device);
    this.value = new nn.Linear(width, width, true, device);
    this.output = new nn.Linear(width, width, true, device);
  }

  /** @param {Tensor} input [batch, length, width] */
  forward(input) {
    const [batch, length, width] = input.shape;
    const normed = this.norm.forward(input);
    const [query, key, value] = [this.query, this.key, this.value].map((projection) =>
      projection
        .forward(normed)
        .reshape([batch, length, this.heads, width / this.heads])
        .transpose(1, 2),
    );
    const mixed = query.scaledDotProductAttention(key, value, undefined, 0, /* isCausal */ true);
    return this.output.forward(mixed.transpose(1, 2).reshape([batch, length, width]));
  }
}

class Mlp {
  /** @param {GptConfig} config */
  constructor(config) {
    const { width, device } = config;
    this.norm = layerNorm(config);
    this.up = new nn.Linear(width, MLP_EXPANSION * width, true, device);
    this.down = new nn.Linear(MLP_EXPANSION * width, width, true, device);
  }

  /** @param {Tensor} input [batch, length, width] */
  forward(input) {
    return this.down.forward(this.up.forward(this.norm.forward(input)).gelu());
  }
}

/** A decoder-only transformer with pre-norm blocks and learned positions. */
class Gpt {
  /** @param {GptConfig} config */
  constructor(config) {
    this.config = config;
    this.tokens = smallEmbedding(config.vocabSize, config);
    this.positions = smallEmbedding(config.context, config);
    this.blocks = Array.from({ length: config.layers }, () => ({
      attention: new CausalAttention(config),
      mlp: new Mlp(config),
    }));
    this.norm = layerNorm(config);
    this.head = new nn.Linear(config.width, config.vocabSize, true, config.device);
  }

  /**
   * @param {Tensor} tokens [batch, length], int32
   * @returns {Tensor} the logits of each token's successor, [batch, length, vocabSize]
   */
  forward(tokens) {
    const { dropout = 0 } = this.config;
    const positions = this.positions.weight.slice([[0, tokens.shape[1]]]);
    let state = this.tokens.forward(tokens).add(positions).dropout(dropout);
    for (const { attention, mlp } of this.blocks) {
      state = state.add(attention.forward(state).dropout(dropout));
      state = state.add(mlp.forward(state).dropout(dropout));
    }
    return this.head.forward(this.norm.forward(state));
  }

  /**
   * @param {Tensor} tokens [batch, length], int32
   * @param {Tensor} targets the successor of each token, in the same shape
   */
  loss(tokens, targets) {
    return crossEntropy(this.forward(tokens), targets);
  }
}

module.exports = { Gpt };
