"use strict";
// Small programs that could hold too much memory or force slow collections. Given one's name, this
// runs it and prints what it cost.

const { PerformanceObserver, constants } = require("node:perf_hooks");
const { setImmediate: turn } = require("node:timers/promises");
const { Optim, Tensor, autograd, memoryStats, nn, noGrad } = require("../..");
const { peakRss } = require("../support/memory");

const MB = 2 ** 20;
const leaf = (shape) => Tensor.randn(shape, { requiresGrad: true });

const HUNGRY = {
  "cat in a loop"() {
    let x = leaf([1, 512]);
    for (let i = 0; i < 800; i++) x = x.cat(leaf([1, 512]));
    x.sum().backward();
  },
  "a chain of adds"() {
    const b = leaf([1e6]);
    let y = b;
    for (let i = 0; i < 100; i++) y = y.add(b);
    y.sum().backward();
  },
  "a running count of hits"() {
    const model = new nn.Sequential([
      new nn.Linear(784, 512),
      (x) => x.relu(),
      new nn.Linear(512, 1),
    ]);
    const labels = Tensor.ones([128, 1]);
    let hits = new Tensor(0);
    for (let step = 0; step < 300; step++) {
      const scores = model.forward(Tensor.randn([128, 784]));
      hits = hits.add(scores.gt(0).eq(labels).sum());
    }
  },
  "attention with dropout"() {
    Tensor.training = true;
    const q = leaf([1, 2, 4096, 32]);
    q.scaledDotProductAttention(q, q, undefined, 0.1, true).sum().backward();
  },
  "second order through slices"() {
    const x = leaf([300, 2048]);
    let sum = new Tensor(0);
    for (let i = 0; i < 300; i++) {
      const row = x.slice([[i, i + 1]]);
      sum = sum.add(row.tanh().sum());
    }
    autograd.grad(sum, [x], { createGraph: true })[0].square().sum().backward();
  },
  "an LSTM cell whose weight was read"() {
    const cell = new nn.LSTMCell(256, 256);
    const x = Tensor.randn([1, 256]);
    void cell.weightII.value;
    let state = [x, x];
    for (let step = 0; step < 300; step++) state = cell.forward(x, ...state);
    state[0].sum().backward();
  },
  "loading a large tensor"() {
    nn.state.loadStateDict({ table: Tensor.zeros([5e5, 32]) }, { table: Tensor.ones([5e5, 32]) });
  },
};

async function keepLosses(count, between) {
  const model = new nn.Sequential([
    new nn.Linear(32, 256),
    (x) => x.gelu().tanh().layerNorm([256]).relu(),
    new nn.Linear(256, 10),
  ]);
  const optimizer = new Optim.Adam(nn.state.getParameters(model));
  const recent = [];
  for (let step = 0; step < 80; step++) {
    const output = model.forward(Tensor.randn([8192, 32]));
    const loss = output.square().mean();
    loss.backward();
    optimizer.step();
    recent[step % count] = loss;
    if (between) await between();
  }
}

// These run beside a JS heap of about 100 MB.
const LONG_RUNNING = {
  "keeping the latest loss": () => keepLosses(1, turn),
  "keeping a few losses, and never awaiting": () => keepLosses(3),
  async "serving large weights"() {
    const layer = new nn.Linear(8192, 8192);
    // The policy's own tests cover the minutes that follow.
    for (const end = performance.now() + 3000; performance.now() < end; await turn())
      noGrad(() =>
        layer
          .forward(Tensor.randn([1, 8192]))
          .sum()
          .item(),
      );
  },
};

function measureHungry(program) {
  const before = peakRss();
  program();
  return { addedMb: (peakRss() - before) / MB };
}

async function measureLongRunning(program) {
  globalThis.cache = Array.from({ length: 5e5 }, (_, id) => ({ id, name: `u${id}`, tags: [id] }));
  const entries = [];
  const observer = new PerformanceObserver((list) => entries.push(...list.getEntries()));
  observer.observe({ entryTypes: ["gc"] });
  await program();
  await turn();
  await turn();
  const forced = [...entries, ...observer.takeRecords()].filter(
    ({ detail }) =>
      detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR &&
      detail.flags & constants.NODE_PERFORMANCE_GC_FLAGS_FORCED,
  );
  return { forced: forced.length, peakMb: memoryStats().peakBytes / MB };
}

async function main(name) {
  const cost =
    name in HUNGRY ? measureHungry(HUNGRY[name]) : await measureLongRunning(LONG_RUNNING[name]);
  console.log(JSON.stringify(cost));
}

main(process.argv[2]);
