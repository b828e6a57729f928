"use strict";
// A tensor as text and as JSON.

const { inspect } = require("node:util");

const { helpers } = require("../compat/helpers");
const { isFloat } = require("../engine/dtype");
const { failure, showShape } = require("../engine/errors");
const { findHandle, inputOf } = require("../engine/handle");
const { readFlat, readNested, requireHeapRoom } = require("../engine/output");

/** @import { dtype, Tensor } from "../types" */

const PREFIX = "tensor(";
const BYTES_PER_PRINTED_NUMBER = 100;
// console.log shortens tensors larger than this to the two ends of each dimension.
const LONGEST_SHOWN = 200;
const EDGE = 3;
const GAP = "...";

/** @typedef {number | typeof GAP | readonly any[]} Rows The lists hold Rows too. */

/**
 * @param {number} number
 * @param {dtype} dtype
 */
function exactText(number, dtype) {
  if (!isFloat(dtype)) return String(number);
  return Number.isInteger(number) && Math.abs(number) < 1e8 ? `${number}.` : String(number);
}

/**
 * @param {number} number
 * @param {dtype} dtype
 */
function shortText(number, dtype) {
  return exactText(Number.isInteger(number) ? number : Number(number.toPrecision(5)), dtype);
}

/**
 * Aligns the numbers in columns, with one more line break for each enclosing dimension.
 * @param {Rows} rows
 * @param {number} rank
 * @param {(number: number) => string} textOf
 */
function layOut(rows, rank, textOf) {
  /** @type {(entry: Rows) => number} */
  const widest = (entry) => {
    if (entry === GAP) return 0;
    if (typeof entry === "number") return textOf(entry).length;
    return entry.reduce((/** @type {number} */ most, inner) => Math.max(most, widest(inner)), 0);
  };
  const width = widest(rows);
  /** @type {(entry: Rows, depth: number) => string} */
  const render = (entry, depth) => {
    if (entry === GAP) return GAP;
    if (typeof entry === "number") return textOf(entry).padStart(width);
    const breaks = rank - depth - 1;
    const separator =
      breaks === 0 ? ", " : `,${"\n".repeat(breaks)}${" ".repeat(PREFIX.length + depth + 1)}`;
    return `[${entry.map((inner) => render(inner, depth + 1)).join(separator)}]`;
  };
  return render(rows, 0);
}

/**
 * Only the ends of each dimension, and only those are read.
 * @param {Tensor} tensor A detached one.
 * @param {number} edge
 * @returns {Rows}
 */
function abridged(tensor, edge) {
  if (tensor.shape.length === 0) return /** @type {number} */ (tensor.val());
  const [size] = tensor.shape;
  /** @type {(position: number) => Rows} */
  const entryAt = (position) => abridged(tensor.slice([[position, position + 1]]).squeeze(0), edge);
  /** @type {(start: number, length: number) => Rows[]} */
  const run = (start, length) => Array.from({ length }, (_, i) => entryAt(start + i));
  if (edge === 0) return size > 1 ? [entryAt(0), GAP] : run(0, size);
  return size > 2 * edge ? [...run(0, edge), GAP, ...run(size - edge, edge)] : run(0, size);
}

/**
 * With many dimensions, even their ends are too much.
 * @param {number[]} shape
 */
function edgeFor(shape) {
  /** @param {number} edge */
  const shown = (edge) => helpers.shapeToSize(shape.map((size) => Math.min(size, 2 * edge)));
  let edge = EDGE;
  while (edge > 0 && shown(edge) > 2 * LONGEST_SHOWN) edge--;
  return edge;
}

/** @param {Tensor} tensor */
function summary(tensor) {
  const { shape, dtype, numel } = tensor;
  if (numel === 0) return "[]";
  const rows =
    numel > LONGEST_SHOWN
      ? abridged(tensor.detach(), edgeFor(shape))
      : /** @type {Rows} */ (tensor.val());
  return layOut(rows, shape.length, (number) => shortText(number, dtype));
}

/**
 * `Array.from` goes through an iterator, which is several times slower.
 * @param {ArrayLike<number>} values
 */
function listOf(values) {
  /** @type {number[]} */
  const list = [];
  for (let i = 0; i < values.length; i++) list.push(values[i]);
  return list;
}

/** @satisfies {ThisType<Tensor>} */
const formatMethods = {
  toString() {
    const handle = inputOf("toString", this);
    const { shape, dtype } = handle.layout("toString");
    requireHeapRoom("toString", shape, BYTES_PER_PRINTED_NUMBER);
    const rows = /** @type {Rows} */ (readNested("toString", handle));
    return `${PREFIX}${layOut(rows, shape.length, (number) => exactText(number, dtype))})`;
  },

  /**
   * Where a number is needed, as in `loss < best`, a tensor of one element is that element.
   * @param {string} hint
   */
  [Symbol.toPrimitive](hint) {
    // `"loss: " + loss` gives no hint, and stays text.
    if (hint !== "number") return this.toString();
    if (this.numel === 1) return this.item();
    throw failure(
      "SHAPE",
      "Number",
      `only a tensor of one element is a number, not one of shape ${showShape(this.shape)}. To compare elements, use lt() or gt().`,
    );
  },

  /** `value` is flat and row-major, so `new Tensor(json.value, json)` rebuilds the tensor. */
  toJSON() {
    const handle = inputOf("toJSON", this);
    const { shape, dtype, numel } = handle.layout("toJSON");
    requireHeapRoom("toJSON", [numel], Float64Array.BYTES_PER_ELEMENT);
    const { device, requiresGrad } = this;
    return {
      value: listOf(readFlat("toJSON", handle)),
      shape: [...shape],
      dtype,
      device,
      requiresGrad,
    };
  },

  [inspect.custom]() {
    const handle = findHandle(this);
    if (!handle) return "Tensor {}"; // The prototype itself.
    if (handle.disposed) return `${PREFIX}<disposed>)`;
    let values;
    try {
      values = summary(this);
    } catch (error) {
      // Logging is how people look into a broken tensor, so it must not throw.
      values = `<${/** @type {Error} */ (error).message}>`;
    }
    const tracked = this.requiresGrad ? ", requiresGrad: true" : "";
    return `${PREFIX}${values}, shape: ${showShape(this.shape)}, dtype: ${this.dtype}, device: ${this.device}${tracked})`;
  },
};

module.exports = { formatMethods };
