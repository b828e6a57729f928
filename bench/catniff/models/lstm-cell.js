"use strict";

// A sequence classifier that loops over nn.LSTMCell.

const { Optim, Tensor, nn } = require("catniff-native");
const { crossEntropy } = require("../../../examples/gpt/cross-entropy");
const { cycle, labelBatches } = require("../batches");
const { target } = require("../device");
const { seededUniform } = require("../seeded");

/**
 * @param {import("../../workloads/training").LstmConfig} config
 * @returns {import("../step").Task}
 */
function lstmCell({ batch, length, inputs, width, classes }) {
  const cell = new nn.LSTMCell(inputs, width);
  const head = new nn.Linear(width, classes);
  const nextSequence = cycle((index) =>
    Array.from({ length }, (_, time) => seededUniform(`input.${index}.${time}`, [batch, inputs])),
  );
  const nextLabels = labelBatches([batch], classes);
  return {
    model: { cell, head },
    Optimizer: Optim.Adam,
    nextBatch: () => [nextLabels(), ...nextSequence()],
    forward(labels, ...sequence) {
      let hidden = Tensor.zeros([batch, width], target);
      let memory = Tensor.zeros([batch, width], target);
      for (const input of sequence) [hidden, memory] = cell.forward(input, hidden, memory);
      return crossEntropy(head.forward(hidden), labels);
    },
  };
}

module.exports = { lstmCell };
