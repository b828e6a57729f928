"use strict";

const { failure, show } = require("./errors");
const { native } = require("./native");

/** @import { dtype, MemoryBuffer, TypedArrayConstructor } from "../types" */

/** @typedef {{ isFloat: boolean, rank: number, arithmetic: number, promotions: number[] }} Row */

const [INTEGER_CLASS, FLOAT_CLASS] = [0, 1];

/** The rows of src/device/dtypes.def that scripts can use. They come first, in the engine's order. */
function readTable() {
  /** @type {Map<dtype, Row>} */
  const rows = new Map();
  const numbers = new Float64Array(32);
  for (let name; (name = native.dtypeRow(rows.size, numbers)) !== undefined;) {
    const [kind, rank, arithmetic, ...promotions] = numbers;
    if (kind !== INTEGER_CLASS && kind !== FLOAT_CLASS) break;
    rows.set(name, { isFloat: kind === FLOAT_CLASS, rank, arithmetic, promotions });
  }
  return rows;
}

const ROWS = readTable();
/** The position is the engine's number for the dtype. */
const DTYPES = [...ROWS.keys()];
const DTYPE_NUMBERS = new Map(DTYPES.map((name, number) => [name, number]));

/** @param {dtype} dtype */
function rowOf(dtype) {
  return /** @type {Row} */ (ROWS.get(dtype));
}

const dtypeHiearchy = /** @type {Record<dtype, number>} */ (
  Object.fromEntries(DTYPES.map((name) => [name, rowOf(name).rank]).reverse())
);

/** @type {Float32ArrayConstructor | undefined} */
const HalfArray = Reflect.get(globalThis, "Float16Array");

/** @type {Record<dtype, TypedArrayConstructor>} */
const TypedArray = {
  float64: Float64Array,
  float32: Float32Array,
  float16: HalfArray ?? Float32Array,
  int32: Int32Array,
  int16: Int16Array,
  int8: Int8Array,
  uint32: Uint32Array,
  uint16: Uint16Array,
  uint8: Uint8Array,
};
// Scripts can change the exported table, and the engine must not trust it for element sizes.
const ARRAY_CLASSES = { ...TypedArray };

/** @type {Map<unknown, dtype>} */
const DTYPES_BY_TAG = new Map(
  DTYPES.map((name) => [`${name[0].toUpperCase()}${name.slice(1)}Array`, name]),
);

// The built-in getter works across realms, and a subclass cannot make it lie.
const tagOf = /** @type {(this: unknown) => string | undefined} */ (
  Object.getOwnPropertyDescriptor(Object.getPrototypeOf(Int8Array.prototype), Symbol.toStringTag)
    ?.get
);

/**
 * The dtype that a typed array holds; undefined for anything else.
 * @param {unknown} value
 */
function dtypeOfArray(value) {
  return DTYPES_BY_TAG.get(tagOf.call(value));
}

/**
 * The dtype of the array that shows this dtype's elements.
 * @param {dtype} dtype
 */
function shownAs(dtype) {
  return dtype === "float16" && !HalfArray ? "float32" : dtype;
}

/** @param {dtype} dtype */
function isFloat(dtype) {
  return rowOf(dtype).isFloat;
}

/**
 * The dtype that arithmetic runs in.
 * @param {dtype} dtype
 */
function computeDtype(dtype) {
  return DTYPES[rowOf(dtype).arithmetic];
}

/** @param {dtype[]} dtypes At least one. */
function promote(dtypes) {
  return dtypes.reduce((a, b) => DTYPES[rowOf(a).promotions[DTYPES.indexOf(b)]]);
}

/**
 * @param {string} op
 * @param {dtype} dtype
 */
function dtypeNumber(op, dtype) {
  const number = DTYPE_NUMBERS.get(dtype);
  if (number !== undefined) return number;
  throw failure("TYPE", op, `${show(dtype)} is not a dtype; use one of ${DTYPES.join(", ")}.`);
}

/**
 * @param {string} op
 * @param {dtype} dtype
 * @param {number} length
 * @returns {MemoryBuffer}
 */
function allocateArray(op, dtype, length) {
  try {
    return new ARRAY_CLASSES[dtype](length);
  } catch (cause) {
    throw failure("MEMORY", op, `cannot allocate an array of ${length} ${dtype} elements.`, {
      cause,
    });
  }
}

module.exports = {
  DTYPES,
  TypedArray,
  allocateArray,
  computeDtype,
  dtypeHiearchy,
  dtypeNumber,
  dtypeOfArray,
  isFloat,
  promote,
  shownAs,
};
