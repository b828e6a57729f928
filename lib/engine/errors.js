"use strict";
// Errors are made here, never in C, so that they belong to the caller's realm.

/**
 * @typedef {"TYPE" | "VALUE" | "SHAPE" | "DIM" | "INDEX" | "SIZE" | "BOUNDS" | "DETACHED"
 *   | "DISPOSED" | "MEMORY" | "DEVICE" | "GRAPH" | "ANOMALY" | "DISTRIBUTED" | "FILE"
 *   | "LOAD" | "EXPORT"} ErrorKind
 */

const CODE_PREFIX = "ERR_CATNIFF_";
const RANGE_KINDS = new Set(["VALUE", "SHAPE", "DIM", "INDEX", "SIZE", "BOUNDS"]);
const LONGEST_QUOTE = 60;

/**
 * @param {ErrorKind} kind
 * @param {string} op The method that the script called.
 * @param {string} message
 * @param {ErrorOptions} [options]
 */
function failure(kind, op, message, options) {
  const Class = kind === "TYPE" ? TypeError : RANGE_KINDS.has(kind) ? RangeError : Error;
  const error = new Class(`${op}: ${message}`, options);
  Error.captureStackTrace(error, failure);
  return Object.assign(error, { code: CODE_PREFIX + kind });
}

/**
 * A short description of any value, for a message. It runs none of the value's own code.
 * @param {unknown} value
 */
function show(value) {
  if (typeof value === "string") return JSON.stringify(value.slice(0, LONGEST_QUOTE));
  if (typeof value === "bigint") return `the bigint ${value}`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) return String(value);
  return Array.isArray(value) ? "an array" : "an object";
}

/**
 * Layers' paths are often longer than show() would quote.
 * @param {string} name
 */
function showName(name) {
  return JSON.stringify(name.slice(0, 300));
}

/** @param {readonly number[]} shape */
function showShape(shape) {
  return `[${shape.join(", ")}]`;
}

module.exports = { CODE_PREFIX, failure, show, showName, showShape };
