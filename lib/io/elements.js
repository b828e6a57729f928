"use strict";
// Moves a tensor's elements to and from a file, a chunk at a time.

const { wrap } = require("../engine/call");
const { isCount, requireDeviceName } = require("../engine/checks");
const { CPU } = require("../engine/devices");
const { dtypeNumber } = require("../engine/dtype");
const { showShape } = require("../engine/errors");
const { MAX_RANK, SAME, blankHandle, handleOf, inputOf } = require("../engine/handle");
const { sizeOf } = require("../engine/input");
const { checked, native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { Tensor } = require("../tensor");
const { deviceNumberFor, placeNew } = require("../tensor/devices");
const { encodingOf } = require("./encodings");

/** @import { LoadOptions, Tensor as T } from "../types" */
/** @import { NativeOp } from "../types/native" */
/** @import { Handle } from "../engine/handle" */
/** @import { Encoding } from "./encodings" */
/** @import { InputFile, Write } from "./file" */

/**
 * An array in a file.
 * @typedef {object} Entry
 * @property {string} label What messages call it.
 * @property {Encoding} encoding
 * @property {number[]} shape
 * @property {number} start Its first byte's position in the file.
 * @property {boolean} [bigEndian]
 * @property {boolean} [columnMajor]
 */

const CHUNK_BYTES = 2 ** 22;
// As CN_MAX_ELEMENTS.
const MAX_ELEMENTS = 2 ** 48;

/** Shared by all transfers, as none runs a script's code while it holds bytes here. */
const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES);

/** @param {Pick<Entry, "shape" | "encoding">} entry */
function byteLength({ shape, encoding }) {
  return sizeOf(shape) * encoding.size;
}

/**
 * @param {InputFile} file
 * @param {string} label
 * @param {unknown} shape As the header gives it.
 * @returns {number[]}
 */
function checkedShape(file, label, shape) {
  if (!Array.isArray(shape) || !shape.every(isCount))
    throw file.refusal(`the shape of ${label} is not a list of sizes.`);
  if (shape.length > MAX_RANK)
    throw file.refusal(`${label} has ${shape.length} dimensions, but the limit is ${MAX_RANK}.`);
  if (sizeOf(shape.filter(Boolean)) > MAX_ELEMENTS)
    throw file.refusal(`the shape of ${label}, ${showShape(shape)}, is too large for a tensor.`);
  return shape;
}

/**
 * An empty tensor on the device that the options ask for, which shows that the device exists.
 * @param {string} op
 * @param {LoadOptions} options
 * @param {string[]} [others] The options that the caller reads.
 */
function destinationFrom(op, options, others = []) {
  requireOptions(op, options, ["device", ...others]);
  const { device = CPU } = options;
  requireDeviceName(op, device);
  const example = Tensor.empty([0]);
  placeNew(op, handleOf(op, example), device);
  return example;
}

/**
 * @param {Entry} entry
 * @param {number} index In the file's order.
 */
function positionOf({ shape, columnMajor }, index) {
  return shape.map((size, dim) => {
    const stride = sizeOf(columnMajor ? shape.slice(0, dim) : shape.slice(dim + 1));
    return Math.floor(index / stride) % size;
  });
}

/**
 * @param {InputFile} file
 * @param {Entry} entry
 * @param {Handle} target
 */
function readElements(file, entry, target) {
  const { size, dtype, convert } = entry.encoding;
  const total = byteLength(entry);
  for (let read = 0, written = 0; read < total; read += CHUNK_BYTES) {
    const raw = chunk.subarray(0, Math.min(CHUNK_BYTES, total - read));
    file.fill(raw, entry.start + read);
    if (entry.bigEndian && size > 1)
      raw[size === 2 ? "swap16" : size === 4 ? "swap32" : "swap64"]();
    const converted = convert?.(raw, (index, value) => {
      const position = showShape(positionOf(entry, read / size + index));
      return file.refusal(
        `${entry.label} holds ${value} at ${position}, which does not fit in ${dtype}.`,
      );
    });
    const bytes = converted ?? raw;
    checked(file.op, native.writeBytes(target.slot, written, bytes));
    written += bytes.length;
  }
}

/**
 * Lends `use` the result of a native op, and frees it at once: a collection would come too late to
 * keep memory low.
 * @template Result
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Handle} source
 * @param {unknown[]} args
 * @param {(result: Handle) => Result} use
 */
function withResult(op, nativeOp, source, args, use) {
  const result = blankHandle(source.flavor);
  const code = checked(op, nativeOp(result, source.slot, ...args));
  if (code === SAME) return use(source);
  result.open(code);
  try {
    return use(result);
  } finally {
    result.dispose();
  }
}

/**
 * @param {string} op
 * @param {Handle} view
 */
function copyOf(op, view) {
  const copy = blankHandle(view.flavor);
  copy.open(checked(op, native.clone(copy, view.slot)));
  return copy;
}

/**
 * @param {string} op
 * @param {Handle} reversed The transpose of the wanted tensor.
 */
function transposedCopy(op, reversed) {
  const dims = [...reversed.layout(op).shape.keys()].reverse();
  return withResult(op, native.permute, reversed, [dims], (view) => copyOf(op, view));
}

/**
 * A contiguous tensor of some of a vector's elements, on its device.
 * @param {string} op
 * @param {T} vector
 * @param {{ shape: number[], strides: number[], offset: number }} layout
 */
function stridedCopy(op, vector, { shape, strides, offset }) {
  // A step that is never taken may have any size.
  const args = [shape, strides.map((stride, dim) => (shape[dim] > 1 ? stride : 0)), offset];
  const copy = withResult(op, native.asStrided, inputOf(op, vector), args, (it) => copyOf(op, it));
  const tensor = wrap(copy);
  placeNew(op, copy, vector.device);
  return tensor;
}

/**
 * @param {InputFile} file
 * @param {Entry} entry
 * @param {T} example The result is of its class, and on its device.
 */
function readTensor(file, entry, example) {
  const { op } = file;
  const { flavor } = handleOf(op, example);
  const { device } = example;
  const transposed = entry.columnMajor && entry.shape.length > 1;
  const shape = transposed ? [...entry.shape].reverse() : entry.shape;
  const dtype = dtypeNumber(op, entry.encoding.dtype);

  const stored = blankHandle(flavor);
  stored.open(checked(op, native.empty(stored, shape, dtype, deviceNumberFor(op, flavor, device))));
  let result;
  try {
    readElements(file, entry, stored);
    result = transposed ? transposedCopy(op, stored) : stored;
  } finally {
    if (result !== stored) stored.dispose();
  }
  const tensor = wrap(result);
  placeNew(op, result, device);
  return tensor;
}

/**
 * Reads an entry and keeps nothing, for the sake of the file's observer.
 * @param {InputFile} file
 * @param {Entry} entry
 */
function passOver(file, entry) {
  const total = byteLength(entry);
  for (let read = 0; read < total; read += CHUNK_BYTES)
    file.fill(chunk.subarray(0, Math.min(CHUNK_BYTES, total - read)), entry.start + read);
}

/**
 * Halves a view until it fits in a chunk, so that no view is ever copied whole.
 * @param {string} op
 * @param {Handle} view
 * @param {Write} write
 */
function writeView(op, view, write) {
  const { shape, numel, dtype } = view.layout(op);
  const length = numel * encodingOf(dtype).size;
  if (length <= CHUNK_BYTES) {
    const bytes = chunk.subarray(0, length);
    withResult(op, native.contiguous, view, [], (dense) =>
      checked(op, native.readBytes(dense.slot, 0, bytes)),
    );
    write(bytes);
    return;
  }
  const dim = shape.findIndex((size) => size > 1);
  const middle = Math.floor(shape[dim] / 2);
  const ranges = new Array(dim + 1);
  for (const half of [[0, middle], [middle]]) {
    ranges[dim] = half;
    withResult(op, native.slice, view, [ranges], (part) => writeView(op, part, write));
  }
}

/**
 * Writes the elements in row-major order, little-endian.
 * @param {string} op
 * @param {T} tensor
 * @param {Write} write
 */
function writeElements(op, tensor, write) {
  withResult(op, native.detach, inputOf(op, tensor), [], (view) => writeView(op, view, write));
}

/**
 * Whether two entries of one shape and encoding hold the same bytes.
 * @param {InputFile} file
 * @param {Entry} first
 * @param {Entry} second
 */
function sameElements(file, first, second) {
  const total = byteLength(first);
  for (let done = 0; done < total; done += CHUNK_BYTES) {
    const length = Math.min(CHUNK_BYTES, total - done);
    const [a, b] = [first, second].map(({ start }) => file.bytesAt(start + done, length));
    if (!a.equals(b)) return false;
  }
  return true;
}

module.exports = {
  byteLength,
  checkedShape,
  destinationFrom,
  passOver,
  readTensor,
  sameElements,
  stridedCopy,
  writeElements,
};
