"use strict";
// Finds the optimizer behind a Proxy. A reactive one wraps all that is read through it, and a
// wrapped parameter is not the key that its state is kept under.

const REVEAL = Symbol("reveal");

/** @type {any} Not a return value, since a Proxy may wrap those too. */
let revealed;

/** @param {object} object */
function markOriginal(object) {
  const reveal = () => void (revealed = object);
  Object.defineProperty(object, REVEAL, { value: reveal, configurable: true });
}

/**
 * What a Proxy stands for, if that was marked. Anything else stands for itself.
 * @template {object} T
 * @param {T} object
 * @returns {T}
 */
function original(object) {
  if (!Object.hasOwn(object, REVEAL)) return object;
  /** @type {any} */ (object)[REVEAL]();
  const found = revealed;
  revealed = undefined;
  return found;
}

module.exports = { markOriginal, original };
