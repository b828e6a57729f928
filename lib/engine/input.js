"use strict";
// From a script's numbers and arrays into the engine.

const { allocateArray, dtypeNumber, dtypeOfArray, shownAs } = require("./dtype");
const { failure, show, showShape } = require("./errors");
const { MAX_RANK, blankHandle, findHandle } = require("./handle");
const { hooks } = require("./hooks");
const { checked, native } = require("./native");

/** @import { dtype, MemoryBuffer, TensorOptions } from "../types" */
/** @import { Flavor } from "./handle" */

const SPARE_LENGTH = 4096;
/** @type {MemoryBuffer | null} Saves an allocation for each small tensor. Null while in use. */
let spare = new Float64Array(SPARE_LENGTH);

/**
 * @param {any} value
 * @returns {value is ArrayLike<unknown>}
 */
function isList(value) {
  return (
    typeof value === "object" &&
    value !== null &&
    Number.isSafeInteger(value.length) &&
    value.length >= 0
  );
}

/**
 * Whether plain data, which loadData has accepted, holds only whole numbers.
 * @param {any} value
 * @returns {boolean}
 */
function isWhole(value) {
  return isList(value) ? Array.prototype.every.call(value, isWhole) : Number.isInteger(value);
}

/** @param {readonly number[]} shape */
function sizeOf(shape) {
  let size = 1;
  for (const length of shape) size *= length;
  return size;
}

/**
 * The shape that the first entry at each depth implies.
 * @param {string} op
 * @param {unknown} value
 */
function shapeOf(op, value) {
  const shape = [];
  for (let entry = value; isList(entry); entry = entry.length > 0 ? entry[0] : undefined) {
    if (shape.push(entry.length) > MAX_RANK) {
      throw failure("SIZE", op, `the data is nested more than ${MAX_RANK} deep.`);
    }
  }
  return shape;
}

/**
 * @param {string} op
 * @param {number[]} shape
 * @param {number} depth
 * @param {number} start The flat position where the entry would begin.
 * @param {unknown} entry
 */
function misplacedEntry(op, shape, depth, start, entry) {
  const path = shape
    .slice(0, depth)
    .map((size, dim) => Math.floor(start / (sizeOf(shape.slice(dim + 1)) || 1)) % size);
  const place = depth === 0 ? "the data" : `entry ${showShape(path)} of the data`;
  if (isList(entry) || typeof entry === "number") {
    const found = isList(entry) ? `a list of ${entry.length}` : "a number";
    const wanted = depth < shape.length ? `a list of ${shape[depth]}` : "a number";
    return failure(
      "SHAPE",
      op,
      `ragged array: ${place} is ${found}, but shape ${showShape(shape)} needs ${wanted}.`,
    );
  }
  const found = findHandle(entry) ? "a Tensor" : show(entry);
  return failure("TYPE", op, `${place} must be a number or an array of numbers, not ${found}.`);
}

/**
 * Writes nested numbers, row-major, into `flat`.
 * @param {string} op
 * @param {unknown} value
 * @param {number[]} shape
 * @param {MemoryBuffer | number[]} flat
 */
function flattenInto(op, value, shape, flat, depth = 0, start = 0) {
  if (shape.length === 0 && typeof value === "number") {
    flat[0] = value;
    return 1;
  }
  if (!isList(value) || value.length !== shape[depth])
    throw misplacedEntry(op, shape, depth, start, value);
  let position = start;
  for (let i = 0; i < shape[depth]; i++) {
    const entry = value[i];
    if (depth + 1 < shape.length)
      position = flattenInto(op, entry, shape, flat, depth + 1, position);
    else if (typeof entry === "number") flat[position++] = entry;
    else throw misplacedEntry(op, shape, depth + 1, position, entry);
  }
  return position;
}

/**
 * @param {string} op
 * @param {ArrayBufferView} array
 */
function requireAttached(op, array) {
  try {
    new Uint8Array(array.buffer, 0, 0);
  } catch {
    throw failure("DETACHED", op, "the typed array's buffer was transferred or detached.");
  }
}

/**
 * Makes a tensor in the engine. A typed array of the dtype's own kind is shared; all else is copied.
 * @param {string} op
 * @param {Flavor} flavor
 * @param {unknown} value
 * @param {dtype} dtype
 * @param {TensorOptions} [options] Only the shape, strides and offset are used.
 */
function loadData(op, flavor, value, dtype, { shape, strides, offset } = {}) {
  const target = dtypeNumber(op, dtype);
  const ownShape = shapeOf(op, value);
  const count = sizeOf(ownShape);
  const given = dtypeOfArray(value);
  let array = /** @type {MemoryBuffer} */ (value);
  if (given === undefined) {
    array = spare !== null && count <= SPARE_LENGTH ? spare : allocateArray(op, "float64", count);
  } else if (count === 0) {
    requireAttached(op, array);
  }

  const borrowed = array === spare;
  if (borrowed) spare = null;
  try {
    if (given === undefined) flattenInto(op, value, ownShape, array);
    const load = given === shownAs(dtype) ? native.shareArray : native.copyArray;
    const source = dtypeNumber(op, given ?? "float64");
    const handle = blankHandle(flavor);
    handle.open(
      checked(
        op,
        load(handle, array, source, count, target, shape ?? ownShape, strides, offset ?? 0),
      ),
    );
    hooks.tracer?.onLoad(handle);
    return handle;
  } finally {
    if (borrowed) spare = array;
  }
}

module.exports = { flattenInto, isList, isWhole, loadData, shapeOf, sizeOf };
