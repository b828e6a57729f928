"use strict";
// Writing in place, through a view into the tensor that it shows.

const { inputOf } = require("./handle");
const { hooks } = require("./hooks");
const { checked, native } = require("./native");

/** @import { Tensor } from "../types" */
/** @import { Handle } from "./handle" */

let writes = 0;

/** No one knows which tensors share the storage, so whoever keeps a copy of elements checks this. */
function writeCount() {
  return writes;
}

/**
 * Overwrites a tensor's elements, or those that the indices name.
 * @param {string} op
 * @param {Handle} target
 * @param {Handle} values
 * @param {Handle[]} [indices]
 * @param {unknown} [accumulate]
 */
function write(op, target, values, indices, accumulate) {
  hooks.tracer?.beforeWrite(op, target, values, indices, accumulate);
  const slots = indices?.map((index) => index.slot);
  checked(op, native.write(target.slot, values.slot, slots, accumulate));
  writes++;
  if (target.mirror === null) return;
  const { source: shown, storage } = target.mirror;
  // Only what was written, since the rest may hold more digits than the storage does.
  const before = storage.map((_, i) => shown[i]);
  for (let i = 0; i < storage.length; i++)
    if (!Object.is(storage[i], before[i])) Reflect.set(shown, i, storage[i]);
}

/**
 * Gives a tensor new elements. A view passes them on to its base; any other tensor moves to storage of
 * its own, as under `replace`.
 * @param {string} op
 * @param {Tensor} target
 * @param {Tensor} source Of the same shape, dtype and device.
 */
function overwrite(op, target, source) {
  const handle = inputOf(op, target);
  if (!checked(op, native.isView(handle.slot))) return target.replace(source);
  write(op, handle, inputOf(op, source));
  return target;
}

module.exports = { overwrite, write, writeCount };
