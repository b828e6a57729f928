"use strict";
// Does all that a script can do beside compile(...).async. scripts/test-threads.sh runs it under
// ThreadSanitizer, with --expose-gc. Each scene must also give what the plain functions give.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const { Worker, isMainThread, parentPort } = require("node:worker_threads");
const { Optim, Tensor, compile, manualSeed, nn, noGrad, setNumThreads } = require("catniff-native");

// Large enough for kernels and fused slices to be shared between threads.
const [BATCH, SIDE, CHANNELS, CLASSES] = [32, 16, 8, 10];
const ROUNDS = 4;
const WORKERS = 3;
const PAUSE_MS = 5;

/**
 * Lets the background thread get into a run, so that it is not this one that does all the work. It
 * takes no lock that the sanitizer could see as an ordering of the two.
 */
function pause() {
  for (const end = performance.now() + PAUSE_MS; performance.now() < end;);
}

/** @param {(fn: Function) => Function} wrap */
function createJob(wrap) {
  manualSeed(1);
  const model = new nn.Sequential([
    new nn.Conv2d(1, CHANNELS, 3, 1, 1, 1, 1, false),
    new nn.BatchNorm(CHANNELS),
    (x) => x.mul(0.5).add(1).tanh(),
    new nn.Dropout(0.1),
    new nn.Flatten(),
    new nn.Linear(CHANNELS * SIDE * SIDE, CLASSES),
  ]);
  const parameters = nn.state.getParameters(model).filter((it) => it.requiresGrad);
  const optimizer = new Optim.SGD(parameters, { lr: 1e-3, momentum: 0.9 });
  const images = Tensor.randn([BATCH, 1, SIDE, SIDE]);
  const labels = Tensor.randint([BATCH], 0, CLASSES, { dtype: "int32" });
  // `pending` has the latest results, which the promises give only once they are ready.
  const job = { images, optimizer, weight: parameters[0], pending: {} };
  job.train = wrap(() => {
    Tensor.training = true;
    const loss = model.forward(images).crossEntropy(labels);
    Tensor.training = false;
    loss.backward();
    optimizer.step();
    optimizer.zeroGrad();
    return (job.pending.loss = loss);
  });
  job.infer = wrap((input = images) => (job.pending.logits = noGrad(() => model.forward(input))));
  return job;
}

const inBackground = (fn) => compile(fn).async;
const meanSquare = (tensor) => tensor.square().mean().item();

/** Each acts while a training step and an inference are in flight, and may give a number. */
const SCENES = {
  "more calls": (job) => void [job.train(), job.infer()],
  "unrelated eager ops": () => meanSquare(Tensor.randn([256, 256]).exp()),
  "a read of a pending result": (job) => job.pending.loss.item(),
  "an op on a pending result": (job) => meanSquare(job.pending.logits),
  "a read of a weight in training": (job) => job.weight.value[0],
  "a write to an input": (job) => void job.images.value.fill(0.5),
  "a refill of an input's array": (job) => {
    const pixels = new Float32Array(job.images.numel).fill(1);
    job.infer(new Tensor(pixels, { shape: job.images.shape }));
    pause();
    pixels.fill(2);
    return meanSquare(job.pending.logits);
  },
  "a replaced weight": (job) => void job.weight.replace(Tensor.randn(job.weight.shape)),
  "an eager step on a weight that is being read": async (job) => {
    await job.infer();
    job.weight.grad = Tensor.ones(job.weight.shape);
    const logits = job.infer();
    pause();
    job.optimizer.step();
    job.optimizer.zeroGrad();
    return meanSquare(await logits);
  },
  "a compiled call that waits": (job) => compile(() => job.pending.logits.tanh().sum())().item(),
  "a read inside a call": (job) => void inBackground(() => meanSquare(job.weight))(),
  "dropped and disposed tensors": (job) => {
    const input = job.images.add(1);
    job.infer(input);
    input.dispose();
    job.pending.logits.dispose();
    job.pending = {};
    global.gc();
  },
  "other thread counts": () => {
    for (const count of [1, 4, 2, 3]) {
      setNumThreads(count);
      pause();
    }
  },
};

async function play(scene, wrap) {
  const job = createJob(wrap);
  const numbers = [];
  for (let round = 0; round < ROUNDS; round++) {
    const calls = [job.train(), job.infer()];
    // Alternately before the background thread has started, and after.
    if (round % 2 === 0) pause();
    numbers.push((await scene(job)) ?? 0);
    numbers.push(...(await Promise.all(calls)).map(meanSquare));
  }
  return [...numbers, meanSquare(await job.infer())];
}

async function checkScene(name, scene) {
  const expected = await play(scene, (fn) => fn);
  const actual = await play(scene, inBackground);
  const isClose = (it, i) => Math.abs(it - expected[i]) <= 1e-3 * (1 + Math.abs(expected[i]));
  assert(actual.every(isClose), `Beside ${name}, got ${actual} rather than ${expected}`);
}

async function trainForEver() {
  const job = createJob(inBackground);
  for (let running = job.train(); ;) {
    const earlier = running;
    running = Promise.all([job.infer(), job.train(), job.train()]);
    await earlier;
    parentPort.postMessage("running");
  }
}

/** The workers' runs compete with this thread's for the one pool. */
async function terminateWorkers() {
  const job = createJob(inBackground);
  for (let i = 0; i < WORKERS; i++) {
    const worker = new Worker(__filename);
    await once(worker, "message");
    await Promise.all([job.train(), worker.terminate()]);
  }
}

async function main() {
  setNumThreads(3);
  for (const [name, scene] of Object.entries(SCENES)) await checkScene(name, scene);
  await terminateWorkers();
  console.log("asynchronous calls: ok");

  // The process, too, ends with runs in flight.
  const job = createJob(inBackground);
  for (let round = 0; round < ROUNDS; round++) job.train();
  pause();
  process.exit(0);
}

if (isMainThread) main();
else trainForEver();
