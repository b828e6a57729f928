"use strict";

// Turns a model's task into the step that is timed. As in any catniff script, nothing is disposed.

const { Tensor, autocast, clipGradNorm, nn, noGrad } = require("catniff-native");
const { seedWeights } = require("./seeded");

/**
 * @typedef {object} Task
 * @property {object} model
 * @property {() => Tensor[]} nextBatch
 * @property {(...batch: Tensor[]) => Tensor} forward gives the loss, or else an inference's result
 * @property {new (parameters: Tensor[]) => { step(): void, zeroGrad(): void }} [Optimizer] none
 *   for inference
 * @property {number} [maxGradNorm] gradients are clipped to it
 * @property {Tensor[]} [narrowed] the weights to store as bfloat16
 */

/**
 * @param {Task} task
 * @param {{ prepare?: (model: object) => void, mixesPrecision?: boolean }} [options] `prepare`
 *   puts the weights on the device
 * @returns {() => Tensor} takes one full step, and returns what `forward` gave
 */
function stepOf(
  { model, nextBatch, forward, Optimizer, maxGradNorm, narrowed = [] },
  { prepare = seedWeights, mixesPrecision } = {},
) {
  prepare(model);
  for (const weight of narrowed) weight.replace(weight.detach().cast("bfloat16"));
  Tensor.training = Optimizer !== undefined;
  if (!Optimizer) return () => noGrad(() => forward(...nextBatch()));
  const parameters = nn.state.getParameters(model);
  const optimizer = new Optimizer(parameters);
  return () => {
    const loss = mixesPrecision ? autocast(() => forward(...nextBatch())) : forward(...nextBatch());
    loss.backward();
    if (maxGradNorm) clipGradNorm(parameters, maxGradNorm);
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  };
}

module.exports = { stepOf };
