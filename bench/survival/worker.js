"use strict";
// Runs one job for ./run.js, and prints its figure.

const { monitorEventLoopDelay } = require("node:perf_hooks");
const { setTimeout: sleep } = require("node:timers/promises");
const { Optim, Tensor, compile, nn } = require("catniff-native");

const { gpt } = require("../catniff/models/gpt");
const { stepOf } = require("../catniff/step");

const MODEL = { vocabSize: 96, context: 64, width: 128, heads: 4, layers: 4, batch: 16 };
const LARGEST_BATCH = 900;

/** @param {number} seconds */
function endIn(seconds) {
  const end = performance.now() + 1000 * seconds;
  return () => performance.now() >= end;
}

/** @type {Record<string, (seconds: number) => number | Promise<number>>} */
const JOBS = {
  /** The percentage of one core that the process uses after it has trained. */
  async idle(seconds) {
    stepOf(gpt(MODEL))();
    await sleep(200);
    const before = process.cpuUsage();
    await sleep(1000 * seconds);
    const { user, system } = process.cpuUsage(before);
    return (100 * (user + system)) / (1e6 * seconds);
  },

  /** Seconds for a step. */
  train(seconds) {
    const step = stepOf(gpt(MODEL));
    step();
    const start = performance.now();
    let steps = 0;
    for (const ended = endIn(seconds); !ended(); steps++) step();
    return (performance.now() - start) / 1000 / steps;
  },

  /** In milliseconds, while steps of about a tenth of a second run through compile's async. */
  async delay(seconds) {
    const step = compile(stepOf(gpt({ ...MODEL, batch: 4 * MODEL.batch })));
    await step.async();
    const histogram = monitorEventLoopDelay({ resolution: 1 });
    histogram.enable();
    for (const ended = endIn(seconds); !ended();) await step.async();
    return histogram.percentile(99) / 1e6;
  },

  /** How far the peak RSS of the last third of the time is above that of the first, in MB. */
  soak(seconds) {
    const layers = [new nn.Linear(256, 512), new nn.Linear(512, 10)];
    const optimizer = new Optim.Adam(nn.state.getParameters(layers));
    let step = 0;
    const [first, , last] = [0, 0, 0].map((peak) => {
      for (const ended = endIn(seconds / 3); !ended(); step++) {
        const batch = 1 + ((step * 7919) % LARGEST_BATCH);
        const logits = layers[1].forward(layers[0].forward(Tensor.randn([batch, 256])).gelu());
        logits.crossEntropy(Tensor.randint([batch], 0, 10)).backward();
        optimizer.step();
        peak = Math.max(peak, process.memoryUsage.rss());
      }
      return peak;
    });
    return (last - first) / 2 ** 20;
  },
};

const [job, seconds] = process.argv.slice(2);
Promise.resolve(JOBS[job](Number(seconds))).then((figure) => console.log(String(figure)));
