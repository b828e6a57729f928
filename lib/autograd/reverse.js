"use strict";
// Reverse mode as functions that return gradients, and leave every `.grad` alone.

const { callOn, callWith } = require("../engine/call");
const { callSynchronously, flag, requireFunction } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle, handleOf, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { floatList, inKind, matchingList, tensorList } = require("./lists");
const { gradientsFor } = require("./pass");
const { withRecording } = require("./tracking");

/** @import { DerivativeOptions, GradOptions, Tensor } from "../types" */

/**
 * @param {string} op
 * @param {Tensor[]} outputs
 * @param {string} name
 * @param {unknown} given
 * @returns {(Tensor | null)[]} Null stands for 1.
 */
function outGradsFor(op, outputs, name, given) {
  if (given != null) return matchingList(op, name, given, "output", outputs);
  const several = outputs.find(({ numel }) => numel !== 1);
  if (!several) return outputs.map(() => null);
  throw failure(
    "SHAPE",
    op,
    `the output has shape ${showShape(several.shape)}, so it needs ${name}. Pass that, or sum() the output.`,
  );
}

/**
 * @param {string} op
 * @param {Tensor[]} outputs
 * @param {(Tensor | null)[]} outGrads
 * @param {Tensor[]} inputs
 * @param {boolean} createGraph
 * @returns {(Tensor | undefined)[]} Nothing for an input that no output depends on.
 */
function inputGradients(op, outputs, outGrads, inputs, createGraph) {
  hooks.tracer?.beforeGradients(op);
  const targets = inputs.map((input) => handleOf(op, input));
  /** @type {(Tensor | undefined)[]} */
  let sums = inputs.map(() => undefined);
  for (const [i, output] of outputs.entries()) {
    if (!output.requiresGrad) continue;
    const root = handleOf(op, output);
    const given = outGrads[i];
    const outGrad = given && withRecording(createGraph, () => fitted(op, output, given));
    sums = gradientsFor(op, root, outGrad, targets, createGraph).map((part, j) =>
      part && sums[j] ? sums[j].add(part) : (part ?? sums[j]),
    );
  }
  return sums;
}

/**
 * A gradient in the dtype of its output.
 * @param {string} op
 * @param {Tensor} output
 * @param {Tensor} outGrad
 */
function fitted(op, output, outGrad) {
  if (outGrad.dtype === output.dtype && outGrad.device === output.device)
    return inputOf(op, outGrad);
  const operands = /** @type {const} */ ([handleOf(op, output), inputOf(op, outGrad)]);
  return inputOf(op, callWith(op, native.fitGradient, [...operands]));
}

/**
 * @param {(Tensor | undefined)[]} gradients
 * @param {Tensor[]} inputs
 */
function orZeros(gradients, inputs) {
  return gradients.map((gradient, i) => gradient ?? inputs[i].newZeros());
}

/**
 * @param {Tensor | Tensor[]} output
 * @param {Tensor | Tensor[]} inputs
 * @param {GradOptions} [options]
 */
function grad(output, inputs, options = {}) {
  const op = "grad";
  if (findHandle(options))
    throw failure("TYPE", op, "options must be an object, not a Tensor. Use { gradOutput }.");
  requireOptions(op, options, ["gradOutput", "createGraph", "allowUnused"]);
  const outputs = tensorList(op, "the output", output);
  const targets = floatList(op, "inputs", inputs);
  const outGrads = outGradsFor(op, outputs, "gradOutput", options.gradOutput);
  const gradients = inputGradients(
    op,
    outputs,
    outGrads,
    targets,
    flag(op, "createGraph", options.createGraph),
  );
  const allowsUnused = flag(op, "allowUnused", options.allowUnused);
  for (const [i, target] of targets.entries()) {
    if (target.requiresGrad && (gradients[i] || allowsUnused)) continue;
    const input = `input ${i}, of shape ${showShape(target.shape)}`;
    const cause = target.requiresGrad
      ? `the output was not computed from ${input}. Set allowUnused to get zeros.`
      : `${input}, does not require a gradient.`;
    throw failure("GRAPH", op, cause);
  }
  return orZeros(gradients, targets);
}

/**
 * Runs `fn` on tensors of its own that require gradients, also inside noGrad().
 * @param {string} op
 * @param {Function} fn
 * @param {unknown} inputs
 * @param {DerivativeOptions} options
 */
function trace(op, fn, inputs, options) {
  requireFunction(op, "fn", fn);
  requireOptions(op, options, ["createGraph"]);
  const createGraph = flag(op, "createGraph", options.createGraph);
  // Unlike detach(), this keeps the tangents of an enclosing jvp().
  const passOn = (/** @type {Tensor} */ tensor) =>
    withRecording(createGraph, () => callOn(op, native.identity, tensor));
  const variables = floatList(op, "the inputs", inputs).map(passOn);
  for (const variable of variables) variable.requiresGrad = true;
  const result = withRecording(true, () => callSynchronously(op, () => fn(...variables)));
  const outputs = tensorList(op, "fn's result", result);
  return {
    variables,
    outputs,
    result: inKind(result, outputs.map(passOn)),
    /** @type {(of: Tensor[], outGrads: (Tensor | null)[], record?: boolean) => Tensor[]} */
    gradients: (of, outGrads, record = createGraph) =>
      orZeros(inputGradients(op, of, outGrads, variables, record), variables),
  };
}

/** @typedef {ReturnType<typeof trace>} Trace */

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} inputs
 * @param {Tensor | Tensor[]} [cotangents]
 * @param {DerivativeOptions} [options]
 */
function vjp(fn, inputs, cotangents, options = {}) {
  const { outputs, result, gradients } = trace("vjp", fn, inputs, options);
  const outGrads = outGradsFor("vjp", outputs, "cotangents", cotangents);
  return [result, inKind(inputs, gradients(outputs, outGrads))];
}

/**
 * One block for each variable, with a backward pass for each element of the output.
 * @param {Trace} traced
 * @param {Tensor} output
 */
function jacobianBlocks({ variables, gradients }, output) {
  const { Tensor } = handleOf("jacobian", output).flavor;
  const options = /** @type {const} */ ({ dtype: "float64", device: output.device });
  const positions = Tensor.arange(0, output.numel, 1, options).reshape(output.shape);
  const rows = Array.from({ length: output.numel }, (_, i) =>
    gradients([output], [positions.eq(i)]),
  );
  return variables.map((variable, i) => {
    const shape = [...output.shape, ...variable.shape];
    const [first, ...others] = rows.map((row) => row[i]);
    return first ? first.stack(others).reshape(shape) : variable.newZeros(shape);
  });
}

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} inputs
 * @param {DerivativeOptions} [options]
 */
function jacobian(fn, inputs, options = {}) {
  const traced = trace("jacobian", fn, inputs, options);
  const blocks = traced.outputs.map((output) => inKind(inputs, jacobianBlocks(traced, output)));
  return inKind(traced.result, blocks);
}

/**
 * The recorded gradients of a function that gives one number.
 * @param {string} op
 * @param {Trace} traced
 */
function firstDerivatives(op, { outputs, result, gradients }) {
  if (!Array.isArray(result) && result.numel === 1) return gradients(outputs, [null], true);
  const found = Array.isArray(result) ? show(result) : `shape ${showShape(result.shape)}`;
  throw failure("SHAPE", op, `fn must return a tensor of one element, not ${found}.`);
}

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} inputs
 * @param {DerivativeOptions} [options]
 */
function hessian(fn, inputs, options = {}) {
  const traced = trace("hessian", fn, inputs, options);
  const grads = firstDerivatives("hessian", traced);
  return inKind(
    inputs,
    grads.map((gradient) => inKind(inputs, jacobianBlocks(traced, gradient))),
  );
}

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} inputs
 * @param {Tensor | Tensor[]} vectors
 * @param {DerivativeOptions} [options]
 */
function hvp(fn, inputs, vectors, options = {}) {
  const traced = trace("hvp", fn, inputs, options);
  const outGrads = matchingList("hvp", "vectors", vectors, "input", traced.variables);
  return [
    traced.result,
    inKind(inputs, traced.gradients(firstDerivatives("hvp", traced), outGrads)),
  ];
}

module.exports = { grad, hessian, hvp, jacobian, jacobianBlocks, inputGradients, trace, vjp };
