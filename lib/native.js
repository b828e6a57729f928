"use strict";
// Loads the addon, and turns its failures into exceptions.

const { answerCollector } = require("./collector");
const { CODE_PREFIX, failure } = require("./errors");

const FAILED = -1;

/** @returns {import("./types/native").Native} */
function load() {
  try {
    // @ts-expect-error: a binary has no declarations of its own.
    return require("../build/Release/catniff.node");
  } catch (cause) {
    const reason = String(/** @type {Error} */ (cause).message).split("\n")[0];
    const remedy = 'Build it with "npm rebuild catniff-native", or "npm run build" in a checkout.';
    throw failure("LOAD", "catniff-native", `cannot load the addon: ${reason}. ${remedy}`, {
      cause,
    });
  }
}

const native = load();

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
