"use strict";
// Compares a model or a tokenizer with the answers that scripts/record-models.py recorded.

const fs = require("node:fs");
const path = require("node:path");

const { Optim, Tensor, noGrad } = require("../../lib");

const FIXTURES = path.join(__dirname, "..", "fixtures", "models");

function fixture(...names) {
  return path.join(FIXTURES, ...names);
}

function editJson(file, changes) {
  fs.writeFileSync(file, JSON.stringify({ ...JSON.parse(fs.readFileSync(file)), ...changes }));
}

/** Copies a fixture to a folder, with some settings changed. */
function variant(name, folder, changes = {}, file = "config.json") {
  fs.cpSync(fixture(name), folder, { recursive: true });
  editJson(path.join(folder, file), changes);
  return folder;
}

function images(shape) {
  const length = shape.reduce((product, size) => product * size);
  const waves = Float32Array.from({ length }, (_, i) => Math.sin(i * 0.37) * Math.cos(i * 0.011));
  return new Tensor(waves, { shape });
}

function run(model, { ids, images: shape, ...options }) {
  return model.forward(ids ?? images(shape), options);
}

function expectNear(got, want, tolerance) {
  expect(got.map((it, i) => (Math.abs(it - want[i]) <= tolerance ? want[i] : it))).toEqual(want);
}

function expectOutputs(model, { inputs, outputs }, tolerance) {
  const found = noGrad(() => run(model, inputs));
  for (const [name, { shape, at, values }] of Object.entries(outputs)) {
    expect(found[name].shape).toEqual(shape);
    const all = found[name].cast("float32").toTypedArray();
    const picked = at.map((i) => all[i]);
    expectNear(picked, values, tolerance);
  }
}

function expectTokens(model, { ids, attentionMask, runs }) {
  for (const { options, tokens } of runs)
    expect(model.generate(ids, { attentionMask, ...options }).val()).toEqual(tokens);
}

function expectLosses(model, { inputs, training: { lr, losses, trains = false } }, tolerance) {
  model.train(trains);
  const trained = model.parameters().filter((it) => it.requiresGrad);
  const optimizer = new Optim.SGD(trained, { lr });
  const found = losses.map(() => {
    const output = run(model, inputs);
    const loss = output.loss ?? output.lastHiddenState.select(1, 0).select(1, 0).square().mean();
    loss.backward();
    optimizer.step();
    return loss.item();
  });
  expectNear(found, losses, tolerance);
}

/** It trains the model. */
function replayModel(model, recorded, tolerance) {
  expectOutputs(model, recorded, tolerance);
  if (recorded.generation) expectTokens(model, recorded.generation);
  if (recorded.training) expectLosses(model, recorded, tolerance);
}

function replayTokenizer(tokenizer, { texts, pairs, ids, pairIds, decoded, plain, special }) {
  expect(texts.map((text) => tokenizer.encode(text))).toEqual(ids);
  for (const [limit, rows] of Object.entries(pairIds)) {
    const maxLength = Number(limit);
    const found = texts.map((text, i) => tokenizer.encode(text, { pair: pairs[i], maxLength }));
    expect(found).toEqual(rows);
  }
  expect(ids.map((row) => tokenizer.decode(row))).toEqual(decoded);
  expect(ids.map((row) => tokenizer.decode(row, { skipSpecialTokens: true }))).toEqual(plain);
  for (const [name, id] of Object.entries(special)) expect(tokenizer[name] ?? null).toBe(id);
}

module.exports = {
  editJson,
  expectOutputs,
  fixture,
  images,
  replayModel,
  replayTokenizer,
  run,
  variant,
};
