"use strict";

// GraphSAGE on a whole graph: each node adds the mean of its neighbours to its own state.

const { Optim, nn } = require("catniff-native");
const { inputBatches, labelBatches } = require("../batches");
const { seededIntegers } = require("../seeded");

/** @import { Tensor } from "catniff-native" */
/**
 * @typedef {{ nodes: number, edges: number, layers: number, width: number,
 *   classes: number }} GraphNetConfig
 */

class GraphNet {
  /** @param {GraphNetConfig} config */
  constructor({ layers, width, classes }) {
    this.layers = Array.from({ length: layers }, () => ({
      own: new nn.Linear(width, width),
      neighbours: new nn.Linear(width, width, false),
    }));
    this.head = new nn.Linear(width, classes);
  }

  /**
   * @param {Tensor} state [nodes, width]
   * @param {Tensor} sources [edges]
   * @param {Tensor} targets [edges]
   */
  forward(state, sources, targets) {
    const counts = state
      .newZeros([state.shape[0]])
      .scatterAdd(0, targets, state.newOnes(targets.shape));
    const degrees = counts.maximum(1).unsqueeze(1);
    for (const { own, neighbours } of this.layers) {
      const messages = state.indexSelect(0, sources);
      const sums = state
        .newZeros()
        .scatterAdd(0, targets.unsqueeze(1).expand(messages.shape), messages);
      state = own
        .forward(state)
        .add(neighbours.forward(sums.div(degrees)))
        .relu();
    }
    return this.head.forward(state);
  }
}

/**
 * @param {GraphNetConfig} config
 * @returns {import("../step").Task}
 */
function graphNet(config) {
  const { nodes, edges, width, classes } = config;
  const model = new GraphNet(config);
  const ends = ["sources", "targets"].map((name) => seededIntegers(name, [edges], nodes));
  const nextFeatures = inputBatches([nodes, width]);
  const nextLabels = labelBatches([nodes], classes);
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextFeatures(), ...ends, nextLabels()],
    forward: (features, sources, targets, labels) =>
      model.forward(features, sources, targets).crossEntropy(labels),
  };
}

module.exports = { graphNet };
