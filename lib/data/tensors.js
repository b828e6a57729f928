"use strict";
// A dataset that is in memory: a tensor, or an array or object of them, whose rows are the samples.

const { failure, show, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");

/** @import { Tensor } from "../types" */

/**
 * A dataset's tensors, each under the name that a message would give it.
 * @param {string} op
 * @param {unknown} dataset
 * @returns {[name: string, tensor: unknown][]}
 */
function membersOf(op, dataset) {
  if (findHandle(dataset)) return [["the tensor", dataset]];
  if (typeof dataset !== "object" || dataset === null || ArrayBuffer.isView(dataset)) {
    const forms = "a Tensor, or an array or object of them, or { length, get(i) }";
    throw failure("TYPE", op, `expected ${forms}, not ${show(dataset)}.`);
  }
  return Object.entries(dataset).map(([key, member]) => [`tensors[${show(key)}]`, member]);
}

/**
 * @param {string} op
 * @param {unknown} dataset
 */
function countRows(op, dataset) {
  const sizes = membersOf(op, dataset).map(([name, member]) => {
    const handle = findHandle(member);
    if (!handle) throw failure("TYPE", op, `${name} must be a Tensor, not ${show(member)}.`);
    const { shape } = handle.layout(op);
    if (shape.length === 0) throw failure("SHAPE", op, `${name} is a scalar, so it has no rows.`);
    return { rows: shape[0], text: `${name} has shape ${showShape(shape)}` };
  });
  if (sizes.length === 0) throw failure("VALUE", op, "expected at least one tensor.");
  const odd = sizes.find(({ rows }) => rows !== sizes[0].rows);
  if (odd) throw failure("SHAPE", op, `first sizes differ: ${sizes[0].text}, but ${odd.text}.`);
  return sizes[0].rows;
}

/**
 * A dataset of the same form, with `convert` applied to each tensor.
 * @param {any} dataset
 * @param {(tensor: Tensor) => Tensor} convert
 * @returns {any}
 */
function mapTensors(dataset, convert) {
  if (findHandle(dataset)) return convert(dataset);
  if (Array.isArray(dataset)) return dataset.map((tensor) => convert(tensor));
  const entries = Object.entries(dataset).map(([name, tensor]) => [name, convert(tensor)]);
  return Object.fromEntries(entries);
}

module.exports = { countRows, mapTensors };
