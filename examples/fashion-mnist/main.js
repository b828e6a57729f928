"use strict";

// Trains a small CNN on Fashion-MNIST. `--help` lists the options.

const fs = require("node:fs");
const path = require("node:path");
const { manualSeed } = require("catniff-native");
const { init } = require("catniff-native/distributed");
const {
  checkWritable,
  earlierRun,
  sayHowToResume,
  unusedCheckpoint,
} = require("../shared/checkpoints");
const { interruptibly } = require("../shared/interruption");
const { UsageError, checkDevice, parseFlags, parsers, runProgram } = require("../shared/program");
const { Progress } = require("../shared/progress");
const { describeHardware, isLeader, say } = require("../shared/ranks");
const { readSplit } = require("./dataset");
const { JOB } = require("./model");
const { Trainer } = require("./training");

/** @import { Split } from "./dataset" */

const DEFAULTS = { data: "/usr/share/datasets/fashion-mnist", device: "cpu", seed: 1 };
const DEFAULT_EPOCHS = 3;

const USAGE = `Usage: node examples/fashion-mnist/main.js [options]

Trains a CNN on Fashion-MNIST. It saves a checkpoint and a loss curve after each epoch and on Ctrl-C.

  --data DIR         folder of the four IDX files (default: ${DEFAULTS.data})
  --epochs N         epochs in all (default: ${DEFAULT_EPOCHS}, or those of the run that is resumed)
  --seed N           seed for the weights and the batches (default: ${DEFAULTS.seed})
  --device NAME      device to train on (default: ${DEFAULTS.device})
  --bf16             train under autocast, in bfloat16 where that is faster
  --checkpoint FILE  save to FILE, and resume from it if it exists (default: a new file here)
  --plot FILE        the loss curve's SVG (default: the checkpoint's name, ending in -loss.svg)
  -h, --help         show this help`;

/** @param {number} share */
const percent = (share) => `${(100 * share).toFixed(2)}%`;

/**
 * @param {{ epoch: number } & import("../shared/progress").Status} status
 * @param {number} loss
 */
function describeStep({ epoch }, loss) {
  return `epoch ${epoch.toFixed(2)}  loss ${loss.toFixed(3)}`;
}

/**
 * Trains to the end of the present epoch.
 * @param {Trainer} trainer
 * @param {() => Promise<boolean>} stopRequested
 * @returns {Promise<boolean>} whether it got there
 */
async function finishEpoch(trainer, stopRequested) {
  const progress = new Progress(isLeader() ? process.stdout : null, describeStep);
  try {
    for (const batch of trainer.loader) {
      const loss = trainer.step(batch);
      const { epochsDone: epoch, seconds } = trainer;
      progress.update({ epoch, loss, seconds, done: epoch / trainer.epochs });
      if (await stopRequested()) return false;
    }
    return true;
  } finally {
    progress.endLine();
  }
}

/**
 * Only rank 0 tests: batch-norm statistics differ between ranks, and its own are the ones saved.
 * @param {Trainer} trainer
 * @param {Split} testSplit
 */
function testEpoch(trainer, testSplit) {
  const { epoch } = trainer.loader;
  const { loss, accuracy } = trainer.evaluate(testSplit);
  trainer.curve.test.push({ epoch, loss });
  say(
    `Epoch ${epoch} of ${trainer.epochs}: test loss ${loss.toFixed(3)}, ${percent(accuracy)} right`,
  );
}

runProgram(async (args) => {
  const { text, count, seed } = parsers;
  const flags = { data: text, epochs: count, seed, device: text, checkpoint: text, plot: text };
  const options = { ...DEFAULTS, ...parseFlags(args, { ...flags, bf16: Boolean }) };
  if (options.help) return console.log(USAGE);
  const { data: folder, device, bf16, checkpoint = unusedCheckpoint(JOB) } = options;
  const plot = options.plot ?? `${checkpoint.replace(/\.safetensors$/, "")}-loss.svg`;
  if (path.resolve(plot) === path.resolve(checkpoint))
    throw new UsageError("--plot and --checkpoint must name different files");
  init();
  checkDevice(device);
  [checkpoint, plot].forEach(checkWritable);

  const [trainingSplit, testSplit] = [readSplit(folder, "train"), readSplit(folder, "t10k")];
  const earlier = earlierRun(options.checkpoint, JOB);
  const images = trainingSplit.labels.numel;
  if (earlier && earlier.images !== images)
    throw new UsageError(`"${checkpoint}" was trained on ${earlier.images} images, not ${images}`);
  manualSeed(options.seed);
  const epochs = options.epochs ?? earlier?.epochs ?? DEFAULT_EPOCHS;
  const trainer = new Trainer(trainingSplit, { epochs, device, bf16 });
  if (earlier) trainer.resume(checkpoint);

  say(`Data:   ${folder}, ${images} images to train on, ${testSplit.labels.numel} to test`);
  say(`Device: ${describeHardware(device, bf16)}\n`);
  if (earlier) say(`Resuming ${checkpoint} at epoch ${trainer.epochsDone.toFixed(2)}`);

  const drawCurve = () => isLeader() && fs.writeFileSync(plot, trainer.curve.toSvg(epochs));
  const interrupted = await interruptibly(async (stopRequested) => {
    while (trainer.loader.epoch < epochs) {
      const finished = await finishEpoch(trainer, stopRequested);
      if (finished && isLeader()) testEpoch(trainer, testSplit);
      trainer.save(checkpoint);
      drawCurve();
      if (!finished) return sayHowToResume(checkpoint);
    }
  });
  if (interrupted || !isLeader()) return;
  // A run that was already finished has drawn nothing yet.
  drawCurve();
  say(`\nTest accuracy: ${percent(trainer.evaluate(testSplit).accuracy)}`);
  say(`Checkpoint:    ${checkpoint}\nLoss curve:    ${plot}`);
});
