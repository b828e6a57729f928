"use strict";

// Turns a model's task into the step that is timed. As in any catniff script, nothing is disposed.

const { Tensor, nn, noGrad } = require("catniff-native");
const { seedWeights } = require("./seeded");

/**
 * @typedef {object} Task
 * @property {object} model
 * @property {() => Tensor[]} nextBatch
 * @property {(...batch: Tensor[]) => Tensor} forward gives the loss, or else an inference's result
 * @property {new (parameters: Tensor[]) => { step(): void, zeroGrad(): void }} [Optimizer] none
 *   for inference
 */

/**
 * @param {Task} task
 * @returns {() => Tensor} takes one full step, and returns what `forward` gave
 */
function stepOf({ model, nextBatch, forward, Optimizer }) {
  seedWeights(model);
  Tensor.training = Optimizer !== undefined;
  if (!Optimizer) return () => noGrad(() => forward(...nextBatch()));
  const optimizer = new Optimizer(nn.state.getParameters(model));
  return () => {
    const loss = forward(...nextBatch());
    loss.backward();
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  };
}

module.exports = { stepOf };
