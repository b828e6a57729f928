"use strict";
// A tensor's elements as the script sees them: copied out by val(), or shared through `.value`.

const v8 = require("node:v8");

const { CPU_NUMBER } = require("./devices");
const { allocateArray, dtypeNumber, dtypeOfArray, shownAs } = require("./dtype");
const { failure, show, showShape } = require("./errors");
const { blankHandle, refreshMirror } = require("./handle");
const { hooks } = require("./hooks");
const { isList } = require("./input");
const { checked, native } = require("./native");
const { readOnly } = require("./read-only");
const { writeCount } = require("./writing");

/** @import { MemoryBuffer, TensorValue } from "../types" */
/** @import { Handle } from "./handle" */

const FLOAT64 = dtypeNumber("val", "float64");
const SCRATCH_LENGTH = 4096;
const scratch = new Float64Array(SCRATCH_LENGTH);

// V8 ends the process, rather than throwing, when plain arrays outgrow these.
const LONGEST_PLAIN_ARRAY = 2 ** 26;
const BYTES_PER_ARRAY = 64;

/**
 * The elements in row-major order, in an array of their own.
 * @param {string} op
 * @param {Handle} handle
 */
function readFlat(op, handle) {
  hooks.tracer?.beforeRead(op, handle);
  const flat = allocateArray(op, "float64", handle.layout(op).numel);
  checked(op, native.read(handle.slot, flat, FLOAT64));
  return flat;
}

/**
 * The same, in the kind of array that shows the tensor's dtype.
 * @param {string} op
 * @param {Handle} handle
 */
function readTyped(op, handle) {
  hooks.tracer?.beforeRead(op, handle);
  const { dtype, numel } = handle.layout(op);
  const array = allocateArray(op, dtype, numel);
  checked(op, native.read(handle.slot, array, dtypeNumber(op, shownAs(dtype))));
  return array;
}

/**
 * @param {string} op
 * @param {number[]} shape
 * @param {number} bytesPerElement
 */
function requireHeapRoom(op, shape, bytesPerElement) {
  let entries = 1;
  let bytes = 0;
  for (const size of shape) {
    bytes += entries * BYTES_PER_ARRAY;
    entries *= size;
  }
  bytes += entries * bytesPerElement;
  if (bytes < 2 ** 24) return;
  if (
    Math.max(...shape) > LONGEST_PLAIN_ARRAY ||
    bytes > v8.getHeapStatistics().total_available_size
  ) {
    throw failure(
      "MEMORY",
      op,
      `shape ${showShape(shape)} is too large for the JS heap. Read .value, or a slice.`,
    );
  }
}

/**
 * @param {ArrayLike<number>} flat
 * @param {number[]} shape
 * @returns {TensorValue}
 */
function nest(flat, shape) {
  let position = 0;
  /** @type {(depth: number) => TensorValue[]} */
  const build = (depth) => {
    const list = new Array(shape[depth]);
    const innermost = depth === shape.length - 1;
    for (let i = 0; i < list.length; i++) list[i] = innermost ? flat[position++] : build(depth + 1);
    return list;
  };
  return shape.length === 0 ? flat[0] : build(0);
}

/**
 * @param {string} op
 * @param {Handle} handle
 */
function readNested(op, handle) {
  hooks.tracer?.beforeRead(op, handle);
  const { shape, numel } = handle.layout(op);
  requireHeapRoom(op, shape, Float64Array.BYTES_PER_ELEMENT);
  if (numel > SCRATCH_LENGTH) return nest(readFlat(op, handle), shape);
  checked(op, native.read(handle.slot, scratch, FLOAT64));
  return nest(scratch, shape);
}

/**
 * The whole storage as a typed array. On first use, the storage moves into that array for good.
 * @param {Handle} handle
 * @returns {MemoryBuffer}
 */
function sharedArray(handle) {
  hooks.tracer?.beforeRead("value", handle);
  if (handle.mirror !== null) return /** @type {MemoryBuffer} */ (handle.mirror.source);
  const layout = handle.layout("value");
  if (layout.deviceNumber !== CPU_NUMBER) return downloadedArray(handle);
  if (handle.array !== null) return handle.array;
  const found = checked("value", native.storageArray(handle.slot));
  if (typeof found !== "number") return (handle.array = found);
  const array = allocateArray("value", layout.dtype, found);
  checked("value", native.expose(handle.slot, array, shownAs(layout.dtype) !== layout.dtype));
  return (handle.array = array);
}

/** @type {WeakMap<Handle, number>} */
const downloadedAt = new WeakMap();

/** @param {Handle} handle */
function downloadedArray(handle) {
  if (handle.array !== null && downloadedAt.get(handle) === writeCount()) return handle.array;
  downloadedAt.set(handle, writeCount());
  const copy = blankHandle(handle.flavor);
  copy.open(checked("value", native.downloadStorage(copy, handle.slot)));
  const array = sharedArray(copy);
  copy.dispose();
  return (handle.array = readOnly(array));
}

/**
 * Puts a script's array under the tensor's present shape, strides and offset.
 * @param {string} op
 * @param {Handle} handle
 * @param {unknown} value
 */
function assignArray(op, handle, value) {
  hooks.tracer?.beforeReplace(op, handle, null);
  const { dtype, deviceNumber } = handle.layout(op);
  if (!isList(value))
    throw failure("TYPE", op, `expected an array of numbers, not ${show(value)}.`);
  const source = /** @type {MemoryBuffer} */ (value);
  const usable = dtypeOfArray(source) === shownAs(dtype);
  const mirror = usable ? null : { source, storage: allocateArray(op, dtype, source.length) };
  if (mirror) refreshMirror(op, mirror);
  checked(op, native.assignArray(handle.slot, mirror?.storage ?? source, shownAs(dtype) !== dtype));
  if (deviceNumber === CPU_NUMBER) handle.mirror = mirror;
}

module.exports = { assignArray, readFlat, readNested, readTyped, requireHeapRoom, sharedArray };
