"use strict";
// The jobs that workers.test.js runs on worker threads. Loading this does not load the library.

const { once } = require("node:events");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

const JOBS = {
  /** Large enough to use the thread pool and to make garbage. Returns the losses. */
  train({ Optim, Tensor, manualSeed, nn }) {
    manualSeed(11);
    const layer = new nn.Linear(96, 96);
    const optimizer = new Optim.Adam(nn.state.getParameters(layer), { lr: 0.01 });
    return Array.from({ length: 30 }, () => {
      const loss = layer
        .forward(Tensor.randn([512, 96]))
        .gelu()
        .square()
        .mean();
      loss.backward();
      optimizer.step();
      return loss.val();
    });
  },

  /** Its result depends on this thread's own seed and `Tensor.training`. */
  dropOut({ Tensor, manualSeed }, seed) {
    const untouched = Tensor.training === false;
    Tensor.training = seed % 2 === 1;
    manualSeed(seed);
    const x = Tensor.randn([200, 200], { requiresGrad: true });
    x.mm(x.dropout(0.5)).tanh().sum().backward();
    return [untouched, x.grad.sum().val(), x.dropout(0.5).eq(0).any().val()];
  },

  holdAndMultiply(lib, megabytes) {
    globalThis.held = lib.Tensor.ones([megabytes, 2 ** 18]);
    JOBS.multiplyForever(lib);
  },

  transfer({ Tensor }) {
    const { buffer } = Tensor.ones([100_000]).mul(3).value;
    parentPort.postMessage(buffer, [buffer]);
  },

  multiplyForever({ Tensor }) {
    const x = Tensor.rand([400, 400], { requiresGrad: true });
    parentPort.postMessage("busy");
    for (;;) x.mm(x).softmax().backward();
  },

  allocateForever({ Tensor }) {
    const x = Tensor.ones([2 ** 18]);
    parentPort.postMessage("busy");
    for (;;) x.add(1).value[0] = x.mul(2).numel;
  },

  stayInBackward({ Tensor }) {
    const y = Tensor.ones([1000], { requiresGrad: true }).exp();
    y.gradFn = () => {
      parentPort.postMessage("busy");
      for (;;) y.grad.exp();
    };
    y.sum().backward();
  },
};

/** Resolves at the worker's first message. */
async function start(job, argument) {
  const worker = new Worker(__filename, { workerData: { job, argument }, execArgv: [] });
  const exited = once(worker, "exit");
  const [message] = await once(worker, "message");
  return { worker, message, exited };
}

/** Resolves with the job's result, once its worker has ended. */
async function finish(job, argument) {
  const { message, exited } = await start(job, argument);
  await exited;
  return message;
}

if (!isMainThread)
  parentPort.postMessage(JOBS[workerData.job](require("../../lib"), workerData.argument));

module.exports = { JOBS, finish, start };
