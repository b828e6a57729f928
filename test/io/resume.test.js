"use strict";
// A run that is saved and resumed goes on exactly as one that never stopped.

const { LRScheduler, Optim, Tensor, io, manualSeed, nn, tidy } = require("catniff-native");
const old = require("catniff-native/v0.4");
const { inChild } = require("../support/child");
const { makeJob, outcome, outcomeAfterSave, train } = require("./job");
const { fixture, temporaryFolder } = require("./support");

const at = temporaryFolder();

test("in a new process, with another seed and thread count", () => {
  const expected = outcomeAfterSave(makeJob(1), at("file"), 6, 7);
  const resume = (path) => {
    const job = require("./test/io/job").makeJob(99);
    require("catniff-native").io.loadCheckpoint(path, job);
    return require("./test/io/job").outcome(job, 7);
  };
  const resumed = inChild(resume, { args: [at("file")], env: { CATNIFF_NUM_THREADS: "1" } });
  expect(resumed).toEqual(expected);
});

test.each([1, 2])("from a file of version %i", (version) => {
  const losses = train(makeJob(1), 13).slice(6);
  const job = makeJob(99);
  const meta = io.loadCheckpoint(fixture(`version-${version}.checkpoint`), job);
  expect(meta).toEqual({ step: 6, best: Infinity });
  // The file comes from another processor, perhaps.
  expect(train(job, 7)).toEqual(losses.map((loss) => expect.closeTo(loss, 3)));
});

/** Keeps its state in every way that a script might. */
class Homemade {
  constructor(weights) {
    this.weights = weights;
    this.lr = 0.05;
    this.count = 0;
    this.sums = weights.map((weight) => Tensor.zerosLike(weight));
    this.state = new Map();
    this.started = new Set();
    this.decay = Float64Array.of(1);
    this.squash = (tensor) => tensor.tanh();
  }

  step() {
    this.count++;
    this.decay[0] *= 0.9;
    this.weights.forEach((weight, i) => {
      const { last } = this.started.has(weight) ? this.state.get(weight) : { last: weight.grad };
      this.started.add(weight);
      this.state.set(weight, { last: weight.grad });
      this.sums[i] = this.sums[i].add(weight.grad);
      const change = this.squash(this.sums[i].div(this.count).add(last));
      weight.replace(weight.detach().sub(change.mul(this.lr * this.decay[0])));
    });
  }
}

const halving = (target) => ({
  target,
  best: Infinity,
  step(loss) {
    if (loss > this.best) target.lr /= 2;
    this.best = Math.min(this.best, loss);
  },
});
const withoutLink = (target) => ({ ...halving(target), target: null });
const sgd = (params) => new Optim.SGD(params, { lr: 0.1, momentum: 0.9, dampening: 0.5 });

const { LambdaLR, OneCycleLR, ReduceLROnPlateau, StepLR } = LRScheduler;
describe.each([
  ["AdamW and SequentialLR"],
  ["SGD and StepLR", sgd, (optimizer) => new StepLR(optimizer, 2, 0.5)],
  ["Adam and an endless StepLR", (it) => new Optim.Adam(it), (it) => new StepLR(it, Infinity)],
  ["AdamW and OneCycleLR", undefined, (optimizer) => new OneCycleLR(optimizer, 0.1, 10)],
  [
    "RMSprop and ReduceLROnPlateau",
    (params) => new Optim.RMSprop(params, { momentum: 0.5, centered: true }),
    (optimizer) => new ReduceLROnPlateau(optimizer, { patience: 1, cooldown: 1, threshold: 0.5 }),
  ],
  [
    "Adagrad and LambdaLR",
    (params) => new Optim.Adagrad(params, { lrDecay: 0.1 }),
    (optimizer) => new LambdaLR(optimizer, (epoch) => 0.8 ** epoch),
  ],
  ["0.4's SGD", (params) => new old.Optim.SGD(params, { momentum: 0.9 }), halving],
  ["0.4's Adam", (params) => new old.Optim.Adam(params, { lr: 0.1 }), halving],
  ["a script's own classes", (params) => new Homemade(params), withoutLink],
])("with %s", (_, ...makers) => {
  test.each([0, 4, 5])("from step %i, in a new job and back in the old one", (steps) => {
    const first = makeJob(1, ...makers);
    const expected = outcomeAfterSave(first, at("file"), steps, 5);

    const second = makeJob(2, ...makers);
    tidy(() => io.loadCheckpoint(at("file"), second));
    expect(outcome(second, 5)).toEqual(expected);
    io.loadCheckpoint(at("file"), first);
    expect(outcome(first, 5)).toEqual(expected);
  });
});

test("with buffers among the optimizer's parameters, and a parameter outside the model", () => {
  const make = () => {
    const model = new nn.BatchNorm(2);
    const scale = Tensor.rand([], { requiresGrad: true });
    const optimizer = new Optim.Adam([...nn.state.getParameters(model), scale], { lr: 0.1 });
    const step = () => {
      Tensor.training = true;
      optimizer.zeroGrad();
      // A wider input widens the running statistics.
      const input = Tensor.randn([4, 2], { dtype: "float64" });
      model.forward(input).mul(scale).exp().sum().backward();
      optimizer.step();
      Tensor.training = false;
      return [scale.val(), nn.state.getStateDict(model)];
    };
    return { parts: { model, optimizer }, step };
  };
  manualSeed(3);
  const [first, second] = [make(), make()];
  first.step();
  io.saveCheckpoint(at("file"), first.parts);
  const expected = first.step();
  io.loadCheckpoint(at("file"), second.parts);
  expect(second.step()).toEqual(expected);
});

test("with several optimizers, and an LSTM cell that has run with its old weights", () => {
  const make = () => {
    const model = [new nn.LSTMCell(2, 2), new nn.Linear(2, 1)];
    const optimizer = model.map((layer) => sgd(nn.state.getParameters(layer)));
    const run = () => {
      const [x, h, c] = [0, 1, 2].map(() => Tensor.ones([1, 2]));
      return model[1].forward(model[0].forward(x, h, c)[0]).sum();
    };
    const step = () => {
      for (const each of optimizer) each.zeroGrad();
      run().backward();
      for (const each of optimizer) each.step();
      return run().val();
    };
    step();
    return { parts: { model, optimizer }, step };
  };
  const [first, second] = [make(), make()];
  io.saveCheckpoint(at("file"), first.parts);
  io.loadCheckpoint(at("file"), second.parts);
  expect(second.step()).toBe(first.step());
});
