"use strict";

// Greedy decoding by a Llama, one token at a time. Seeded caches stand for the prompt.

const { nn } = require("catniff-native");
const { tokenBatches } = require("../batches");
const { seededUniform } = require("../seeded");
const { Llama } = require("./llama");

/** @typedef {import("./llama").LlamaConfig & { prompt: number, bfloat16?: boolean }} DecodingConfig */

/**
 * @param {DecodingConfig} config
 * @returns {import("../step").Task} whose result is the logits that fill the context
 */
function decoding(config) {
  const { batch, prompt, context, vocabSize, width, heads } = config;
  const model = new Llama(config);
  const shape = [batch, heads, prompt, width / heads];
  const promptCaches = model.blocks.map((_, i) => ({
    key: seededUniform(`key.${i}`, shape),
    value: seededUniform(`value.${i}`, shape),
  }));
  const matrices = nn.state
    .getParameters([model.blocks, model.head])
    .filter(({ shape }) => shape.length === 2);
  const nextToken = tokenBatches([batch, 1], vocabSize);
  return {
    model,
    narrowed: config.bfloat16 ? matrices : [],
    nextBatch: () => [nextToken()],
    forward(token) {
      const caches = promptCaches.map((cache) => ({ ...cache }));
      let logits = model.forward(token, caches);
      for (let length = prompt + 1; length < context; length++) {
        logits = model.forward(logits.argmax(-1), caches);
      }
      return logits;
    },
  };
}

module.exports = { decoding };
