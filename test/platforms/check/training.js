"use strict";
// A small convolutional network learns to tell bright rows from bright columns.

const assert = require("node:assert/strict");
const fs = require("node:fs");

const { load } = require("./installed");

const [BATCH, SIDE] = [16, 12];
const HALF = 8;

class Run {
  constructor({ seed = 1, threads = 3, compiled = false } = {}) {
    const { Optim, Tensor, compile, manualSeed, nn, setNumThreads } = load();
    setNumThreads(threads);
    manualSeed(seed);
    const model = new nn.Sequential([
      new nn.Conv2d(1, 8, 3),
      (x) => x.gelu().reshape([BATCH, -1]),
      new nn.Linear(8 * (SIDE - 2) ** 2, 48),
      new nn.LayerNorm(48),
      (x) => x.tanh(),
      new nn.Linear(48, 2),
    ]);
    const optimizer = new Optim.AdamW(nn.state.getParameters(model), { lr: 0.002 });
    const kinds = Array.from({ length: BATCH }, (_, image) => image % 2);
    const labels = new Tensor(kinds, { dtype: "int32" });
    const stripes = (kind) =>
      Array.from({ length: SIDE ** 2 }, (_, i) => (kind ? Math.floor(i / SIDE) : i) % 2);
    const images = new Tensor(kinds.flatMap(stripes), { shape: [BATCH, 1, SIDE, SIDE] });

    const step = () => {
      // The noise makes a resumed run depend on the generator's state.
      const loss = model.forward(images.add(Tensor.randn(images.shape))).crossEntropy(labels);
      optimizer.zeroGrad();
      loss.backward();
      optimizer.step();
      return loss;
    };
    this.step = compiled ? compile(step) : step;
    this.parts = { model, optimizer };
  }

  /** Returns the losses. */
  advance(steps = HALF) {
    return Array.from({ length: steps }, () => this.step().item());
  }

  save(file, meta) {
    load().io.saveCheckpoint(file, { ...this.parts, meta });
  }

  load(file) {
    return load().io.loadCheckpoint(file, this.parts);
  }
}

function assertClose(losses, expected, what) {
  const isClose = losses.every((loss, i) => Math.abs(loss - expected[i]) <= 1e-3 * expected[i]);
  assert.ok(isClose, `${what} gives the losses ${losses}, not ${expected}.`);
}

function train(options) {
  return new Run(options).advance();
}

/** Returns all the losses of a run, once its second half has been repeated from a checkpoint. */
function trainAndResume(file, options) {
  const run = new Run(options);
  // The second save has a file to replace.
  run.save(file);
  const first = run.advance();
  run.save(file);
  const second = run.advance();

  const resumed = new Run({ ...options, seed: 2 });
  resumed.load(file);
  assert.deepEqual(resumed.advance(), second, "The resumed run's losses differ.");
  // The last bit of a weight or a moment seldom shows in a loss.
  const [ours, theirs] = [run, resumed].map((each) => {
    each.save(file);
    return fs.readFileSync(file);
  });
  assert.ok(ours.equals(theirs), "The resumed run ends in another state.");
  return [...first, ...second];
}

/** Returns the first loss and the last. */
async function checkTraining(file) {
  const eager = trainAndResume(file);
  assert.ok(eager[0] > 0.4 && eager.at(-1) < 0.05, `It did not learn: ${eager}`);
  assert.deepEqual(train({ threads: 1 }), eager.slice(0, HALF), "One thread differs from three.");

  const compiled = trainAndResume(file, { compiled: true });
  assertClose(compiled, eager, "The compiled step");

  const { step } = new Run({ compiled: true });
  for (const expected of compiled.slice(0, 3)) assert.equal((await step.async()).item(), expected);
  return [eager[0], eager.at(-1)];
}

/** Saves a run after two steps, with the losses of the next two. */
function leaveCheckpoint(file) {
  const next = new Run().advance(4).slice(2);
  const run = new Run();
  run.advance(2);
  run.save(file, { next });
}

/** Platforms round differently, so the losses have only to come close. */
function continueFrom(file) {
  const run = new Run({ seed: 2 });
  const { next } = run.load(file);
  assertClose(run.advance(next.length), next, "Continuing");
}

module.exports = { checkTraining, continueFrom, leaveCheckpoint, train };
