"use strict";

// A neural field from points in space to a mixture of Gaussians. Little of it is a built-in layer.

const { Optim, nn } = require("catniff-native");
const { inputBatches, targetBatches } = require("../batches");

/** @import { Tensor } from "catniff-native" */
/** @typedef {{ points: number, layers: number, width: number, components: number }} FieldConfig */

const FREQUENCY = 10;
const EPS = 1e-5;

/** @param {Tensor} state */
function normalize(state) {
  const centred = state.sub(state.mean(-1, true));
  return centred.mul(centred.square().mean(-1, true).add(EPS).rsqrt());
}

class NeuralField {
  /** @param {FieldConfig} config */
  constructor({ layers, width, components }) {
    this.phases = new nn.Linear(3, width / 2);
    this.blocks = Array.from({ length: layers }, () => ({
      first: new nn.Linear(width, width),
      second: new nn.Linear(width, width),
    }));
    this.head = new nn.Linear(width, 3 * components);
  }

  /** @param {Tensor} points [points, 3] */
  forward(points) {
    const phases = this.phases.forward(points).mul(FREQUENCY);
    let state = phases.sin().cat(phases.cos(), -1);
    for (const { first, second } of this.blocks) {
      state = state.add(second.forward(first.forward(normalize(state)).sin()).mish());
    }
    return this.head.forward(state);
  }
}

/**
 * The negative log-likelihood, less its constant.
 * @param {Tensor} mixture [points, 3 * components]
 * @param {Tensor} targets [points, 1]
 */
function mixtureLoss(mixture, targets) {
  const [logits, means, logScales] = mixture.chunk(3, -1);
  const errors = targets.sub(means).div(logScales.exp());
  const logDensities = errors.square().mul(-0.5).sub(logScales);
  return logits.logSoftmax(-1).add(logDensities).logsumexp(-1).mean().neg();
}

/**
 * @param {FieldConfig} config
 * @returns {import("../step").Task}
 */
function neuralField(config) {
  const model = new NeuralField(config);
  const nextPoints = inputBatches([config.points, 3]);
  const nextTargets = targetBatches([config.points, 1]);
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextPoints(), nextTargets()],
    forward: (points, targets) => mixtureLoss(model.forward(points), targets),
  };
}

module.exports = { neuralField };
