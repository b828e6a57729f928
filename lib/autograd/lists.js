"use strict";
// The derivative functions take one tensor or a list of them, and answer in kind.

const { isFloat } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");

/** @import { Tensor } from "../types" */

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @returns {Tensor[]}
 */
function tensorList(op, name, value) {
  const list = Array.isArray(value) ? Array.from(value) : [value];
  const stray = list.findIndex((entry) => !findHandle(entry));
  if (stray < 0) return list;
  const found = Array.isArray(value) ? `a list with ${show(list[stray])}` : show(value);
  throw failure("TYPE", op, `${name} must be a Tensor or a list of Tensors, not ${found}.`);
}

/**
 * The same, for tensors that derivatives are taken by.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 */
function floatList(op, name, value) {
  const list = tensorList(op, name, value);
  if (list.length === 0) throw failure("VALUE", op, `${name} is an empty list.`);
  const whole = list.find(({ dtype }) => !isFloat(dtype));
  if (whole) throw failure("TYPE", op, `${name} must have float dtypes, not ${whole.dtype}.`);
  return list;
}

/**
 * A list that has one tensor of the same shape for each of `models`.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {string} modelName
 * @param {Tensor[]} models
 */
function matchingList(op, name, value, modelName, models) {
  const list = tensorList(op, name, value);
  if (list.length !== models.length) {
    throw failure(
      "VALUE",
      op,
      `${name} must have one tensor for each ${modelName}: ${models.length}, not ${list.length}.`,
    );
  }
  for (const [i, { shape }] of list.entries()) {
    if (String(shape) === String(models[i].shape)) continue;
    const shapes = `${showShape(models[i].shape)}, but its entry in ${name} has ${showShape(shape)}`;
    throw failure("SHAPE", op, `${modelName} ${i} has shape ${shapes}.`);
  }
  return list;
}

/**
 * The list, or its only entry if `given` was no list.
 * @param {unknown} given
 * @param {unknown[]} list
 * @returns {any}
 */
function inKind(given, list) {
  return Array.isArray(given) ? list : list[0];
}

module.exports = { floatList, inKind, matchingList, tensorList };
