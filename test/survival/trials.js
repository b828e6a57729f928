"use strict";
// The work that faults.js fails: every op's record, every refused call, and training as a whole.

const lib = require("../../lib");
const badCalls = require("../api/bad-calls");
const { forAll } = require("../ops/draw");
const { instantiate, operandsOf, substitute, toTensor } = require("../ops/operands");
const records = require("../ops/records");
const { DTYPES, FLOATS } = require("../support/dtypes");

const { Optim, Tensor, autograd, data, manualSeed, nn } = lib;

function gradientsOf(results, leaves) {
  for (const result of results) result.backward();
  return leaves.map((leaf) => leaf.grad);
}

/** Ways to use an op. Each gets the op as a function of its differentiable operands. */
const USES = {
  backward: (op, leaves) => gradientsOf(op(...leaves), leaves),
  "backward twice": (op, leaves) => {
    Tensor.createGraph = true;
    const first = gradientsOf(op(...leaves), leaves).filter(Boolean);
    Tensor.createGraph = false;
    return gradientsOf(first, leaves);
  },
  "forward mode": (op, leaves) => {
    const tangents = leaves.map((leaf) => leaf.detach());
    return autograd.jvp(op, leaves, tangents).flat();
  },
  "a wrapped gradFn": (op, leaves) => {
    const results = op(...leaves).filter((result) => result.requiresGrad);
    for (const result of results) {
      const { gradFn } = result;
      result.gradFn = () => gradFn.call(result);
    }
    return gradientsOf(results, leaves);
  },
};

function trialOf(record, draw, title, use, sample, dtypes = FLOATS) {
  const { name, call = (self, ...rest) => self[name](...rest) } = record;
  const args = sample(draw);
  const dtype = draw.oneOf(dtypes.filter((it) => (record.dtypes ?? DTYPES).includes(it)));
  const arrays = operandsOf(args).map((operand) => {
    const array = instantiate(draw, operand, { dtype });
    // Laying out a large operand anew for each attempt would take most of the time.
    if (sample !== record.large) return array;
    return { ...array, data: Float64Array.from(array.data), strides: null };
  });
  const shapes = arrays.map(({ shape }) => shape);
  const prepare = () => {
    const operands = arrays.map((it) => toTensor(it, { requiresGrad: Boolean(use) && !it.whole }));
    const leaves = operands.filter((operand) => operand.requiresGrad);
    const op = (...inputs) => {
      const tensors = operands.map((operand) => inputs[leaves.indexOf(operand)] ?? operand);
      return [call(...substitute(args, tensors))].flat();
    };
    return use && leaves.length > 0 ? () => use(op, leaves) : op;
  };
  return {
    name: `${name}, ${title}, ${dtype} ${JSON.stringify(substitute(args, shapes))}`,
    prepare,
  };
}

function opTrials() {
  const trials = [];
  for (const record of records) {
    forAll(record.name, 1, (draw) => {
      trials.push(trialOf(record, draw, "forward", null, record.sample, DTYPES));
      for (const [title, use] of Object.entries(record.leavesGraph ? {} : USES))
        trials.push(trialOf(record, draw, title, use, record.smooth ?? record.sample));
      // Some kernels borrow scratch memory only at larger sizes.
      if (record.large && !record.elementwise)
        trials.push(trialOf(record, draw, "large", USES.backward, record.large));
    });
  }
  return trials;
}

function refusalTrials() {
  // Each attempt at a real shortage would cost a full collection.
  return badCalls
    .filter(({ kind }) => kind !== "MEMORY")
    .map(({ op, mentions, run }) => ({
      name: `${op} ${mentions}`,
      prepare: () => run,
      refused: true,
    }));
}

const leaf = (...shape) => Tensor.randn(shape, { requiresGrad: true });

function through(layer, ...inputs) {
  const results = [layer.forward(...inputs)].flat(2).filter(Boolean);
  return gradientsOf(results, nn.state.getParameters(layer));
}

function twoSteps(Optimizer) {
  const params = [leaf(3), leaf(2, 2).cast("float16").withGrad(true)];
  const optimizer = new Optimizer(params, { lr: 0.1 });
  if ("momentum" in optimizer) optimizer.momentum = 0.5;
  for (let step = 0; step < 2; step++) {
    gradientsOf(params, params);
    lib.clipGradNorm(params, 1);
    optimizer.step();
  }
  return params;
}

const cube = autograd.customOp({
  forward: (x) => x.pow(3),
  backward: (grad, [x]) => grad.mul(x.square()).mul(3),
});

/** What no record describes. */
const PROGRAMS = {
  "random tensors": () => [
    Tensor.randperm(5),
    Tensor.randint([2], 0, 9),
    Tensor.rand([4], { dtype: "float16" }).dropout(0.5),
    Tensor.rand([4]).multinomial(2),
  ],
  "counted tensors": () => [Tensor.eye(2), Tensor.arange(0, 3), Tensor.linspace(0, 1, 3)],
  "shared arrays": () => {
    const x = new Tensor(Float32Array.of(1, 2), { requiresGrad: true });
    const y = x.exp();
    y.value[0] = 5;
    x.value = Float32Array.of(3, 4);
    return [...gradientsOf([y], [x]), y.replace([6, 7])];
  },
  "writes to what a graph saved": () => {
    const [cache, x] = [Tensor.ones([64, 64]), leaf(64)];
    const first = cache.mul(x);
    cache.select(1, 3).fill_(2);
    const second = cache.mul(x);
    cache.t().indexPut_([[1, 2]], cache.narrow(0, 0, 2), true);
    return [cache, ...gradientsOf([second, first], [x])];
  },
  "a custom op": () => [autograd.hessian((x) => cube(x).sum(), leaf(2))],
  "forward over reverse": () =>
    autograd.jvp((x) => autograd.vjp((y) => cube(y).sum(), x)[1], leaf(2), leaf(2)),
  "a long graph": () => {
    const x = leaf(2);
    return gradientsOf([x.stack(Array.from({ length: 40 }, () => x.sin()))], [x]);
  },
  autocast: () => lib.autocast(() => through(new nn.Linear(2, 2), leaf(1, 2))),
  detectAnomaly: () => lib.detectAnomaly(() => through(new nn.Linear(2, 2), leaf(1, 2))),
  profile: () => lib.profile(() => through(new nn.Linear(2, 2), leaf(1, 2))).result,
  DataLoader: () => [...new data.DataLoader(leaf(2, 3).t(), { shuffle: true, batchSize: 2 })],
  BatchNorm: () => through(new nn.BatchNorm(2), leaf(3, 2)),
  GRUCell: () => through(new nn.GRUCell(2, 2), leaf(1, 2), leaf(1, 2)),
  "a weight's waiting products": () => {
    const weight = leaf(2, 2);
    let state = leaf(80, 2);
    for (let step = 0; step < 6; step++) state = state.linear(weight);
    state.sum().backward();
    return [weight.grad];
  },
  LSTMCell: () => through(new nn.LSTMCell(2, 2), leaf(1, 2), leaf(1, 2), leaf(1, 2)),
  LSTM: () => through(new nn.LSTM(2, 2, { numLayers: 2, dropout: 0.5 }), leaf(2, 1, 2)),
  GRU: () => through(new nn.GRU(2, 2, { bidirectional: true }), leaf(2, 1, 2)),
  ...Object.fromEntries(
    ["LSTM", "GRU"].flatMap((kind) =>
      ["backward twice", "forward mode"].map((use) => [
        `${kind}: ${use}`,
        () => USES[use]((x) => [new nn[kind](1, 1).forward(x)[0]], [leaf(2, 1, 1)]),
      ]),
    ),
  ),
  MultiheadAttention: () =>
    through(new nn.MultiheadAttention(4, 2, 0.5), leaf(1, 2, 4), leaf(1, 3, 4), leaf(1, 3, 4)),
};
for (const [name, Optimizer] of Object.entries(Optim))
  if (Optimizer.prototype instanceof Optim.BaseOptimizer)
    PROGRAMS[name] = () => twoSteps(Optimizer);

function programTrials() {
  Tensor.training = true;
  return Object.entries(PROGRAMS).map(([name, work]) => ({
    name,
    prepare() {
      manualSeed(1);
      return work;
    },
  }));
}

module.exports = { opTrials, programTrials, refusalTrials };
