"use strict";
// Loads and runs the conformance cases. README.md describes their format.

const fs = require("node:fs");
const path = require("node:path");

const { compare } = require("./compare");
const { inputValues, seededWeights, sizeOf, weightAt } = require("./numbers");

const CASES = path.join(__dirname, "cases");

const areas = fs
  .readdirSync(CASES)
  .map((file) => path.basename(file, ".jsonl"))
  .sort();

function loadCases(area) {
  const text = fs.readFileSync(path.join(CASES, `${area}.jsonl`), "utf8");
  return text
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
}

/** The entry point that an area's cases are written for, in the package at `root`. */
function libraryFor(area, root = path.join(__dirname, "..", "..")) {
  return require(path.join(root, area.startsWith("v0.4") ? "lib/compat/v0.4" : "lib"));
}

/** What a case needs in order to make and read tensors on one device. */
function toolsFor({ Tensor, nn }, device) {
  function make(shape, values, dtype) {
    const options = dtype ? { shape: [...shape], dtype } : { shape: [...shape] };
    const tensor = new Tensor(shape.length === 0 ? values[0] : values, options);
    return device ? tensor.to(device) : tensor;
  }

  function toPlain(value) {
    if (value instanceof Tensor) {
      const data = [(device ? value.to("cpu") : value).val()].flat(Infinity);
      return { shape: [...value.shape], dtype: value.dtype, data };
    }
    if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value, toPlain);
    if (typeof value !== "object" || value === null) return value ?? null;
    return Object.fromEntries(Object.entries(value).map(([key, it]) => [key, toPlain(it)]));
  }

  function back(result, options) {
    const weighted = [result].flat().map((tensor, shift) => {
      const weights = Array.from({ length: sizeOf(tensor.shape) }, (_, i) => weightAt(i + shift));
      return tensor.mul(make(tensor.shape, weights, tensor.dtype));
    });
    const root =
      weighted.length === 1
        ? weighted[0]
        : weighted.map((term) => term.sum()).reduce((total, term) => total.add(term));
    root.backward(options);
  }

  function load(model, seed) {
    const entries = Object.entries(nn.state.getStateDict(model));
    const seeded = entries.map(([key, values]) => [key, seededWeights(key, values, seed)]);
    nn.state.loadStateDict(model, Object.fromEntries(seeded));
    if (device) nn.state.moveParameters(model, device);
    return model;
  }

  return { back, load, make, toPlain };
}

function requireRefusal(run) {
  try {
    run();
  } catch (error) {
    const isMissing =
      error instanceof ReferenceError || /is not a (function|constructor)/.test(error?.message);
    if (error instanceof Error && !isMissing) return;
    throw error;
  }
  throw new Error("nothing was thrown");
}

function check(lib, testCase, device) {
  const { back, load, make, toPlain } = toolsFor(lib, device);
  const inputs = {};
  for (const [name, spec] of Object.entries(testCase.in ?? {})) {
    inputs[name] = make(spec.shape, inputValues(spec), spec.dtype);
    if (spec.grad) inputs[name].requiresGrad = true;
  }

  const { Tensor, nn, Optim, LRScheduler } = lib;
  const scope = { lib, Tensor, nn, Optim, LRScheduler, back, load, device: device ?? "cpu" };
  Object.assign(scope, inputs);
  const isExpression = !testCase.code.includes(";");
  const body = `"use strict"; ${isExpression ? "return " : ""}${testCase.code}`;
  const snippet = new Function(...Object.keys(scope), body);
  const run = () => snippet(...Object.values(scope));
  if (testCase.throws) return requireRefusal(run);

  const before = isExpression && JSON.stringify(toPlain(inputs));
  const result = run();
  compare(testCase, "the result", toPlain(result), testCase.out);
  if (testCase.grads) back(result);
  for (const [name, recorded] of Object.entries(testCase.grads ?? {})) {
    const { shape, dtype } = testCase.in[name];
    const values = Array.isArray(recorded) ? { data: recorded } : recorded;
    const want = values && { shape, dtype, ...values };
    compare(testCase, `${name}.grad`, toPlain(inputs[name].grad), want);
  }
  if (isExpression && JSON.stringify(toPlain(inputs)) !== before) {
    throw new Error("the expression changed one of its inputs");
  }
}

/** Runs one case, with its inputs on `device` if one is given. Throws on any mismatch. */
function runCase(lib, testCase, { device } = {}) {
  const { Tensor } = lib;
  const resetFlags = () =>
    Object.assign(Tensor, { training: false, noGrad: false, createGraph: false });
  const knownBackends = new Set(Tensor.backends.keys());
  resetFlags();
  try {
    check(lib, testCase, device);
  } finally {
    resetFlags();
    for (const name of Tensor.backends.keys()) {
      if (!knownBackends.has(name)) Tensor.backends.delete(name);
    }
  }
}

module.exports = { areas, libraryFor, loadCases, runCase };
