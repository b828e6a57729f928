"use strict";
// From a list of samples to a batch.

const { anyNumber, flag, isRecord, oneOf, requireArray } = require("../engine/checks");
const { dtypeOfArray, isFloat, limitsOf, promote } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { flattenInto, shapeOf } = require("../engine/input");
const { requireOptions } = require("../engine/options");
const { Tensor } = require("../tensor");

/** @import { data, Tensor as T } from "../types" */

const MAX_DEPTH = 32;

/**
 * A tensor, a typed array or nested numbers as a tensor. Plain numbers become float32, whether or
 * not these happen to be whole, unless that would change a whole one, such as an id.
 * @param {string} op
 * @param {any} value
 * @returns {T}
 */
function asTensor(op, value) {
  if (findHandle(value)) return value;
  const dtype = dtypeOfArray(value);
  if (dtype) return new Tensor(value, { dtype });
  const shape = shapeOf(op, value);
  /** @type {number[]} */
  const flat = [];
  flattenInto(op, value, shape, flat);
  const needsWidth = flat.some((x) => Number.isSafeInteger(x) && Math.fround(x) !== x);
  return new Tensor(flat, { shape, dtype: needsWidth ? "float64" : "float32" });
}

/**
 * @param {string} op
 * @param {unknown} list
 * @param {string} name
 */
function requireSome(op, list, name) {
  requireArray(op, name, list);
  if (/** @type {unknown[]} */ (list).length === 0)
    throw failure("VALUE", op, `${name} must not be empty.`);
}

/**
 * What is alike in all samples. Only an array that is the sample itself, or that holds more than
 * numbers, is a list of fields.
 * @param {any} value
 * @param {number} depth
 */
function kindOf(value, depth) {
  if (findHandle(value) || dtypeOfArray(value)) return "numbers";
  if (typeof value === "number" || typeof value === "boolean") return "a number";
  if (typeof value === "string") return "a string";
  if (isRecord(value)) return `an object of ${Object.keys(value).sort().join(", ")}`;
  if (!Array.isArray(value)) return undefined;
  const isNumbers = depth > 0 && value.flat(MAX_DEPTH).every((it) => typeof it === "number");
  return isNumbers ? "numbers" : `a list of ${value.length}`;
}

/**
 * @param {string} op
 * @param {unknown[]} samples
 * @param {number[]} indices What messages call the samples.
 */
function collateSamples(op, samples, indices) {
  /** @type {(values: any[], path: string, depth: number) => unknown} */
  const join = (values, path, depth) => {
    const nameOf = (/** @type {number} */ i) => `sample ${indices[i]}${path && `, at ${path},`}`;
    /** @type {(kind: "TYPE" | "SHAPE", texts: unknown[], advice: string) => void} */
    const requireAlike = (kind, texts, advice) => {
      const odd = texts.findIndex((text) => text !== texts[0]);
      if (odd < 0) return;
      throw failure(
        kind,
        op,
        `${nameOf(0)} ${texts[0]}, but ${nameOf(odd)} ${texts[odd]}.${advice}`,
      );
    };
    if (depth > MAX_DEPTH) throw failure("SIZE", op, `a sample is nested over ${MAX_DEPTH} deep.`);
    const kinds = Array.from(values, (value, i) => {
      const kind = kindOf(value, depth);
      if (kind) return `is ${kind}`;
      throw failure("TYPE", op, `${nameOf(i)} is ${show(value)}, which needs a collate function.`);
    });
    requireAlike("TYPE", kinds, "");

    const [first] = values;
    if (kinds[0] === "is a string") return values;
    if (kinds[0] === "is a number") return asTensor(op, values.map(Number));
    if (kinds[0] === "is numbers") {
      const tensors = values.map((value) => asTensor(op, value));
      const shapes = tensors.map(({ shape }) => `has shape ${showShape(shape)}`);
      requireAlike("SHAPE", shapes, " Give them one size, or use padSequence in collate.");
      return tensors[0].stack(tensors.slice(1));
    }
    const field = (/** @type {string | number} */ key) => {
      const column = values.map((value) => value[key]);
      return join(column, `${path}[${show(key)}]`, depth + 1);
    };
    if (Array.isArray(first)) return Array.from(first.keys(), field);
    return Object.fromEntries(Object.keys(first).map((key) => [key, field(key)]));
  };
  return join(samples, "", 0);
}

/** @type {typeof data.collate} */
function collate(samples) {
  requireSome("collate", samples, "samples");
  return /** @type {any} */ (collateSamples("collate", [...samples], [...samples.keys()]));
}

/**
 * A batch with `convert` applied to the tensors in its arrays and plain objects.
 * @param {any} batch
 * @param {(tensor: T) => T} convert
 * @returns {any}
 */
function mapBatch(batch, convert) {
  if (findHandle(batch)) return convert(batch);
  if (Array.isArray(batch)) return batch.map((item) => mapBatch(item, convert));
  const prototype = isRecord(batch) && Object.getPrototypeOf(batch);
  if (prototype === false || (prototype && Object.getPrototypeOf(prototype))) return batch;
  return Object.fromEntries(Object.entries(batch).map(([key, it]) => [key, mapBatch(it, convert)]));
}

/**
 * @param {string} op
 * @param {number} value
 * @param {import("../types").dtype} dtype
 */
function requirePadding(op, value, dtype) {
  const { largest, isSigned } = limitsOf(dtype);
  const isInRange = value <= largest && value >= (isSigned ? -largest - 1 : 0);
  if (isFloat(dtype) || (Number.isInteger(value) && isInRange)) return;
  throw failure("VALUE", op, `paddingValue ${value} does not fit in ${dtype}.`);
}

/** @type {typeof data.padSequence} */
function padSequence(sequences, options = {}) {
  const op = "padSequence";
  requireSome(op, sequences, "sequences");
  requireOptions(op, options, ["batchFirst", "paddingValue", "paddingSide"]);
  const { paddingValue = 0, paddingSide = "right" } = options;
  const batchFirst = flag(op, "batchFirst", options.batchFirst);
  oneOf(op, "paddingSide", paddingSide, ["left", "right"]);
  const tensors = Array.from(sequences, (sequence) => asTensor(op, sequence));
  const dtype = promote(tensors.map((tensor) => tensor.dtype));
  requirePadding(op, anyNumber(op, "paddingValue", paddingValue), dtype);

  const inner = tensors[0].shape.slice(1);
  for (const [i, { shape }] of tensors.entries()) {
    if (shape.length > 0 && String(shape.slice(1)) === String(inner)) continue;
    const wanted = `[${["length", ...inner].join(", ")}]`;
    throw failure("SHAPE", op, `sequence ${i} has shape ${showShape(shape)}, not ${wanted}.`);
  }
  const longest = tensors.reduce((most, { shape }) => Math.max(most, shape[0]), 0);
  const [first, ...rest] = tensors.map((tensor) => {
    const lack = longest - tensor.shape[0];
    const ends = paddingSide === "left" ? [lack, 0] : [0, lack];
    return tensor
      .cast(dtype)
      .pad([...inner.flatMap(() => [0, 0]), ...ends], "constant", paddingValue);
  });
  return first.stack(rest, batchFirst ? 0 : 1);
}

module.exports = { collate, collateSamples, mapBatch, padSequence };
