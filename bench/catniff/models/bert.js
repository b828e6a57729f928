"use strict";

// A BERT that classifies padded sequences, with dropout and with its attention written out.

const { Optim, Tensor, nn } = require("catniff-native");
const { cycle, labelBatches } = require("../batches");
const { target } = require("../device");
const { seededIntegers } = require("../seeded");

/**
 * @typedef {{ batch: number, context: number, vocabSize: number, layers: number, width: number,
 *   heads: number, classes: number }} BertConfig
 */

const DROPOUT = 0.1;
const MLP_EXPANSION = 4;

class Block {
  /** @param {BertConfig} config */
  constructor({ width, heads }) {
    this.heads = heads;
    this.query = new nn.Linear(width, width);
    this.key = new nn.Linear(width, width);
    this.value = new nn.Linear(width, width);
    this.output = new nn.Linear(width, width);
    this.attentionNorm = new nn.LayerNorm(width);
    this.up = new nn.Linear(width, MLP_EXPANSION * width);
    this.down = new nn.Linear(MLP_EXPANSION * width, width);
    this.mlpNorm = new nn.LayerNorm(width);
  }

  /**
   * @param {Tensor} input [batch, length, width]
   * @param {Tensor} isPadding [batch, 1, 1, length]
   */
  attend(input, isPadding) {
    const [batch, length, width] = input.shape;
    const headWidth = width / this.heads;
    const [query, key, value] = [this.query, this.key, this.value].map((projection) =>
      projection.forward(input).reshape([batch, length, this.heads, headWidth]).transpose(1, 2),
    );
    const scores = query.matmul(key.transpose(-2, -1)).div(Math.sqrt(headWidth));
    const weights = scores.maskedFill(isPadding, -Infinity).softmax(-1).dropout(DROPOUT);
    return this.output.forward(weights.matmul(value).transpose(1, 2).reshape(input.shape));
  }

  /**
   * @param {Tensor} input
   * @param {Tensor} isPadding
   */
  forward(input, isPadding) {
    const attended = this.attend(input, isPadding).dropout(DROPOUT);
    const state = this.attentionNorm.forward(input.add(attended));
    const mixed = this.down.forward(this.up.forward(state).gelu()).dropout(DROPOUT);
    return this.mlpNorm.forward(state.add(mixed));
  }
}

class Bert {
  /** @param {BertConfig} config */
  constructor(config) {
    const { context, vocabSize, layers, width, classes } = config;
    this.tokens = new nn.Embedding(vocabSize, width);
    this.positions = new nn.Embedding(context, width);
    this.norm = new nn.LayerNorm(width);
    this.blocks = Array.from({ length: layers }, () => new Block(config));
    this.pooler = new nn.Linear(width, width);
    this.head = new nn.Linear(width, classes);
  }

  /**
   * @param {Tensor} tokens [batch, context]
   * @param {Tensor} isPadding in the same shape
   */
  forward(tokens, isPadding) {
    const mask = isPadding.unsqueeze(1).unsqueeze(1);
    const embedded = this.tokens.forward(tokens).add(this.positions.weight);
    let state = this.norm.forward(embedded).dropout(DROPOUT);
    for (const block of this.blocks) state = block.forward(state, mask);
    const first = state.slice([[], [0, 1]]).squeeze(1);
    return this.head.forward(this.pooler.forward(first).tanh());
  }
}

/**
 * @param {BertConfig} config
 * @returns {import("../step").Task}
 */
function bert(config) {
  const { batch, context, vocabSize, classes } = config;
  const model = new Bert(config);
  const nextText = cycle((index) => {
    const padding = seededIntegers(`padding.${index}`, [batch, 1], context >> 1);
    const isPadding = Tensor.arange(0, context, 1, target).add(padding).ge(context);
    return [seededIntegers(`input.${index}`, [batch, context], vocabSize), isPadding];
  });
  const nextLabels = labelBatches([batch], classes);
  return {
    model,
    Optimizer: Optim.AdamW,
    nextBatch: () => [...nextText(), nextLabels()],
    forward: (tokens, isPadding, labels) => model.forward(tokens, isPadding).crossEntropy(labels),
  };
}

module.exports = { bert };
