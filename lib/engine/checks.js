"use strict";
// Checks on a script's arguments. Those that are named after a kind of value return that value.

const { types } = require("node:util");

const { failure, show } = require("./errors");

/**
 * @param {unknown} value
 * @returns {value is number}
 */
function isCount(value) {
  return Number.isSafeInteger(value) && Number(value) >= 0;
}

/**
 * @param {unknown} value
 * @returns {value is Record<string, any>}
 */
function isRecord(value) {
  return Object.prototype.toString.call(value) === "[object Object]";
}

/**
 * NaN and the infinities pass too.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function anyNumber(op, name, value) {
  if (typeof value === "number") return value;
  throw failure("TYPE", op, `${name} must be a number, not ${show(value)}.`);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @returns {number}
 */
function finiteNumber(op, name, value) {
  if (typeof value === "number" && Number.isFinite(value)) return value;
  const kind = typeof value === "number" ? "VALUE" : "TYPE";
  throw failure(kind, op, `${name} must be a finite number, not ${show(value)}.`);
}

/**
 * A finite number. Both ends are in the range.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {number} least
 */
function numberInRange(op, name, value, least, most = Infinity) {
  const number = finiteNumber(op, name, value);
  if (number >= least && number <= most) return number;
  const range = most === Infinity ? `at least ${least}` : `from ${least} to ${most}`;
  throw failure("VALUE", op, `${name} must be ${range}, not ${number}.`);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function positiveNumber(op, name, value) {
  const number = finiteNumber(op, name, value);
  if (number > 0) return number;
  throw failure("VALUE", op, `${name} must be positive, not ${number}.`);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {number} least
 */
function wholeNumber(op, name, value, least) {
  const number = finiteNumber(op, name, value);
  if (Number.isSafeInteger(number) && number >= least) return number;
  throw failure("VALUE", op, `${name} must be a whole number of at least ${least}, not ${number}.`);
}

/**
 * @param {string} op
 * @param {number} dim
 * @param {number} rank
 */
function normalizeDim(op, dim, rank) {
  if (Number.isInteger(dim) && dim >= -rank && dim < rank) return dim < 0 ? dim + rank : dim;
  throw failure("DIM", op, `dimension ${show(dim)} does not exist in a tensor that has ${rank}.`);
}

/**
 * @template {string} T
 * @param {string} op
 * @param {string} name
 * @param {T} value
 * @param {readonly T[]} choices At least two.
 */
function oneOf(op, name, value, choices) {
  if (choices.includes(value)) return value;
  const listed = `${choices.slice(0, -1).map(show).join(", ")} or ${show(choices.at(-1))}`;
  throw failure("VALUE", op, `${name} must be ${listed}, not ${show(value)}.`);
}

/**
 * @param {string} op
 * @param {unknown} seed
 */
function requireSeed(op, seed) {
  if (Number.isSafeInteger(seed)) return;
  const kind = typeof seed === "number" ? "VALUE" : "TYPE";
  throw failure(kind, op, `the seed must be a whole number, not ${show(seed)}.`);
}

/**
 * @param {string} op
 * @param {unknown} name
 */
function requireDeviceName(op, name) {
  if (typeof name !== "string")
    throw failure("TYPE", op, `a device is named by a string, not ${show(name)}.`);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function requireArray(op, name, value) {
  if (!Array.isArray(value)) {
    throw failure("TYPE", op, `${name} must be an array, not ${show(value)}.`);
  }
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function requireFunction(op, name, value) {
  if (typeof value !== "function") {
    throw failure("TYPE", op, `${name} must be a function, not ${show(value)}.`);
  }
}

/**
 * catniff's scripts also write 0, 1 and null for a flag. Anything else is an argument in the wrong
 * place, which would count as true.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function flag(op, name, value) {
  if (typeof value === "boolean" || value == null || value === 0 || value === 1)
    return Boolean(value);
  const advice = isRecord(value) ? " Pass it by position, not in an object of options." : "";
  throw failure("TYPE", op, `${name} must be true or false, not ${show(value)}.${advice}`);
}

/**
 * Wraps a function so that it refuses too few arguments and too many.
 * @param {string} op
 * @param {Function} fn
 * @param {number} least
 * @param {number} most
 * @returns {any}
 */
function counted(op, fn, least, most) {
  const checking = (/** @type {unknown[]} */ ...args) => {
    if (args.length >= least && args.length <= most) return fn(...args);
    const [side, limit] = args.length < least ? ["at least ", least] : ["at most ", most];
    const expected = `${least === most ? "" : side}${limit} argument${limit === 1 ? "" : "s"}`;
    throw failure("TYPE", op, `takes ${expected}, but got ${args.length}.`);
  };
  return Object.defineProperty(checking, "name", { value: op });
}

/**
 * Calls a function that runs under a setting, which would end at its first `await`.
 * @template T
 * @param {string} op
 * @param {() => T} fn
 */
function callSynchronously(op, fn) {
  requireFunction(op, "fn", fn);
  const result = types.isAsyncFunction(fn) ? null : fn();
  if (types.isAsyncFunction(fn) || types.isPromise(result))
    throw failure("TYPE", op, "fn must be synchronous, since its scope cannot span an await.");
  return /** @type {T} */ (result);
}

module.exports = {
  anyNumber,
  callSynchronously,
  counted,
  finiteNumber,
  flag,
  isCount,
  isRecord,
  normalizeDim,
  numberInRange,
  oneOf,
  positiveNumber,
  requireArray,
  requireDeviceName,
  requireFunction,
  requireSeed,
  wholeNumber,
};
