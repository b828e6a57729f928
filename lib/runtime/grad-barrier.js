"use strict";
// Tells tidy() whose `.grad` was assigned, so that it need not look at every parameter.
//
// This is a garbage collector's write barrier. A tensor that requires a gradient is looked at by
// the first tidy() that it outlives, and its `.grad` becomes an accessor that notes assignments.
//
// It cannot be declared once instead. Only an accessor sees a script's assignment, and it must be
// the tensor's own, or catniff's `delete t.grad` would silently do nothing. To give every tensor one
// from the start would make a small model's step a quarter slower.

const { findHandle } = require("../engine/handle");
const { native } = require("../engine/native");

/** @import { Tensor } from "../types" */
/** @import { Handle } from "../engine/handle" */

const FIELD = { enumerable: true, configurable: true };

/** @type {Set<Handle>[]} For each open tidy(), the tensors whose `.grad` was assigned in it. */
const remembered = [];

/**
 * Only the accessor holds the gradient, so that `delete t.grad` frees it.
 * @param {Handle} handle
 * @param {Tensor | undefined} grad
 */
function defineBarrier(handle, grad) {
  const set = (/** @type {Tensor | undefined} */ value) => {
    grad = value;
    if (value) remembered.at(-1)?.add(handle);
  };
  set(grad);
  Object.defineProperty(handle.owner, "grad", { ...FIELD, get: () => grad, set });
}

/** @param {Handle} handle One that requires a gradient, and has outlived a tidy(). */
function addBarrier(handle) {
  // A handle has no tensor if its op failed at the last moment.
  if (handle.restoreBarrier !== null || handle.owner === null) return;
  const property = Object.getOwnPropertyDescriptor(handle.owner, "grad");
  if (
    Object.isExtensible(handle.owner) &&
    (!property || (property.configurable && property.writable))
  ) {
    handle.restoreBarrier = (grad) => defineBarrier(handle, grad);
    if (property) defineBarrier(handle, property.value);
  } else {
    // The script has sealed or redefined it. This has the engine list it for the next tidy() too.
    native.setRequiresGrad(handle.slot, true);
  }
}

/**
 * Makes `.grad` the tensor's own again, after `delete t.grad`.
 * @param {Tensor} tensor
 * @param {Tensor | undefined} grad
 */
function restoreGrad(tensor, grad) {
  const restoreBarrier = findHandle(tensor)?.restoreBarrier;
  if (restoreBarrier) restoreBarrier(grad);
  else Object.defineProperty(tensor, "grad", { ...FIELD, value: grad, writable: true });
}

module.exports = { addBarrier, remembered, restoreGrad };
