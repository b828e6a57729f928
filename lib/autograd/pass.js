"use strict";
// Steps the engine's backward pass, for backward() and for autograd.grad().

const { resultLike } = require("../engine/call");
const { flag } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { Handle, SAME, findHandle, handleOf, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { Link } = require("../engine/link");
const { checked, native } = require("../engine/native");
const { refuseNearMisses } = require("../engine/options");
const { noteDiscarded, noteGradient } = require("./accumulation");
const { childHandle, scriptOf, sumOf } = require("./graph");
const { withRecording } = require("./tracking");

/** @import { Tensor } from "../types" */
/** @import { BackwardOptions } from "../types/methods" */

const OP = "backward";
const NO_GRAD = 0;
/** @type {BackwardOptions} */
const NO_OPTIONS = {};

/** Tells the engine the present children of each scripted tensor that it meets. */
function planPass() {
  for (let asking = checked(OP, native.planPass()); asking;) {
    const children = Array.from(scriptOf(OP, asking).children, (child) => childHandle(OP, child));
    asking = checked(OP, native.planPass(children.map((child) => child.graphSlot)));
  }
}

/** @type {Handle[]} */
let listed = [];

/** @param {Handle[]} handles */
function addToListed(...handles) {
  if (listed.length === 0) listed = handles;
  else listed.push(...handles);
}

/** The handles on the tensors of the open pass. */
function passHandles() {
  native.listPassHandles(addToListed);
  const handles = listed;
  listed = [];
  return handles;
}

/**
 * Empties `.grad` across the graph, so that only this pass's gradients flow through it. It is a
 * function of its own so that its list is gone before the collection that follows.
 * @param {Map<Tensor, Tensor> | null} earlier Receives the gradients that were there.
 * @param {boolean} [isUnasked] Whether the script may not know that they are lost.
 */
function clearGradients(earlier, isUnasked) {
  for (const handle of passHandles()) {
    const { owner } = handle;
    if (owner.grad) earlier?.set(owner, owner.grad);
    if (owner.grad && isUnasked) noteDiscarded(handle);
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
  noteGradient(handleOf(OP, tensor), tensor.grad);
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
  if (!handle.flavor.Tensor.createGraph) noteGradient(handle, tensor.grad);
}

/**
 * The engine runs the graph by itself, and stops at each tensor that the script still holds.
 * @param {(Link | null)[]} graphLinks What a recorded gradient may depend on.
 * @param {((leaf: Tensor) => void) | null} beforeLeafHook Without it, hooks on leaves do not run.
 */
function runPass(graphLinks, beforeLeafHook) {
  let handle = checked(OP, native.advancePass(NO_GRAD));
  while (handle) {
    const tensor = handle.owner;
    receiveGradient(handle, graphLinks);
    let cotangent = null;
    if (handle.script !== null) {
      const isLeaf = handle.script.children.length === 0;
      if (isLeaf) beforeLeafHook?.(tensor);
      if (!isLeaf || beforeLeafHook) handle.script.gradFn.call(tensor);
    } else if (tensor.grad) {
      cotangent = inputOf(OP, tensor.grad);
      // The pass's own use of a gradient is no sign that the script wants it.
      if (cotangent.receipt !== null) cotangent.receipt.wasRead = false;
      if (cotangent.link !== null && cotangent.link.operands !== graphLinks)
        graphLinks.push(cotangent.link);
    }
    if (beforeLeafHook) hooks.afterGradient?.(tensor, beforeLeafHook);
    handle = checked(OP, native.advancePass(cotangent === null ? NO_GRAD : cotangent.slot));
  }
}

/** @param {BackwardOptions} options */
function checkOptions(options) {
  if (findHandle(options) || "gradient" in Object(options))
    throw failure(
      "TYPE",
      OP,
      "options must be an object with no Tensor; for an upstream gradient, use mul(it).backward().",
    );
  refuseNearMisses(OP, options, ["zeroGrad", "createGraph"]);
  flag(OP, "zeroGrad", options.zeroGrad);
  flag(OP, "createGraph", options.createGraph);
}

/**
 * @param {Handle} root
 * @param {BackwardOptions} options
 */
function runBackward(root, options) {
  const { Tensor } = root.flavor;
  if (!root.requiresGrad || Tensor.noGrad) {
    root.owner.grad = Tensor.onesLike(root.owner);
    return;
  }

  /** @type {Map<Tensor, Tensor> | null} */
  const earlier = (options.zeroGrad ?? true) ? null : new Map();
  const wasCreatingGraph = Tensor.createGraph;
  const createGraph = Boolean(options.createGraph ?? wasCreatingGraph);
  checked(OP, native.openPass(root.slot, NO_GRAD, createGraph));
  try {
    if (options.createGraph != null) Tensor.createGraph = createGraph;
    planPass();
    clearGradients(earlier, options.zeroGrad == null && !createGraph);
    earlier?.delete(root.owner);
    checked(OP, native.collectBeforePass(createGraph));
    // A hook on a leaf sees the accumulated gradient, since nothing flows on from there.
    runPass([root.link], (leaf) => addBack(leaf, earlier));
  } finally {
    native.closePass();
    if (options.createGraph != null) Tensor.createGraph = wasCreatingGraph;
    for (const tensor of earlier?.keys() ?? []) addBack(tensor, earlier);
  }
}

/** @satisfies {ThisType<Tensor>} */
const autogradMethods = {
  /** @param {BackwardOptions} options */
  backward(options = NO_OPTIONS) {
    if (options !== NO_OPTIONS) checkOptions(options);
    const root = handleOf(OP, this);
    hooks.tracer?.beforeGradients(OP);
    hooks.beforeBackward?.();
    try {
      runBackward(root, options);
    } finally {
      hooks.afterBackward?.(!(options.zeroGrad ?? true));
    }
  },
};

/**
 * The gradients of some tensors alone. Scripts' `gradFn`s work through `.grad`, so the pass borrows
 * those properties and puts them back.
 * @param {string} op
 * @param {Handle} root
 * @param {Handle | null} cotangent Ones if null.
 * @param {Handle[]} targets
 * @param {boolean} createGraph
 * @returns {(Tensor | undefined)[]} Nothing for a target that no gradient reaches.
 */
function gradientsFor(op, root, cotangent, targets, createGraph) {
  const { Tensor } = root.flavor;
  const wasCreatingGraph = Tensor.createGraph;
  /** @type {Map<Tensor, Tensor> | null} */
  let earlier = null;
  checked(op, native.openPass(root.slot, cotangent?.slot ?? NO_GRAD, createGraph));
  try {
    Tensor.createGraph = createGraph;
    planPass();
    clearGradients((earlier = new Map()));
    checked(op, native.restrictPass(targets.map((target) => target.slot)));
    withRecording(createGraph, () => runPass([root.link, cotangent?.link ?? null], null));
    const reached = new Set(passHandles());
    return targets.map((target) => (reached.has(target) ? target.owner.grad : undefined));
  } finally {
    if (earlier) for (const { owner } of passHandles()) owner.grad = earlier.get(owner);
    Tensor.createGraph = wasCreatingGraph;
    native.closePass();
  }
}

module.exports = { autogradMethods, gradientsFor };
