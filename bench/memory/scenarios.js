"use strict";
// Synchronous loops that never await or dispose. Each runs in a process of its own.

const { Optim, Tensor, nn } = require("catniff-native");
const { gpt } = require("../catniff/models/gpt");
const { mlp } = require("../catniff/models/mlp");
const { xor } = require("../catniff/models/xor");
const { stepOf } = require("../catniff/step");

const MB = 2 ** 20;
const FLOATS_PER_MB = MB / 4;

/**
 * @param {number} count
 * @param {number} elements
 */
function results(count, elements) {
  const x = Tensor.ones([elements]);
  for (let i = 0; i < count; i++) x.add(i);
}

/**
 * @param {number} count
 * @param {number} elements
 */
function chainedResults(count, elements) {
  let y = Tensor.ones([elements]);
  for (let i = 0; i < count; i++) y = y.add(1);
}

/**
 * Trains a small network for 1,500 steps, with a twist.
 * @param {object} twist
 * @param {(hidden: Tensor) => Tensor} [twist.activation]
 * @param {(params: Tensor[]) => void} [twist.afterBackward]
 * @param {(step: number) => number} [twist.batchSize]
 */
function train({ activation = (hidden) => hidden.tanh(), afterBackward, batchSize = () => 256 }) {
  const layers = [new nn.Linear(128, 512), new nn.Linear(512, 64)];
  const params = nn.state.getParameters(layers);
  const optimizer = new Optim.Adam(params);
  for (let step = 0; step < 1500; step++) {
    const input = new Tensor(new Float32Array(batchSize(step) * 128).fill(step % 7), {
      shape: [batchSize(step), 128],
    });
    layers[1]
      .forward(activation(layers[0].forward(input)))
      .square()
      .mean()
      .backward();
    afterBackward?.(params);
    optimizer.step();
  }
}

/** @param {Tensor} x */
function scriptedTanh(x) {
  const y = x.detach().tanh();
  y.requiresGrad = true;
  y.children = [x];
  y.gradFn = () =>
    Tensor.addGrad(
      x,
      y
        .detach()
        .square()
        .neg()
        .add(1)
        .mul(y.grad ?? 0),
    );
  return y;
}

/** @type {Record<string, () => void>} */
const FLAT = {
  "20,000 results of 1 MB": () => results(20_000, FLOATS_PER_MB),
  "300 results of 64 MB": () => results(300, 64 * FLOATS_PER_MB),
  "300 results of 64 MB, each from the last": () => chainedResults(300, 64 * FLOATS_PER_MB),
  "2,000,000 tiny results": () => results(2_000_000, 4),
  "training with createGraph": () => {
    Tensor.createGraph = true;
    train({});
  },
  "training with a custom gradFn": () => train({ activation: scriptedTanh }),
  "training that reads .grad.value": () =>
    train({ afterBackward: (params) => params.map((param) => param.grad?.value[0]) }),
  "training with changing batch sizes": () =>
    train({ batchSize: (step) => 1 + ((step * 7919) % 900) }),
};

/**
 * Holds 2 GB, drops it, and does small work for three seconds.
 * @param {number} bytesEach
 * @returns {number} How far RSS ends above where it began, in MB.
 */
function afterDropping(bytesEach) {
  const small = Tensor.ones([1000]);
  const before = process.memoryUsage.rss();
  const held = Array.from({ length: (2048 * MB) / bytesEach }, () => Tensor.ones([bytesEach / 4]));
  held.length = 0;
  for (const end = performance.now() + 3000; performance.now() < end;) small.add(1).sum();
  return (process.memoryUsage.rss() - before) / MB;
}

/** @type {Record<string, () => number>} */
const SHRINKING = {
  "dropping 2 GB of 64 MB tensors": () => afterDropping(64 * MB),
  "dropping 2 GB of 1 MB tensors": () => afterDropping(MB),
  "dropping 2 GB of 16 kB tensors": () => afterDropping(MB / 64),
};

/**
 * An MLP step whose batch is a new typed array, as a data loader would make it.
 * @param {boolean} readsGradients
 */
function stepOnFreshArrays(readsGradients) {
  const [batch, features] = [512, 784];
  const model = new nn.Sequential([
    new nn.Linear(features, 256),
    (x) => x.relu(),
    new nn.Linear(256, 256),
    (x) => x.relu(),
    new nn.Linear(256, 256),
  ]);
  const params = nn.state.getParameters(model);
  const optimizer = new Optim.Adam(params);
  const data = Tensor.rand([batch * features]).value;
  return () => {
    model
      .forward(new Tensor(data.slice(), { shape: [batch, features] }))
      .sub(Math.random())
      .square()
      .mean()
      .backward();
    if (readsGradients) params.map((param) => param.grad?.value[0]);
    optimizer.step();
  };
}

/** @type {Record<string, () => () => unknown>} Each makes a function that takes one step. */
const STEPS = {
  "XOR step": () => stepOf(xor()),
  "MLP step": () => stepOf(mlp({ batch: 128, widths: [784, 256, 128, 10] })),
  "MLP step on fresh arrays": () => stepOnFreshArrays(false),
  "MLP step that reads .grad.value": () => stepOnFreshArrays(true),
  "GPT step": () =>
    stepOf(gpt({ vocabSize: 96, context: 64, width: 128, heads: 4, layers: 4, batch: 16 })),
};

module.exports = { FLAT, MB, SHRINKING, STEPS };
