"use strict";
// Ops whose derivatives are a script's functions.

const { requireFunction } = require("../checks");
const { requireOptions } = require("../options");
const { failure, show, showShape } = require("../errors");
const { native } = require("../native");
const { callOn } = require("../tensor/call");
const { findHandle, handleOf } = require("../tensor/handle");
const { setTangent, tangentOf } = require("./forward");
const { addGrad } = require("./graph");
const { pullBack } = require("./reverse");
const {
  hasTangent,
  isRecording,
  outsideLevel,
  visibleLevels,
  withRecording,
  withTracking,
} = require("./tracking");

/** @import { CustomOpDefinition, Tensor } from "../types" */

/**
 * @typedef {object} Rule
 * @property {(grad: Tensor, wanted: boolean[]) => (Tensor | null | undefined)[]} pull A gradient
 *   for each operand; nothing means zero.
 * @property {(tangents: Tensor[]) => Tensor} [push] By default, the transpose of `pull`.
 */

/**
 * `pull` is linear in its gradient, so reverse mode can transpose it.
 * @param {string} op
 * @param {Tensor} out
 * @param {Rule["pull"]} pull
 * @param {Tensor[]} tangents
 * @param {boolean[]} wanted
 */
function transposed(op, out, pull, tangents, wanted) {
  const probe = out.newOnes().withGrad(true);
  const gradients = withRecording(true, () => pull(probe, wanted));
  let total = out.newZeros();
  for (const [i, gradient] of gradients.entries()) {
    if (!gradient || !wanted[i]) continue;
    const overlap = withRecording(true, () => gradient.mul(tangents[i]).sum());
    const [part] = pullBack(op, [overlap], [null], [probe], isRecording());
    if (part) {
      total = total.add(part);
    } else if (gradient.any().val()) {
      throw failure(
        "GRAPH",
        op,
        "forward mode needs a backward that is made of tensor ops on its gradient, or a jvp.",
      );
    }
  }
  return total;
}

/**
 * Gives a new tensor its place in the graph and its tangents, as far as those are being tracked.
 * @param {string} op
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {Rule} rule
 */
function attachRule(op, out, operands, { pull, push }) {
  const children = operands.filter((operand) => operand.requiresGrad);
  if (children.length > 0 && isRecording()) {
    out.requiresGrad = true;
    // `pull` reads these as Tensors, so a tidy() must leave them to the garbage collector.
    for (const tensor of [out, ...operands]) handleOf(op, tensor).kept = true;
    const gradFn = () => {
      if (!out.grad) return;
      const wanted = operands.map((operand) => operand.requiresGrad);
      for (const [i, gradient] of pull(out.grad, wanted).entries())
        if (wanted[i]) addGrad(operands[i], gradient ?? operands[i].newZeros());
    };
    // jvp() refuses a hand-written graph, but this one gets its tangents below.
    withTracking(true, 0, () => Object.assign(out, { children, gradFn }));
  }
  for (const level of visibleLevels()) {
    const wanted = operands.map((operand) => hasTangent(handleOf(op, operand), level));
    if (!wanted.includes(true)) continue;
    outsideLevel(level, () => {
      const tangents = operands.map((operand) => tangentOf(op, operand, level));
      const tangent = push ? push(tangents) : transposed(op, out, pull, tangents, wanted);
      setTangent(op, out, tangent, level);
    });
  }
  return out;
}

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

/** @param {CustomOpDefinition<any[]>} definition */
function customOp(definition) {
  requireOptions("customOp", definition, ["name", "forward", "backward", "jvp"]);
  const { name = "customOp", forward, backward, jvp } = definition;
  if (typeof name !== "string")
    throw failure("TYPE", "customOp", `name must be a string, not ${show(name)}.`);
  requireFunction("customOp", "forward", forward);
  requireFunction("customOp", "backward", backward);
  if (jvp !== undefined) requireFunction("customOp", "jvp", jvp);

  return (/** @type {any[]} */ ...args) => {
    if (args.some((arg) => Array.isArray(arg) && arg.some(findHandle))) {
      throw failure("TYPE", name, "tensors in a list get no gradient. Pass each as an argument.");
    }
    // A new tensor, since `forward` may return one of its inputs.
    const out = withTracking(false, 0, () =>
      callOn(name, native.identity, returnedTensor(name, "forward", forward(...args))),
    );
    const { Tensor } = handleOf(name, out).flavor;
    /** @type {Rule["pull"]} */
    const pull = (grad) => {
      const record = Tensor.createGraph || grad.requiresGrad;
      const returned = withRecording(record, () => backward(grad, args, out));
      return gradientsOfTensors(name, returned, args);
    };
    /** @type {Rule["push"]} */
    const push =
      jvp &&
      (([...tangents]) => {
        const byArgument = args.map((arg) => (findHandle(arg) ? tangents.shift() : undefined));
        return returnedTensor(name, "jvp", jvp(/** @type {Tensor[]} */ (byArgument), args, out));
      });
    return attachRule(name, out, args.filter(findHandle), { pull, push });
  };
}

module.exports = { attachRule, customOp };
