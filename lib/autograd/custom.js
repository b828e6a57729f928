"use strict";
// Ops whose derivatives are a script's functions.

const { callOn, resultLike } = require("../engine/call");
const { isRecord, requireFunction } = require("../engine/checks");
const { isFloat } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { SAME, blankHandle, findHandle, handleOf, inputOf } = require("../engine/handle");
const { Link } = require("../engine/link");
const { checked, native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { isAutocasting, withAutocast } = require("./autocast");
const { setTangent, tangentOf } = require("./forward");
const { addGrad } = require("./graph");
const { inputGradients } = require("./reverse");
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
 * @property {(grad: Tensor, wanted: boolean[], operands: Tensor[], out: Tensor) => (Tensor | null | undefined)[]} vjp
 *   A gradient for each operand; nothing means zero. It gets the tensors as the forward pass saw them.
 * @property {(tangents: Tensor[]) => Tensor} [jvp] By default, the transpose of `vjp`.
 */

/**
 * `vjp` is linear in its gradient, so reverse mode can transpose it.
 * @param {string} op
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {Rule["vjp"]} vjp
 * @param {Tensor[]} tangents
 * @param {boolean[]} wanted
 */
function transposed(op, out, operands, vjp, tangents, wanted) {
  const probe = out.newOnes().withGrad(true);
  const gradients = withRecording(true, () => vjp(probe, wanted, operands, out));
  let total = out.newZeros();
  for (const [i, gradient] of gradients.entries()) {
    if (!gradient || !wanted[i]) continue;
    const overlap = withRecording(true, () => gradient.mul(tangents[i]).sum());
    const [part] = inputGradients(op, [overlap], [null], [probe], isRecording());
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
 * Saves a tensor's elements, whatever happens to it later.
 * @param {string} op
 * @param {Tensor} tensor
 * @returns {() => Tensor} Gives the tensor itself if it has not changed, or else a stand-in.
 */
function save(op, tensor) {
  const handle = inputOf(op, tensor);
  const keeper = blankHandle(handle.flavor);
  keeper.open(checked(op, native.keep(keeper, handle.slot)));
  keeper.kept = true;
  // A rule may also read it through a closure, so a tidy() must leave it to the garbage collector.
  handle.kept = true;
  const { link } = handle;
  return () =>
    withRecording(true, () => {
      const out = blankHandle(handle.flavor);
      const code = checked(op, native.kept(out, keeper.slot, !handle.disposed));
      if (code === SAME) return tensor;
      out.open(code);
      out.link = link && new Link(0, [link]);
      return resultLike(out, handle);
    });
}

/**
 * Gives a new tensor its place in the graph and its tangents, as far as those are being tracked.
 * @param {string} op
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {Rule} rule
 */
function attachRule(op, out, operands, { vjp, jvp }) {
  const children = operands.filter((operand) => operand.requiresGrad);
  if (children.length > 0 && isRecording()) {
    out.requiresGrad = true;
    const [savedOut, ...saved] = [out, ...operands].map((tensor) => save(op, tensor));
    const tracked = operands.map((operand) => operand.requiresGrad);
    const autocast = isAutocasting();
    const gradFn = () => {
      const { grad } = out;
      if (!grad) return;
      const wanted = operands.map((operand, i) => tracked[i] && operand.requiresGrad);
      const seen = saved.map((restore) => restore());
      const gradients = withAutocast(autocast, () => vjp(grad, wanted, seen, savedOut()));
      for (const [i, gradient] of gradients.entries())
        if (wanted[i]) addGrad(operands[i], gradient ?? seen[i].newZeros());
    };
    // jvp() refuses a hand-written graph, but this one gets its tangents below.
    withTracking(true, 0, () => Object.assign(out, { children, gradFn }));
  }
  for (const level of visibleLevels()) {
    const wanted = operands.map((operand) => hasTangent(handleOf(op, operand), level));
    if (!wanted.includes(true)) continue;
    outsideLevel(level, () => {
      const tangents = operands.map((operand) => tangentOf(op, operand, level));
      const tangent = jvp ? jvp(tangents) : transposed(op, out, operands, vjp, tangents, wanted);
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
 * @param {string} op
 * @param {unknown} made What `forward` returned, if not a tensor.
 * @returns {{ output: Tensor, saved?: unknown }}
 */
function savingResult(op, made) {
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
    const { output: result, saved } = findHandle(made)
      ? { output: made }
      : savingResult(name, made);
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

module.exports = { attachRule, customOp };
