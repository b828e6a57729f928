"use strict";
// Replays the values and gradients that scripts/recording.py took from PyTorch.

const fs = require("node:fs");
const path = require("node:path");

const { Tensor, autograd, linalg, nn } = require("../../lib");
const { compare } = require("../conformance/compare");
const { inputValues } = require("../conformance/numbers");
const { canRun } = require("./lapack");
const { valuesOf } = require("./values");

const FIXTURES = path.join(__dirname, "..", "fixtures", "recorded");

const recordedCases = fs
  .readdirSync(FIXTURES)
  .flatMap((file) => require(path.join(FIXTURES, file)))
  .filter(({ code }) => canRun(code))
  .map((recorded) => {
    const shapes = Object.entries(recorded.in).map(([name, { shape }]) => `${name} [${shape}]`);
    return { ...recorded, title: `${recorded.code} for ${shapes.join(", ")}` };
  });

const toPlain = (tensor) => ({ shape: tensor.shape, dtype: tensor.dtype, data: valuesOf(tensor) });
const total = (tensors) => tensors.map((it) => it.sum()).reduce((sum, term) => sum.add(term));
const squaredLength = (tensors) => total(tensors.map((it) => it.square()));

/** Throws at the first number that differs from PyTorch's. */
function replay(recorded, device) {
  const inputs = {};
  for (const [name, spec] of Object.entries(recorded.in)) {
    inputs[name] = new Tensor(inputValues(spec), { shape: spec.shape, dtype: spec.dtype, device });
  }
  const names = Object.keys(recorded.grads[0] ?? {});
  const points = names.map((name) => inputs[name]);
  const expression = new Function(
    "Tensor",
    "nn",
    "linalg",
    `{ ${Object.keys(inputs)} }`,
    `return ${recorded.code}`,
  );
  const run = (...leaves) => {
    const moved = Object.fromEntries(leaves.map((leaf, i) => [names[i], leaf]));
    return [expression(Tensor, nn, linalg, { ...inputs, ...moved })].flat();
  };
  const loss = (...leaves) => total(run(...leaves).map((it) => it.sin()));
  const check = (what, got, want) => compare(recorded, what, got.map(toPlain), want);
  const gradientsAt = (order) =>
    names.map((name) => ({ ...recorded.in[name], data: recorded.grads[order][name] }));

  check("the results", run(), recorded.out);
  if (recorded.grads.length < 1) return;
  const [, first] = autograd.vjp(loss, points);
  check("the gradients", first, gradientsAt(0));
  if (recorded.grads.length < 2) return;
  const doubled = first.map((gradient) => gradient.mul(2));
  check("the second order", autograd.hvp(loss, points, doubled)[1], gradientsAt(1));
  check("the tangent", [autograd.jvp(loss, points, first)[1]], [toPlain(squaredLength(first))]);
}

module.exports = { recordedCases, replay };
