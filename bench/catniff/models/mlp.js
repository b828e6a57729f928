"use strict";

const { Optim, nn } = require("catniff-native");
const { crossEntropy } = require("../../../examples/gpt/cross-entropy");
const { inputBatches, labelBatches } = require("../batches");

/**
 * @param {import("../../workloads/training").MlpConfig} config
 * @returns {import("../step").Task}
 */
function mlp({ batch, widths }) {
  const hidden = widths.slice(1, -1).map((width, i) => new nn.Linear(widths[i], width));
  const [features, classes] = widths.slice(-2);
  const head = new nn.Linear(features, classes);
  const nextInput = inputBatches([batch, widths[0]]);
  const nextLabels = labelBatches([batch], classes);
  return {
    model: { hidden, head },
    Optimizer: Optim.Adam,
    nextBatch: () => [nextInput(), nextLabels()],
    forward(state, labels) {
      for (const layer of hidden) state = layer.forward(state).relu();
      return crossEntropy(head.forward(state), labels);
    },
  };
}

module.exports = { mlp };
