"use strict";

const { Optim, Tensor, nn } = require("catniff-native");

/**
 * @typedef {object} TrainingStatus
 * @property {number} step steps taken
 * @property {number} loss of the latest batch
 * @property {number} tokens trained on so far
 * @property {number} seconds elapsed
 * @property {number} done the share of the budget that is spent, from 0 to 1
 */

const PEAK_LEARNING_RATE = 3e-3;
const WARM_UP_SHARE = 0.05;

/**
 * Rises, then falls to zero. It follows the budget rather than the step count, so that a timed run
 * ends fully annealed on a fast machine and on a slow one.
 * @param {number} done
 */
function learningRate(done) {
  return PEAK_LEARNING_RATE * Math.min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE));
}

/**
 * Trains until either limit is reached.
 * @param {import("./model").Gpt} model
 * @param {import("./corpus").Corpus} corpus
 * @param {{ seconds: number, steps: number }} budget
 * @param {(status: TrainingStatus) => void} onStep
 */
function train(model, corpus, budget, onStep) {
  const parameters = nn.state.getParameters(model);
  const optimizer = new Optim.AdamW(parameters, { betas: [0.9, 0.99], weightDecay: 0.1 });
  const startTime = performance.now();
  const elapsed = () => (performance.now() - startTime) / 1000;
  /** @param {number} steps */
  const doneAfter = (steps) =>
    Math.min(1, Math.max(steps / budget.steps, elapsed() / budget.seconds));

  Tensor.training = true;
  for (let step = 1, tokens = 0, done = 0; done < 1; step++) {
    const { inputs, targets } = corpus.trainingBatch();
    const loss = model.loss(inputs, targets);
    loss.backward();
    // Taken mid-step, so that neither the first step nor the last has a rate of zero.
    optimizer.lr = learningRate(doneAfter(step - 0.5));
    optimizer.step();
    optimizer.zeroGrad();

    tokens += inputs.numel;
    done = doneAfter(step);
    onStep({ step, loss: Number(loss.val()), tokens, seconds: elapsed(), done });
  }
  Tensor.training = false;
}

module.exports = { train };
