"use strict";

const {
  LRScheduler,
  Optim,
  Tensor,
  autocast,
  compile,
  data,
  io,
  nn,
  noGrad,
} = require("catniff-native");
const { dataParallel, init } = require("catniff-native/distributed");
const { overRanks } = require("../shared/ranks");
const { LossCurve } = require("./loss-curve");
const { JOB, createModel } = require("./model");

/** @import { Split } from "./dataset" */

/** Ranks share it out, so that a job learns alike on any number of them. */
const BATCH_SIZE = 64;
const TEST_BATCH_SIZE = 100;
const PEAK_LEARNING_RATE = 3e-3;
const WEIGHT_DECAY = 0.05;

class Trainer {
  /** Spent on steps, in this run and those that it resumes. */
  seconds = 0;
  curve = new LossCurve();

  /**
   * @param {Split} split
   * @param {{ epochs: number, device: string, bf16?: boolean }} settings
   */
  constructor(split, { epochs, device, bf16 = false }) {
    this.bf16 = bf16;
    this.epochs = epochs;
    this.device = device;
    this.model = createModel(device);
    const { worldSize } = init();
    const batchSize = Math.ceil(BATCH_SIZE / worldSize);
    this.samplesPerStep = batchSize * worldSize;
    this.loader = new data.DataLoader(split, { batchSize, shuffle: true, device });
    const parameters = nn.state.getParameters(this.model).filter((it) => it.requiresGrad);
    const adamW = new Optim.AdamW(parameters, { weightDecay: WEIGHT_DECAY });
    this.optimizer = dataParallel(this.model, adamW);
    this.scheduler = this.#scheduleFromHere();
  }

  /** How many epochs are behind, with the fraction of the present one. */
  get epochsDone() {
    const { epoch, position, samples } = this.loader.stateDict();
    return epoch + position / samples;
  }

  /** It is not saved, since a resumed run may have other ranks or more epochs. */
  #scheduleFromHere() {
    const { loader, optimizer } = this;
    const { epoch, position } = loader.stateDict();
    const totalSteps = this.epochs * loader.length;
    const stepsDone = epoch * loader.length + Math.floor(position / this.samplesPerStep);
    const lastEpoch = Math.min(stepsDone, totalSteps) - 1;
    return new LRScheduler.OneCycleLR(optimizer, PEAK_LEARNING_RATE, totalSteps, { lastEpoch });
  }

  /** It reads no value, so that all its kernels are planned together. */
  #learn = compile((/** @type {Split} */ { images, labels }) => {
    Tensor.training = true;
    const logits = autocast(() => this.model.forward(images), { enabled: this.bf16 });
    const loss = logits.crossEntropy(labels);
    Tensor.training = false;
    loss.backward();
    this.optimizer.step();
    this.optimizer.zeroGrad();
    return loss;
  });

  /**
   * @param {Split} batch
   * @returns {number} the loss before the step
   */
  step(batch) {
    const startTime = performance.now();
    const loss = this.#learn(batch);
    this.scheduler.step();

    const meanLoss = overRanks("mean", Number(loss.val()));
    this.curve.addTraining(this.epochsDone, meanLoss);
    this.seconds += (performance.now() - startTime) / 1000;
    return meanLoss;
  }

  /**
   * Scores a whole split on this rank alone.
   * @param {Split} split
   */
  evaluate(split) {
    const options = { batchSize: TEST_BATCH_SIZE, device: this.device, shard: false };
    let [loss, correct] = [0, 0];
    for (const { images, labels } of new data.DataLoader(split, options)) {
      const logits = noGrad(() => this.model.forward(images));
      loss += Number(logits.crossEntropy(labels, { reduction: "sum" }).val());
      correct += Number(logits.argmax(1).eq(labels).sum().val());
    }
    return { loss: loss / split.labels.numel, accuracy: correct / split.labels.numel };
  }

  /** @param {string} file */
  save(file) {
    const { model, optimizer, loader, epochs, seconds, curve } = this;
    const meta = {
      job: JOB,
      images: loader.tensors.labels.numel,
      epochs,
      seconds,
      curve: { ...curve },
    };
    io.saveCheckpoint(file, { model, optimizer, loader, meta });
  }

  /** @param {string} file */
  resume(file) {
    const { model, optimizer, loader } = this;
    const { seconds, curve } = io.loadCheckpoint(file, { model, optimizer, loader });
    this.seconds = seconds;
    Object.assign(this.curve, curve);
    this.scheduler = this.#scheduleFromHere();
  }
}

module.exports = { Trainer };
