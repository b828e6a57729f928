"use strict";

// A character-level language model on nn.LSTM or nn.GRU.

const { Optim, nn } = require("catniff-native");
const { labelBatches, tokenBatches } = require("../batches");

/**
 * @typedef {{ layer: "LSTM" | "GRU", batch: number, length: number, vocabSize: number,
 *   layers: number, inputs: number, width: number }} RecurrentConfig
 */

class RecurrentModel {
  /** @param {RecurrentConfig} config */
  constructor({ layer, vocabSize, layers, inputs, width }) {
    this.tokens = new nn.Embedding(vocabSize, inputs);
    this.rnn = new nn[layer](inputs, width, { numLayers: layers, batchFirst: true });
    this.head = new nn.Linear(width, vocabSize);
  }

  /** @param {import("catniff-native").Tensor} tokens [batch, length] */
  forward(tokens) {
    const [states] = this.rnn.forward(this.tokens.forward(tokens));
    return this.head.forward(states);
  }
}

/**
 * @param {RecurrentConfig} config
 * @returns {import("../step").Task}
 */
function recurrent(config) {
  const { batch, length, vocabSize } = config;
  const model = new RecurrentModel(config);
  const nextTokens = tokenBatches([batch, length], vocabSize);
  const nextTargets = labelBatches([batch * length], vocabSize);
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextTokens(), nextTargets()],
    forward: (tokens, targets) => model.forward(tokens).flatten(0, 1).crossEntropy(targets),
  };
}

module.exports = { recurrent };
