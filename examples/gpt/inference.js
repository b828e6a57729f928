"use strict";

const { Tensor } = require("catniff-native");

// Below 1, because a briefly trained model gives too much weight to unlikely characters.
const TEMPERATURE = 0.8;

/**
 * The mean loss on the text that training never saw, in nats a token.
 * @param {import("./model").Gpt} model
 * @param {import("./corpus").Corpus} corpus
 */
function heldOutLoss(model, corpus) {
  let total = 0;
  let tokens = 0;
  for (const { inputs, targets } of corpus.heldOutBatches()) {
    total += Number(model.loss(inputs, targets).val()) * inputs.numel;
    tokens += inputs.numel;
  }
  return total / tokens;
}

/**
 * Continues a prompt one sampled token at a time.
 * @param {import("./model").Gpt} model
 * @param {number[]} prompt at least one token
 * @param {number} count
 * @returns {number[]} the new tokens
 */
function generate(model, prompt, count) {
  const { context, device } = model.config;
  const tokens = [...prompt];
  for (let i = 0; i < count; i++) {
    const recent = new Tensor([tokens.slice(-context)], { dtype: "int32", device });
    const lastLogits = model.forward(recent).squeeze(0).index(-1);
    tokens.push(lastLogits.div(TEMPERATURE).softmax().multinomial(1).value[0]);
  }
  return tokens.slice(prompt.length);
}

module.exports = { generate, heldOutLoss };
