"use strict";
// Ops whose derivatives are a script's functions.

const { callOn } = require("../engine/call");
const { isRecord, requireFunction } = require("../engine/checks");
const { isFloat } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { attachRule, save } = require("./script-rule");
const { isRecording, visibleLevels, withRecording, withTracking } = require("./tracking");

/** @import { CustomOpDefinition, Tensor } from "../types" */
/** @import { Rule } from "./script-rule" */

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @returns {Tensor}
 */
function returnedTensor(op, name, value) {
  if (findHandle(value)) return /** @type {Tensor} */ (value);
  throw failure("TYPE", op, `${name} must return a Tensor, not ${show(value)}.`);
}

/**
 * @param {string} op
 * @param {unknown} made What `forward` returned.
 * @returns {{ output: Tensor, saved?: unknown }}
 */
function outputAndSaved(op, made) {
  if (findHandle(made)) return { output: /** @type {Tensor} */ (made) };
  if (!isRecord(made) || !findHandle(made.output))
    throw failure(
      "TYPE",
      op,
      `forward must return a Tensor or { output, saved }, not ${show(made)}.`,
    );
  requireOptions(op, made, ["output", "saved"]);
  return { output: made.output, saved: made.saved };
}

/**
 * A value, or the entries of a list or a plain object, with each tensor replaced.
 * @param {any} value
 * @param {(tensor: Tensor) => Tensor} replace
 */
function mapTensors(value, replace) {
  const mapped = (/** @type {any} */ entry) => (findHandle(entry) ? replace(entry) : entry);
  if (Array.isArray(value)) return value.map(mapped);
  if (value?.constructor?.name !== "Object") return mapped(value);
  return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, mapped(entry)]));
}

/**
 * Keeps what `forward` saved. Nothing recorded how a tensor there follows from the inputs, so a
 * higher derivative that reaches one fails, rather than take it for a constant.
 * @param {string} op
 * @param {unknown} saved
 * @param {Tensor[]} known The output and the inputs, whose derivatives are no mystery.
 * @returns {(output: Tensor, operands: Tensor[]) => unknown}
 */
function saveValues(op, saved, known) {
  const isNeeded =
    visibleLevels().length > 0 || (isRecording() && known.some((it) => it.requiresGrad));
  if (saved === undefined || !isNeeded) return () => undefined;
  const refuse = () => {
    const advice = "Compute it in backward, or save it in an integer dtype if it is a constant";
    throw failure(
      "GRAPH",
      op,
      `a saved tensor has no derivative, but a higher one needs it. ${advice}.`,
    );
  };
  /** @type {Map<Tensor, (present: Tensor[]) => Tensor>} */
  const restorers = new Map();
  const held = mapTensors(saved, (tensor) => {
    const position = known.lastIndexOf(tensor);
    const restore = position < 0 ? save(op, tensor.detach()) : null;
    restorers.set(tensor, (present) => {
      if (!restore) return present[position];
      const value = restore().detach();
      if (!isFloat(value.dtype)) return value;
      return attachRule(op, value, present.slice(1), { vjp: refuse, jvp: refuse });
    });
    return tensor;
  });
  return (output, operands) =>
    mapTensors(held, (tensor) => restorers.get(tensor)?.([output, ...operands]) ?? tensor);
}

/**
 * Checks what a script's backward returned, and drops the entries for arguments that are no tensors.
 * @param {string} op
 * @param {unknown} returned
 * @param {any[]} args
 */
function gradientsOfTensors(op, returned, args) {
  const gradients = Array.isArray(returned) ? returned : [returned];
  const needed = args.findLastIndex(findHandle) + 1;
  if (gradients.length < needed || gradients.length > args.length) {
    throw failure(
      "GRAPH",
      op,
      `backward must return one gradient for each of the ${needed} inputs, not ${gradients.length}.`,
    );
  }
  return args.flatMap((input, i) => {
    if (!findHandle(input)) return [];
    if (gradients[i] === null || (gradients[i] === undefined && gradients === returned))
      return [null];
    const { shape } = returnedTensor(op, "backward", gradients[i]);
    // A gradient may still have the dimensions that its input was broadcast along.
    const fits = input.shape.every(
      (/** @type {number} */ size, /** @type {number} */ dim) =>
        size === 1 || shape[dim + shape.length - input.shape.length] === size,
    );
    if (fits) return [gradients[i]];
    const shapes = `${showShape(shape)} for input ${i}, of shape ${showShape(input.shape)}`;
    throw failure("SHAPE", op, `backward returned a gradient of shape ${shapes}.`);
  });
}

/** @param {CustomOpDefinition<any[], any>} definition */
function customOp(definition) {
  requireOptions("customOp", definition, ["name", "forward", "backward", "jvp"]);
  const { name = "customOp", forward, backward, jvp: ownJvp } = definition;
  if (typeof name !== "string")
    throw failure("TYPE", "customOp", `name must be a string, not ${show(name)}.`);
  requireFunction("customOp", "forward", forward);
  requireFunction("customOp", "backward", backward);
  if (ownJvp !== undefined) requireFunction("customOp", "jvp", ownJvp);

  return (/** @type {any[]} */ ...args) => {
    if (args.some((arg) => Array.isArray(arg) && arg.some(findHandle))) {
      throw failure("TYPE", name, "tensors in a list get no gradient. Pass each as an argument.");
    }
    const made = withTracking(false, 0, () => forward(...args));
    const { output: result, saved } = outputAndSaved(name, made);
    // A new tensor, since `forward` may return one of its inputs.
    const out = withTracking(false, 0, () => callOn(name, native.identity, result));
    const tensors = args.filter(findHandle);
    const savedFor = saveValues(name, saved, [result, ...tensors]);
    const { Tensor } = handleOf(name, out).flavor;
    /** @type {Rule["vjp"]} */
    const vjp = (grad, _, operands, output) => {
      const unused = [...operands];
      const inputs = args.map((arg) => (findHandle(arg) ? unused.shift() : arg));
      const record = Boolean(Tensor.createGraph) || grad.requiresGrad;
      const returned = withRecording(record, () =>
        backward(grad, inputs, output, savedFor(output, operands)),
      );
      return gradientsOfTensors(name, returned, inputs);
    };
    /** @type {Rule["jvp"]} */
    const jvp =
      ownJvp &&
      (([...tangents]) => {
        const byArgument = args.map((arg) => (findHandle(arg) ? tangents.shift() : undefined));
        const found = ownJvp(
          /** @type {Tensor[]} */ (byArgument),
          args,
          out,
          savedFor(out, tensors),
        );
        return returnedTensor(name, "jvp", found);
      });
    return attachRule(name, out, tensors, { vjp, jvp });
  };
}

module.exports = { customOp };
