"use strict";
// Loads the addon, and turns its failures into exceptions.

const { loadAddon } = require("./addon");
const { answerCollector } = require("./collector");
const { CODE_PREFIX, failure } = require("./errors");

const FAILED = -1;

// V8 keeps the addon's own object as a hash table, and would look each function up on every call.
const native = { ...loadAddon() };

/**
 * Passes on what a native call returned, unless it failed.
 * @template T
 * @param {string} op
 * @param {T | -1} result
 * @returns {T}
 */
function checked(op, result) {
  if (result !== FAILED) return result;
  const kind = native.errorCode().slice(CODE_PREFIX.length);
  throw failure(/** @type {import("./errors").ErrorKind} */ (kind), op, native.errorMessage());
}

checked("catniff-native", native.checkSettings());
native.setCollector(answerCollector);

module.exports = { checked, native };
