"use strict";
// The script's side of autograd: `.grad`, `gradFn` and `children`. The derivatives are all in C.

const { failure, requireArray, requireFunction, show } = require("./errors");
const { checked, native } = require("./native");
const { callWith, resultLike } = require("./tensor/call");
const { Handle, SAME, blankHandle, findHandle, handleOf, inputOf } = require("./tensor/handle");
const { Link } = require("./tensor/link");

/** @import { Tensor } from "./types" */
/** @import { Script } from "./tensor/handle" */

const OP = "backward";
const NO_SEED = 0;

/**
 * @param {Handle} handle
 * @param {boolean} wanted
 */
function setRequiresGrad(handle, wanted) {
  checked("requiresGrad", native.setRequiresGrad(handle.slot, wanted));
  handle.requiresGrad = wanted;
  if (wanted) handle.pin();
}

/**
 * Gradients may come from any device, so this skips the check that `add` makes.
 * @param {string} op
 * @param {unknown} a
 * @param {unknown} b
 */
function sumOf(op, a, b) {
  return callWith(op, native.add, [inputOf(op, a), inputOf(op, b)]);
}

/**
 * Adds to a tensor's `.grad`, summing over any dimensions that the tensor was broadcast along.
 * @param {Tensor} tensor
 * @param {Tensor} gradient
 */
function addGrad(tensor, gradient) {
  const fitted = callWith("addGrad", native.fitGradient, [
    handleOf("addGrad", tensor),
    inputOf("addGrad", gradient),
  ]);
  tensor.grad = tensor.grad ? sumOf("addGrad", tensor.grad, fitted) : fitted;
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
  for (let i = 0, count = checked(op, native.operandCount(handle.slot)); i < count; i++) {
    const blank = blankHandle(handle.flavor);
    const found = checked(op, native.operand(blank, handle.slot, i));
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
      const inputs = /** @type {[Handle, Handle]} */ ([handle, inputOf("gradFn", grad)]);
      addGrad(
        operand,
        callWith("gradFn", native.pullBack, inputs, i, handle.flavor.Tensor.createGraph),
      );
    }
  };
  native.markScripted(handle.slot, false);
  handle.pin();
  return (handle.script = { gradFn, children: [...operands.values()] });
}

/**
 * @param {Handle} handle
 * @param {Function | null | undefined} gradFn Scripts clear it to cut the graph.
 */
function setGradFn(handle, gradFn) {
  if (gradFn != null) requireFunction("gradFn", "its value", gradFn);
  scriptOf("gradFn", handle).gradFn = gradFn ?? (() => {});
  native.markScripted(handle.slot, true);
}

/**
 * @param {Handle} handle
 * @param {Tensor[]} children
 */
function setChildren(handle, children) {
  requireArray("children", "its value", children);
  scriptOf("children", handle).children = children;
  native.markScripted(handle.slot, true);
}

/** Tells the engine the present children of each scripted tensor that it meets. */
function planPass() {
  for (let asking = checked(OP, native.planPass()); asking;) {
    const children = Array.from(scriptOf(OP, asking).children, (child) => handleOf(OP, child));
    asking = checked(OP, native.planPass(children.map((child) => child.slot)));
  }
}

/**
 * Empties `.grad` across the graph, so that only this pass's gradients flow through it. It is a
 * function of its own so that its list is gone before the collection that follows.
 * @param {Map<Tensor, Tensor> | null} earlier Receives the gradients that are to be added back.
 */
function clearGradients(earlier) {
  /** @type {Handle[]} */
  const handles = [];
  native.listPassHandles(handles);
  for (const { owner } of handles) {
    if (owner.grad) earlier?.set(owner, owner.grad);
    owner.grad = undefined;
  }
}

/**
 * @param {Tensor} tensor
 * @param {Map<Tensor, Tensor> | null} earlier
 */
function addBack(tensor, earlier) {
  const gradient = earlier?.get(tensor);
  if (!gradient) return;
  earlier?.delete(tensor);
  tensor.grad = tensor.grad ? sumOf(OP, gradient, tensor.grad) : gradient;
}

/**
 * Adds what the engine has summed for a tensor to whatever scripts have put in its `.grad`.
 * @param {Handle} handle
 * @param {(Link | null)[]} graphLinks
 */
function receiveGradient(handle, graphLinks) {
  // No collection here: a second one in each step would age the gradients.
  const out = new Handle(handle.flavor);
  const code = checked(OP, native.takeGradient(out));
  if (code === SAME) return;
  out.open(code);
  if (out.requiresGrad) out.link = new Link(0, graphLinks);
  const gradient = resultLike(out, handle);
  const tensor = handle.owner;
  tensor.grad = tensor.grad ? sumOf(OP, tensor.grad, gradient) : gradient;
}

/**
 * The engine runs the graph by itself, and stops at each tensor that the script still holds.
 * @param {Handle} root
 * @param {Map<Tensor, Tensor> | null} earlier
 */
function runPass(root, earlier) {
  /** @type {(Link | null)[]} What a recorded gradient may depend on. */
  const graphLinks = [root.link];
  let handle = checked(OP, native.advancePass(NO_SEED));
  while (handle) {
    const tensor = handle.owner;
    receiveGradient(handle, graphLinks);
    let seed = null;
    if (handle.script !== null) {
      // A hook on a leaf sees the accumulated gradient, since nothing flows on from there.
      if (handle.script.children.length === 0) addBack(tensor, earlier);
      handle.script.gradFn.call(tensor);
    } else if (tensor.grad) {
      seed = inputOf(OP, tensor.grad);
      if (seed.link !== null && seed.link.operands !== graphLinks) graphLinks.push(seed.link);
    }
    handle = checked(OP, native.advancePass(seed === null ? NO_SEED : seed.slot));
  }
}

/** @type {import("./types/methods").AutogradMethods & ThisType<Tensor>} */
const autogradMethods = {
  backward(options = {}) {
    if (typeof options !== "object" || options === null || findHandle(options)) {
      const given = findHandle(options)
        ? "a Tensor; for an upstream gradient, use mul(it).backward()"
        : show(options);
      throw failure("TYPE", OP, `options must be an object, not ${given}.`);
    }
    const root = handleOf(OP, this);
    const { Tensor } = root.flavor;
    if (!root.requiresGrad || Tensor.noGrad) {
      this.grad = Tensor.onesLike(this);
      return;
    }

    /** @type {Map<Tensor, Tensor> | null} */
    const earlier = (options.zeroGrad ?? true) ? null : new Map();
    checked(OP, native.openPass(root.slot, Tensor.createGraph));
    try {
      planPass();
      clearGradients(earlier);
      earlier?.delete(root.owner);
      native.collectBeforePass();
      runPass(root, earlier);
    } finally {
      native.closePass();
      for (const tensor of earlier?.keys() ?? []) addBack(tensor, earlier);
    }
  },
};

module.exports = { addGrad, autogradMethods, scriptOf, setChildren, setGradFn, setRequiresGrad };
