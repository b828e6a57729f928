"use strict";
// Checks on the named things that a script saves.

const { isRecord } = require("../engine/checks");
const { failure, show, showName } = require("../engine/errors");
const { findHandle } = require("../engine/handle");

const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} record
 * @param {string} kind
 * @param {(value: unknown) => unknown} isOfKind
 */
function entriesOf(op, name, record, kind, isOfKind) {
  if (!isRecord(record) || findHandle(record))
    throw failure("TYPE", op, `${name} must be a plain object with a ${kind} under each name.`);
  const entries = Object.entries(record);
  for (const [key, value] of entries) {
    if (!isOfKind(value))
      throw failure("TYPE", op, `${name}[${showName(key)}] must be a ${kind}, not ${show(value)}.`);
  }
  return entries;
}

/**
 * @param {string} op
 * @param {unknown} tensors
 * @returns {Map<string, import("../types").Tensor>}
 */
function tensorsByName(op, tensors) {
  return new Map(entriesOf(op, "tensors", tensors, "Tensor", findHandle));
}

/**
 * @param {string} op
 * @param {Iterable<string>} texts
 */
function requireUnicode(op, texts) {
  for (const text of texts) {
    if (LONE_SURROGATE.test(text))
      throw failure("VALUE", op, `${show(text)} has half a surrogate pair, so it is not Unicode.`);
  }
}

module.exports = { entriesOf, requireUnicode, tensorsByName };
