"use strict";
// The graph as scripts see it: `.grad`, `gradFn` and `children`. The derivatives are all in C.

const { callWith, finish, resultLike } = require("../engine/call");
const { requireArray, requireFunction } = require("../engine/checks");
const { computeDtype, isNarrowFloat } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { SAME, blankHandle, findHandle, handleOf, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { hasTangent, visibleLevels } = require("./tracking");

/** @import { Tensor } from "../types" */
/** @import { Handle, Script } from "../engine/handle" */

/**
 * @param {Handle} handle
 * @param {boolean} wanted
 */
function setRequiresGrad(handle, wanted) {
  if (handle.isBuffer) return;
  checked("requiresGrad", native.setRequiresGrad(handle.slot, wanted));
  handle.requiresGrad = wanted;
  if (wanted) handle.pin();
}

/** @type {WeakMap<Tensor, Tensor>} The wide sums that narrow gradients were rounded from. */
const wideSums = new WeakMap();

/**
 * Gradients may come from any device, so this skips the check that `add` makes.
 * @param {string} op
 * @param {Tensor} total
 * @param {Tensor} term
 */
function sumOf(op, total, term) {
  const add = (/** @type {Tensor} */ a) =>
    callWith(op, native.add, [inputOf(op, a), inputOf(op, term)]);
  const { dtype } = handleOf(op, total).layout(op);
  if (!isNarrowFloat(dtype) || term.dtype !== dtype) return add(total);
  // The script may have changed the gradient since, so only the elements that still agree count.
  const earlier = wideSums.get(total);
  const isUsable = earlier?.device === total.device && !total.requiresGrad;
  const wide = add(
    isUsable
      ? earlier.cast(dtype).eq(total).where(earlier, total)
      : total.cast(computeDtype(dtype)),
  );
  const sum = wide.cast(dtype);
  handleOf(op, wide).kept = true;
  wideSums.set(sum, wide);
  return sum;
}

/**
 * Runs a native op on a tensor's place in the graph, which a dispose() has not changed.
 * @param {string} op
 * @param {import("../types/native").NativeOp} nativeOp
 * @param {Handle} handle
 * @param {Tensor} gradient
 * @param {unknown[]} rest
 */
function callOnGraph(op, nativeOp, handle, gradient, ...rest) {
  const given = inputOf(op, gradient);
  const out = blankHandle(handle.flavor);
  return finish(op, out, nativeOp(out, handle.graphSlot, given.slot, ...rest), [handle, given]);
}

/**
 * Adds to a tensor's `.grad`, summing over any dimensions that the tensor was broadcast along.
 * @param {Tensor} tensor
 * @param {Tensor} gradient
 */
function addGrad(tensor, gradient) {
  const fitted = callOnGraph("addGrad", native.fitGradient, handleOf("addGrad", tensor), gradient);
  tensor.grad = tensor.grad ? sumOf("addGrad", tensor.grad, fitted) : fitted;
}

/**
 * From now on, disposing the tensor leaves it in the graph.
 * @param {string} op
 * @param {Tensor} tensor
 */
function childHandle(op, tensor) {
  const handle = handleOf(op, tensor);
  handle.isInScript = true;
  return handle;
}

/**
 * The operands that required a gradient, by position. One that the script has dropped gets a new
 * Tensor.
 * @param {string} op
 * @param {Handle} handle
 */
function trackedOperands(op, handle) {
  /** @type {Map<number, Tensor>} */
  const operands = new Map();
  for (let i = 0, count = checked(op, native.operandCount(handle.graphSlot)); i < count; i++) {
    const blank = blankHandle(handle.flavor);
    const found = checked(op, native.operand(blank, handle.graphSlot, i));
    if (typeof found !== "number") {
      operands.set(i, found.owner);
    } else if (found !== SAME) {
      blank.open(found);
      blank.link = handle.link?.forOperand(native.firstSlot(blank.slot)) ?? null;
      blank.pin();
      blank.kept = true;
      operands.set(i, resultLike(blank, handle));
    }
  }
  return operands;
}

/**
 * Shows a tensor's place in the graph. From then on, backward() asks the script about it.
 * @param {string} op
 * @param {Handle} handle
 * @returns {Script}
 */
function scriptOf(op, handle) {
  if (handle.script !== null) return handle.script;
  const operands = trackedOperands(op, handle);
  const gradFn = () => {
    const { grad } = handle.owner;
    for (const [i, operand] of operands) {
      if (!grad || !operand.requiresGrad) continue;
      const createGraph = Boolean(handle.flavor.Tensor.createGraph);
      addGrad(operand, callOnGraph("gradFn", native.vjp, handle, grad, i, createGraph));
    }
  };
  native.markScripted(handle.graphSlot, false);
  handle.pin();
  for (const tensor of [handle.owner, ...operands.values()]) childHandle(op, tensor);
  return (handle.script = { gradFn, children: [...operands.values()] });
}

/**
 * A hand-written op would silently drop its operands' tangents.
 * @param {string} op
 * @param {Handle} handle
 * @param {Tensor[]} children
 */
function refuseTangents(op, handle, children) {
  for (const level of visibleLevels()) {
    const carries = (/** @type {Handle | undefined} */ it) => it && hasTangent(it, level);
    if (!carries(handle) && children.map(findHandle).some(carries)) {
      throw failure(
        "GRAPH",
        op,
        "jvp() cannot follow a hand-written gradFn. Define the op with autograd.customOp().",
      );
    }
  }
}

/**
 * @param {Handle} handle
 * @param {Function | null | undefined} gradFn Scripts clear it to cut the graph.
 */
function setGradFn(handle, gradFn) {
  if (gradFn != null) requireFunction("gradFn", "its value", gradFn);
  const script = scriptOf("gradFn", handle);
  // Children that were pushed onto the list have met no check yet.
  if (native.operandCount(handle.graphSlot) === 0)
    refuseTangents("gradFn", handle, script.children);
  for (const child of script.children) if (findHandle(child)) childHandle("gradFn", child);
  script.gradFn = gradFn ?? (() => {});
  native.markScripted(handle.graphSlot, true);
}

/**
 * @param {Handle} handle
 * @param {Tensor[]} children
 */
function setChildren(handle, children) {
  requireArray("children", "its value", children);
  refuseTangents("children", handle, children);
  scriptOf("children", handle).children = children;
  for (const child of children) if (findHandle(child)) childHandle("children", child);
  native.markScripted(handle.graphSlot, true);
}

module.exports = { addGrad, childHandle, scriptOf, setChildren, setGradFn, setRequiresGrad, sumOf };
