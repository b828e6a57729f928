"use strict";

// The training workloads, written as any catniff script would be: nothing is disposed.
// ../pytorch/training.py mirrors this file.

const { Optim, Tensor, nn } = require("catniff-native");
const { crossEntropy } = require("../../examples/gpt/cross-entropy");
const { Gpt } = require("../../examples/gpt/model");
const { target } = require("./device");
const { seedWeights, seededIntegers, seededUniform } = require("./seeded");

// Coprime counts pair each input with ever-changing labels. A model that could memorize its data
// would end up timing arithmetic on denormal gradients.
const INPUT_BATCHES = 4;
const LABEL_BATCHES = 61;

/**
 * @template T
 * @param {number} count
 * @param {(index: number) => T} make
 * @returns {() => T} gives the next item, round and round
 */
function cycle(count, make) {
  const items = Array.from({ length: count }, (_, index) => make(index));
  let next = 0;
  return () => items[next++ % count];
}

/** @param {number[]} shape */
function inputBatches(shape) {
  return cycle(INPUT_BATCHES, (index) => seededUniform(`input.${index}`, shape));
}

/**
 * @param {number[]} shape
 * @param {number} classes
 */
function labelBatches(shape, classes) {
  return cycle(LABEL_BATCHES, (index) => seededIntegers(`labels.${index}`, shape, classes));
}

/**
 * @param {object} model
 * @param {typeof Optim.Adam | typeof Optim.AdamW} Optimizer
 * @param {() => Tensor} nextLoss
 * @returns {() => Tensor} takes one full step and returns its loss
 */
function trainingStep(model, Optimizer, nextLoss) {
  seedWeights(model);
  const optimizer = new Optimizer(nn.state.getParameters(model));
  Tensor.training = true;
  return () => {
    const loss = nextLoss();
    loss.backward();
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  };
}

/** @param {import("../workloads/training").MlpConfig} config */
function mlp({ batch, widths }) {
  const hidden = widths.slice(1, -1).map((width, i) => new nn.Linear(widths[i], width));
  const [features, classes] = widths.slice(-2);
  const head = new nn.Linear(features, classes);
  const nextInput = inputBatches([batch, widths[0]]);
  const nextLabels = labelBatches([batch], classes);
  return trainingStep({ hidden, head }, Optim.Adam, () => {
    let state = nextInput();
    for (const layer of hidden) state = layer.forward(state).relu();
    return crossEntropy(head.forward(state), nextLabels());
  });
}

/** @param {import("../workloads/training").CnnConfig} config */
function cnn({ batch, side, convolutions, features, classes }) {
  const stages = convolutions.map(({ inputs, outputs, stride }) => ({
    conv: new nn.Conv2d(inputs, outputs, 3, stride, 1),
    norm: new nn.BatchNorm(outputs),
  }));
  const head = new nn.Linear(features, classes);
  const nextInput = inputBatches([batch, 1, side, side]);
  const nextLabels = labelBatches([batch], classes);
  return trainingStep({ stages, head }, Optim.Adam, () => {
    let state = nextInput();
    for (const { conv, norm } of stages) state = norm.forward(conv.forward(state)).relu();
    return crossEntropy(head.forward(state.flatten(1)), nextLabels());
  });
}

class NormedConv {
  /**
   * @param {import("../workloads/training").Convolution} sizes
   * @param {number} kernel
   */
  constructor({ inputs, outputs, stride }, kernel) {
    this.conv = new nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) / 2, 1, 1, false);
    this.norm = new nn.BatchNorm(outputs);
  }

  /** @param {Tensor} input */
  forward(input) {
    return this.norm.forward(this.conv.forward(input));
  }
}

class ResidualBlock {
  /** @param {import("../workloads/training").Convolution} sizes */
  constructor(sizes) {
    this.first = new NormedConv(sizes, 3);
    this.second = new NormedConv({ inputs: sizes.outputs, outputs: sizes.outputs, stride: 1 }, 3);
    this.shortcut = sizes.stride > 1 ? new NormedConv(sizes, 1) : null;
  }

  /** @param {Tensor} input */
  forward(input) {
    const residual = this.second.forward(this.first.forward(input).relu());
    return residual.add(this.shortcut?.forward(input) ?? input).relu();
  }
}

/** @param {import("../workloads/training").ResnetConfig} config */
function resnet({ batch, side, colours, blocks: sizes, classes }) {
  const stem = new NormedConv({ inputs: colours, outputs: sizes[0].inputs, stride: 1 }, 3);
  const blocks = sizes.map((each) => new ResidualBlock(each));
  const head = new nn.Linear(sizes[sizes.length - 1].outputs, classes);
  const nextInput = inputBatches([batch, colours, side, side]);
  const nextLabels = labelBatches([batch], classes);
  return trainingStep({ stem, blocks, head }, Optim.Adam, () => {
    let state = stem.forward(nextInput()).relu();
    for (const block of blocks) state = block.forward(state);
    return crossEntropy(head.forward(state.mean([2, 3])), nextLabels());
  });
}

/** @param {import("../workloads/training").LstmConfig} config */
function lstm({ batch, length, inputs, width, classes }) {
  const cell = new nn.LSTMCell(inputs, width);
  const head = new nn.Linear(width, classes);
  const nextSequence = cycle(INPUT_BATCHES, (index) =>
    Array.from({ length }, (_, time) => seededUniform(`input.${index}.${time}`, [batch, inputs])),
  );
  const nextLabels = labelBatches([batch], classes);
  return trainingStep({ cell, head }, Optim.Adam, () => {
    let hidden = Tensor.zeros([batch, width], target);
    let memory = Tensor.zeros([batch, width], target);
    for (const input of nextSequence()) [hidden, memory] = cell.forward(input, hidden, memory);
    return crossEntropy(head.forward(hidden), nextLabels());
  });
}

/** @param {import("../workloads/training").GptConfig} config */
function gpt(config) {
  const model = new Gpt(config);
  const shape = [config.batch, config.context];
  const nextTokens = cycle(INPUT_BATCHES, (index) =>
    seededIntegers(`input.${index}`, shape, config.vocabSize),
  );
  const nextTargets = labelBatches(shape, config.vocabSize);
  return trainingStep(model, Optim.AdamW, () => model.loss(nextTokens(), nextTargets()));
}

function xor() {
  const hidden = new nn.Linear(2, 3);
  const head = new nn.Linear(3, 1);
  const inputs = new Tensor([0, 0, 0, 1, 1, 0, 1, 1], { shape: [4, 2], ...target });
  const targets = new Tensor([0, 1, 1, 0], { shape: [4, 1], ...target });
  return trainingStep({ hidden, head }, Optim.Adam, () =>
    head.forward(hidden.forward(inputs).sigmoid()).sigmoid().sub(targets).square().mean(),
  );
}

module.exports = { cnn, gpt, lstm, mlp, resnet, xor };
