"use strict";

// Learns to tell apart the subfolders of a folder of images. `--help` lists the options.

const { LRScheduler, Optim, compile, data, io, manualSeed, noGrad } = require("catniff-native");
const { checkWritable, unusedCheckpoint } = require("../shared/checkpoints");
const { UsageError, checkDevice, parseFlags, parsers, runProgram } = require("../shared/program");
const { Progress } = require("../shared/progress");
const { createResNet } = require("./resnet");
const { writeSampleFolder } = require("./sample-folder");

/** @import { Tensor, nn } from "catniff-native" */

const BATCH_SIZE = 16;
const PEAK_LEARNING_RATE = 5e-3;
const HELD_OUT = 0.2;
const [MEAN, DEVIATION] = [0.45, 0.25];
const DEFAULTS = { epochs: 8, size: 48, seed: 1, device: "cpu" };

const USAGE = `Usage: node examples/image-folder/main.js [options]

Trains a small ResNet on images, and saves the weights of its best epoch. It needs the package sharp.

  --data DIR     a folder with a subfolder of images for each class (default: generated shapes)
  --size N       the side that images are scaled to (default: ${DEFAULTS.size})
  --epochs N     (default: ${DEFAULTS.epochs})
  --seed N       seed for the split, the weights and the batches (default: ${DEFAULTS.seed})
  --device NAME  device to train on (default: ${DEFAULTS.device})
  --out FILE     the safetensors file to write (default: a new file here)
  -h, --help     show this help`;

/**
 * @param {nn.Sequential} model
 * @param {AsyncIterable<[Tensor, Tensor]>} batches
 */
async function countCorrect(model, batches) {
  let correct = 0;
  for await (const [images, labels] of batches) {
    const logits = noGrad(() => model.forward(data.normalize(images, MEAN, DEVIATION)));
    correct += logits.argmax(1).eq(labels).sum().item();
  }
  return correct;
}

runProgram(async (args) => {
  const { text, count, seed, wholeNumber } = parsers;
  const flags = { data: text, size: wholeNumber(16, 1024), epochs: count, seed, device: text };
  const options = { ...DEFAULTS, ...parseFlags(args, { ...flags, out: text }) };
  if (options.help) return console.log(USAGE);
  const { size, epochs, device, out = unusedCheckpoint("classifier") } = options;
  checkDevice(device);
  checkWritable(out);

  manualSeed(options.seed);
  const photos = data.imageFolder(options.data ?? (await writeSampleFolder()), { size });
  const { classes, length } = photos;
  if (classes.length < 2) throw new UsageError("--data needs at least two subfolders of images");
  const testCount = Math.ceil(HELD_OUT * length);
  const [train, test] = data.randomSplit(photos, [length - testCount, testCount]);
  const loader = new data.DataLoader(train, { batchSize: BATCH_SIZE, shuffle: true, device });
  const testLoader = new data.DataLoader(test, { batchSize: BATCH_SIZE, device });
  console.log(
    `${classes.length} classes, ${train.length} images to train on, ${testCount} held out`,
  );

  const model = createResNet(classes.length).to(device);
  const optimizer = new Optim.AdamW(model.parameters());
  const totalSteps = epochs * loader.length;
  const scheduler = new LRScheduler.OneCycleLR(optimizer, PEAK_LEARNING_RATE, totalSteps);
  const step = compile((/** @type {Tensor} */ images, /** @type {Tensor} */ labels) => {
    const varied = data.randomFlip(data.randomCrop(images, size, { padding: 4 }));
    const loss = model.forward(data.normalize(varied, MEAN, DEVIATION)).crossEntropy(labels);
    loss.backward();
    optimizer.step();
    return loss;
  });

  const describe = (/** @type {unknown} */ _, /** @type {number} */ loss) =>
    `step ${scheduler.lastEpoch}  loss ${loss.toFixed(3)}`;
  const [progress, startTime] = [new Progress(process.stdout, describe), performance.now()];
  let best = -1;
  for (let epoch = 1; epoch <= epochs; epoch++) {
    model.train();
    for await (const [images, labels] of loader) {
      const loss = step(images, labels).item();
      scheduler.step();
      const seconds = (performance.now() - startTime) / 1000;
      progress.update({ loss, seconds, done: scheduler.lastEpoch / totalSteps });
    }
    progress.endLine();
    const correct = await countCorrect(model.eval(), testLoader);
    console.log(`Epoch ${epoch} of ${epochs}: ${correct} of ${testCount} right`);
    if (correct < best) continue;
    best = correct;
    io.saveSafetensors(out, model.stateDict(), {
      classes: JSON.stringify(classes),
      size: `${size}`,
    });
  }
  console.log(`Best accuracy: ${((100 * best) / testCount).toFixed(1)}%\nWeights: ${out}`);
});
