"use strict";

const { Optim, Tensor, autocast, compile, io, nn } = require("catniff-native");
const { dataParallel, init } = require("catniff-native/distributed");
const { overRanks } = require("../shared/ranks");

/** @typedef {{ seconds: number, steps: number }} Budget training ends at either limit */

const PEAK_LEARNING_RATE = 3e-3;
const WARM_UP_SHARE = 0.05;

/**
 * Rises, then falls to zero. It follows the budget rather than the step count, so that a timed run
 * ends fully annealed on a fast machine and on a slow one.
 * @param {number} done
 */
function learningRate(done) {
  return PEAK_LEARNING_RATE * Math.min(done / WARM_UP_SHARE, (1 - done) / (1 - WARM_UP_SHARE));
}

class Trainer {
  /** Over all ranks, and over the runs that this one resumes. */
  spent = { steps: 0, tokens: 0, seconds: 0 };

  /**
   * @param {import("./model").Gpt} model
   * @param {import("./corpus").Corpus} corpus
   * @param {Budget} budget
   * @param {boolean} [bf16]
   */
  constructor(model, corpus, budget, bf16 = false) {
    this.bf16 = bf16;
    this.model = model;
    this.corpus = corpus;
    this.budget = budget;
    const parameters = nn.state.getParameters(model);
    const adamW = new Optim.AdamW(parameters, { betas: [0.9, 0.99], weightDecay: 0.1 });
    this.optimizer = dataParallel(model, adamW);
  }

  /** The share of the budget that is spent, from 0 to 1. */
  get done() {
    return this.#doneAfter(this.spent.steps, this.spent.seconds);
  }

  /**
   * @param {number} steps
   * @param {number} seconds
   */
  #doneAfter(steps, seconds) {
    return Math.min(1, Math.max(steps / this.budget.steps, seconds / this.budget.seconds));
  }

  /** It reads no value, so that all its kernels are planned together. */
  #learn = compile((/** @type {import("./corpus").Batch} */ { inputs, targets }) => {
    Tensor.training = true;
    const loss = autocast(() => this.model.loss(inputs, targets), { enabled: this.bf16 });
    Tensor.training = false;
    loss.backward();
    this.optimizer.step();
    this.optimizer.zeroGrad();
    return loss;
  });

  /** @returns {number} the loss before the step */
  step() {
    const { optimizer, spent } = this;
    const place = init();
    const startTime = performance.now();
    const clock = () => spent.seconds + overRanks("max", (performance.now() - startTime) / 1000);

    const batch = this.corpus.trainingBatch(place);
    // Taken within the step, so that neither the first step nor the last has a rate of zero.
    optimizer.lr = learningRate(this.#doneAfter(spent.steps + 0.5, clock()));
    const loss = this.#learn(batch);

    const meanLoss = overRanks("mean", Number(loss.val()));
    spent.steps++;
    spent.tokens += batch.inputs.numel * place.worldSize;
    spent.seconds = clock();
    return meanLoss;
  }

  /**
   * @param {string} file
   * @param {object} about more for the checkpoint's `meta`
   */
  save(file, about) {
    const { model, optimizer, budget, spent } = this;
    io.saveCheckpoint(file, { model, optimizer, meta: { ...about, budget, spent } });
  }

  /** @param {string} file */
  resume(file) {
    const { model, optimizer } = this;
    this.spent = io.loadCheckpoint(file, { model, optimizer }).spent;
  }
}

module.exports = { Trainer };
