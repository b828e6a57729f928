"use strict";

// A character-level language model on nn.LSTM or nn.GRU.

const { Optim, nn } = require("catniff-native");
const { predictTokens } = require("./llama");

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

/** @param {RecurrentConfig} config */
function recurrent(config) {
  const { batch, length, vocabSize } = config;
  return predictTokens(new RecurrentModel(config), [batch, length], vocabSize, Optim.Adam);
}

module.exports = { recurrent };
