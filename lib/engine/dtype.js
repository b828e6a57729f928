"use strict";

const { failure, show } = require("./errors");
const { native } = require("./native");

/** @import { dtype, MemoryBuffer, TypedArrayConstructor } from "../types" */

/**
 * @typedef {object} Limits
 * @property {number} digits In binary. Every whole number up to `2 ** digits - 1` fits.
 * @property {number} largest The largest finite value.
 * @property {boolean} isSigned
 */
/** @typedef {{ isFloat: boolean, rank: number, arithmetic: number, limits: Limits, promotions: number[] }} Row */

const [INTEGER_CLASS, FLOAT_CLASS] = [0, 1];

/** The rows of src/device/dtypes.def that scripts can use. They come first, in the engine's order. */
function readTable() {
  /** @type {Map<dtype, Row>} */
  const rows = new Map();
  const numbers = new Float64Array(32);
  for (let name; (name = native.dtypeRow(rows.size, numbers)) !== undefined;) {
    const [kind, rank, arithmetic, digits, largest, signed, ...promotions] = numbers;
    if (kind !== INTEGER_CLASS && kind !== FLOAT_CLASS) break;
    const limits = { digits, largest, isSigned: signed !== 0 };
    rows.set(name, { isFloat: kind === FLOAT_CLASS, rank, arithmetic, limits, promotions });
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

/**
 * @template T
 * @param {(dtype: dtype) => T} valueFor
 */
function perDtype(valueFor) {
  const entries = DTYPES.map((name) => [name, valueFor(name)]).reverse();
  return /** @type {Record<dtype, T>} */ (Object.fromEntries(entries));
}

const dtypeHiearchy = perDtype((name) => rowOf(name).rank);

/** @param {dtype} dtype */
function arrayName(dtype) {
  return `${dtype[0].toUpperCase()}${dtype.slice(1)}Array`;
}

// A narrow float with no array of its own, as float16 is on older Node, is shown widened.
const SHOWN_AS = perDtype((name) => (arrayName(name) in globalThis ? name : computeDtype(name)));

/** @type {Record<dtype, TypedArrayConstructor>} */
const TypedArray = perDtype((name) => Reflect.get(globalThis, arrayName(SHOWN_AS[name])));
// Scripts can change the exported table, and the engine must not trust it for element sizes.
const ARRAY_CLASSES = { ...TypedArray };

/** @type {Map<unknown, dtype>} */
const DTYPES_BY_TAG = new Map(DTYPES.map((name) => [arrayName(name), name]));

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
  return SHOWN_AS[dtype];
}

/** @param {dtype} dtype */
function isFloat(dtype) {
  return rowOf(dtype).isFloat;
}

/**
 * The dtype of a result that need not be whole, as `cn_real_dtype` gives it.
 * @param {dtype} dtype
 * @returns {dtype}
 */
function realDtype(dtype) {
  return isFloat(dtype) ? dtype : "float32";
}

/**
 * The dtype that arithmetic runs in.
 * @param {dtype} dtype
 */
function computeDtype(dtype) {
  return DTYPES[rowOf(dtype).arithmetic];
}

/**
 * Whether it is a float, such as float16, that is computed in a wider one.
 * @param {dtype} dtype
 */
function isNarrowFloat(dtype) {
  return isFloat(dtype) && computeDtype(dtype) !== dtype;
}

/** @param {dtype} dtype */
function limitsOf(dtype) {
  return rowOf(dtype).limits;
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
  isNarrowFloat,
  limitsOf,
  perDtype,
  promote,
  realDtype,
  shownAs,
};
