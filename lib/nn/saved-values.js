"use strict";
// From one entry of a state dict to new storage for the tensors that it is meant for.

const { wrap } = require("../engine/call");
const { dtypeHiearchy, dtypeOfArray, isFloat } = require("../engine/dtype");
const { failure, showShape } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { loadData } = require("../engine/input");

/** @import { dtype, Tensor } from "../types" */

/**
 * An entry with its values unrounded. It may share the entry's memory.
 * @param {string} op
 * @param {unknown} saved
 * @param {Tensor} target
 */
function asTensor(op, saved, target) {
  if (findHandle(saved)) return /** @type {Tensor} */ (saved).detach();
  return wrap(loadData(op, handleOf(op, target).flavor, saved, dtypeOfArray(saved) ?? "float64"));
}

/**
 * A copy in another dtype. Floats may round, but no value may wrap, be truncated or overflow.
 * @param {string} op
 * @param {Tensor} source
 * @param {dtype} dtype
 */
function converted(op, source, dtype) {
  const copy = source.cast(dtype);
  const holdsFloats = isFloat(dtype);
  const isWidened =
    dtypeHiearchy[dtype] > Math.max(dtypeHiearchy[source.dtype], dtypeHiearchy.float16);
  if (isWidened || source.numel === 0) return copy;
  const lost = holdsFloats
    ? source.isFinite().ne(copy.isFinite())
    : source.cast("float64").ne(copy.cast("float64"));
  if (lost.max().item() === 0) return copy;
  const position = lost.flatten().argmax().item();
  const value = source.reshape([-1]).index(position).item();
  throw failure("VALUE", op, `element ${position} is ${value}, which ${dtype} cannot hold.`);
}

/**
 * The shape of the entry for these tensors, which are saved one above the other.
 * @param {Tensor[]} targets
 */
function packedShape(targets) {
  const { shape } = targets[0];
  return targets.length === 1 ? shape : [shape[0] * targets.length, ...shape.slice(1)];
}

/**
 * For each target, a copy of its part of the entry, with the target's dtype and device.
 * @param {string} op
 * @param {unknown} saved
 * @param {Tensor[]} targets
 */
function replacementsFor(op, saved, targets) {
  const source = asTensor(op, saved, targets[0]);
  // An empty list does not say what shape its missing rows had.
  if (source.numel === 0 && targets.every((target) => target.numel === 0)) return targets;
  /** @type {(saved: readonly number[], wanted: readonly number[]) => void} */
  const requireShape = (saved, wanted) => {
    if (String(saved) === String(wanted)) return;
    const shapes = `${showShape(saved)}, but the model's is ${showShape(wanted)}`;
    throw failure("SHAPE", op, `the saved shape is ${shapes}.`);
  };
  requireShape(source.shape, packedShape(targets));
  const parts = targets.length === 1 ? [source] : source.chunk(targets.length, 0);
  return targets.map(({ shape, dtype, device }, i) => {
    requireShape(parts[i].shape, shape);
    const copy = dtype === source.dtype ? parts[i].clone() : converted(op, parts[i], dtype);
    return copy.to_(device);
  });
}

/**
 * Whether two tensors of one shape, dtype and device hold the same. A NaN matches a NaN.
 * @param {Tensor} a
 * @param {Tensor} b
 */
function haveSameValues(a, b) {
  if (a.numel === 0) return true;
  const bothNan = a.ne(a).logicalAnd(b.ne(b));
  return a.eq(b).logicalOr(bothNan).min().item() === 1;
}

module.exports = { haveSameValues, replacementsFor };
