"use strict";

const { Optim, nn } = require("catniff-native");
const { crossEntropy } = require("../../../examples/gpt/cross-entropy");
const { inputBatches, labelBatches } = require("../batches");

/**
 * @param {import("../../workloads/training").CnnConfig} config
 * @returns {import("../step").Task}
 */
function cnn({ batch, side, convolutions, features, classes }) {
  const stages = convolutions.map(({ inputs, outputs, stride }) => ({
    conv: new nn.Conv2d(inputs, outputs, 3, stride, 1),
    norm: new nn.BatchNorm(outputs),
  }));
  const head = new nn.Linear(features, classes);
  const nextInput = inputBatches([batch, 1, side, side]);
  const nextLabels = labelBatches([batch], classes);
  return {
    model: { stages, head },
    Optimizer: Optim.Adam,
    nextBatch: () => [nextInput(), nextLabels()],
    forward(state, labels) {
      for (const { conv, norm } of stages) state = norm.forward(conv.forward(state)).relu();
      return crossEntropy(head.forward(state.flatten(1)), labels);
    },
  };
}

module.exports = { cnn };
