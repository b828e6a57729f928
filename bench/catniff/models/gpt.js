"use strict";

const { Optim } = require("catniff-native");
const { Gpt } = require("../../../examples/gpt/model");
const { labelBatches, tokenBatches } = require("../batches");

/**
 * @param {import("../../workloads/training").GptConfig} config
 * @returns {import("../step").Task}
 */
function gpt(config) {
  const model = new Gpt(config);
  const shape = [config.batch, config.context];
  const nextTokens = tokenBatches(shape, config.vocabSize);
  const nextTargets = labelBatches(shape, config.vocabSize);
  return {
    model,
    Optimizer: Optim.AdamW,
    nextBatch: () => [nextTokens(), nextTargets()],
    forward: (tokens, targets) => model.loss(tokens, targets),
  };
}

module.exports = { gpt };
