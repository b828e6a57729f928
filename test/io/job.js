"use strict";
// A small training job with everything that a checkpoint has to carry.

const { LRScheduler, Optim, Tensor, data, io, manualSeed, nn } = require("catniff-native");

function tinyModel() {
  const model = {
    encoder: new nn.Linear(3, 3),
    norm: new nn.BatchNorm(3),
    decoder: new nn.Linear(3, 3),
  };
  model.decoder.weight = model.encoder.weight;
  return model;
}

function adamW(params) {
  const groups = [{ params: params.slice(0, 2), weightDecay: 0 }, { params: params.slice(2) }];
  return new Optim.AdamW(groups, { lr: 0.05 });
}

function warmUpThenCosine(optimizer) {
  const { CosineAnnealingLR, LinearLR, SequentialLR } = LRScheduler;
  const phases = [new LinearLR(optimizer), new CosineAnnealingLR(optimizer, 10)];
  return new SequentialLR(optimizer, phases, [3]);
}

function makeJob(seed, makeOptimizer = adamW, makeScheduler = warmUpThenCosine) {
  manualSeed(seed);
  const model = tinyModel();
  const optimizer = makeOptimizer(nn.state.getParameters(model).filter((it) => it.requiresGrad));
  const samples = Tensor.arange(48).reshape([16, 3]).square().sin();
  const loader = new data.DataLoader(samples, { batchSize: 4, shuffle: true });
  return { model, optimizer, scheduler: makeScheduler(optimizer), loader };
}

/**
 * Takes this many steps, over as many epochs as that needs, and returns their losses. `afterStep`
 * gets the number taken so far.
 */
function train({ model, optimizer, scheduler, loader }, steps, afterStep = () => {}) {
  const losses = [];
  Tensor.training = true;
  while (losses.length < steps) {
    for (const batch of loader) {
      for (const param of nn.state.getParameters(model)) param.grad = undefined;
      const hidden = model.norm.forward(model.encoder.forward(batch)).dropout(0.25);
      const loss = model.decoder.forward(hidden).sub(batch).square().mean();
      loss.backward();
      optimizer.step();
      scheduler.step(loss.val());
      afterStep(losses.push(loss.val()));
      if (losses.length === steps) break;
    }
  }
  Tensor.training = false;
  return losses;
}

/** What a run does next, and where that leaves its model. */
function outcome(job, steps) {
  return { losses: train(job, steps), state: nn.state.getStateDict(job.model) };
}

/** The outcome of the steps that follow a save, in a run that does not stop for it. */
function outcomeAfterSave(job, path, before, after) {
  const saveAt = (step) => step === before && io.saveCheckpoint(path, job);
  saveAt(0);
  const losses = train(job, before + after, saveAt).slice(before);
  return { losses, state: nn.state.getStateDict(job.model) };
}

/** How test/fixtures/files/version-*.checkpoint were made. Those files must never be made again. */
function saveSample(path) {
  const job = makeJob(1);
  train(job, 6);
  io.saveCheckpoint(path, { ...job, meta: { step: 6, best: Infinity } });
  return job;
}

module.exports = { makeJob, outcome, outcomeAfterSave, saveSample, tinyModel, train };
