"use strict";
// catniff-native/onnx: a function of tensors as a file that other runtimes can run.

const { requireArray, requireFunction } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { requireOptions } = require("../engine/options");
const { pathText } = require("../io/file");
const { Constants } = require("./constants");
const { merge } = require("./merge");
const { OP } = require("./refusal");
const { axesOf, runsOf } = require("./runs");
const { translate } = require("./translate");

/** @import { Tensor } from "../types" */
/** @import { Axis } from "./runs" */

/** @param {unknown} given */
function examplesFrom(given) {
  const examples = Array.isArray(given) ? Array.from(given) : [given];
  const stray = examples.findIndex((it) => !findHandle(it));
  if (stray < 0) return /** @type {Tensor[]} */ (examples);
  const problem = `must be a Tensor or a list of them, but has ${show(examples[stray])}`;
  throw failure("TYPE", OP, `exampleInputs ${problem}.`);
}

/**
 * @param {"input" | "output"} kind
 * @param {unknown} given
 * @param {string[]} keys Each tensor's position or key. That of a lone tensor is empty.
 * @returns {string[]}
 */
function namesFor(kind, given, keys) {
  if (given == null)
    return keys.map((key) => (/^\D/.test(key) ? key : keys.length > 1 ? `${kind}_${key}` : kind));
  const option = `${kind}Names`;
  requireArray(OP, option, given);
  const names = Array.from(/** @type {string[]} */ (given));
  const stray = names.findIndex((name) => typeof name !== "string" || name === "");
  if (stray >= 0)
    throw failure("TYPE", OP, `${option} must hold names, not ${show(names[stray])}.`);
  if (names.length === keys.length) return names;
  throw failure("VALUE", OP, `${option} has ${names.length} names, for ${keys.length} ${kind}s.`);
}

/**
 * @param {Function} fn
 * @param {Tensor[]} examples
 * @param {Axis[]} axes
 */
function modelOf(fn, examples, axes) {
  const runs = runsOf(fn, examples, axes, new Constants());
  return { ...translate(merge(runs), examples, axes, runs), keys: runs[0].keys, axes };
}

/**
 * An input whose first dimension is not the batch's gets an axis of its own, if `fn` allows that.
 * @type {typeof modelOf}
 */
function mostDynamicModelOf(fn, examples, axes) {
  try {
    return modelOf(fn, examples, axes);
  } catch (error) {
    if (axes.length < 2) throw error;
    return modelOf(fn, examples, axes.slice(0, 1));
  }
}

/** @type {typeof import("../types/onnx").exportOnnx} */
function exportOnnx(path, fn, exampleInputs, options = {}) {
  const target = pathText(OP, path);
  requireFunction(OP, "fn", fn);
  const examples = examplesFrom(exampleInputs);
  requireOptions(OP, options, ["inputNames", "outputNames"]);
  if (hooks.tracer) throw failure("EXPORT", OP, "cannot run inside another export.");

  const inputs = namesFor("input", options.inputNames, Object.keys(examples));
  const model = mostDynamicModelOf(fn, examples, axesOf(examples, inputs));
  const outputs = namesFor("output", options.outputNames, model.keys);
  const twice = [...inputs, ...outputs].find((name, i, all) => all.indexOf(name) !== i);
  if (twice !== undefined)
    throw failure("VALUE", OP, `two of the inputs and outputs are named ${show(twice)}.`);
  const axes = model.axes.map((axis) => axis.name);
  require("./file").writeModel(target, model, { inputs, outputs, axes });
}

module.exports = { exportOnnx };
