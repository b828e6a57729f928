"use strict";
// What a script passes to a model, as tensors beside its weights. Only shapes are checked, since
// reading a value would stop a compiled step and could not be exported.

const { Tensor } = require("..");
const { failure, show, showShape } = require("../engine/errors");

/** @import { dtype, Tensor as T } from "../types" */

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {T} weight Any of the model's.
 * @param {dtype} [dtype] For plain arrays.
 * @returns {T}
 */
function beside(op, name, value, { device }, dtype) {
  if (value instanceof Tensor) return value.device === device ? value : value.to(device);
  if (Array.isArray(value) || ArrayBuffer.isView(value))
    return new Tensor(/** @type {any} */ (value), { device, dtype });
  throw failure("TYPE", op, `${name} must be a Tensor or an array, not ${show(value)}.`);
}

/**
 * A number for each token, as [batch, length]. A single sequence is a batch of one.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {T} weight
 */
function tokenRows(op, name, value, weight) {
  const given = beside(op, name, value, weight);
  const rows = given.shape.length === 1 ? given.unsqueeze(0) : given;
  if (rows.shape.length === 2 && rows.numel > 0) return rows;
  const wanted = "[batch, length], with at least one token";
  throw failure("SHAPE", op, `${name} must be ${wanted}, not ${showShape(given.shape)}.`);
}

/**
 * Something optional that goes with the ids.
 * @param {string} op
 * @param {string} name
 * @param {unknown} value
 * @param {T} ids
 * @param {number} earlier How many tokens before the ids it also covers.
 */
function alongIds(op, name, value, ids, earlier = 0) {
  if (value == null) return undefined;
  const rows = tokenRows(op, name, value, ids);
  const wanted = [ids.shape[0], earlier + ids.shape[1]];
  if (rows.shape.every((size, dim) => size === wanted[dim])) return rows;
  const shapes = `${showShape(wanted)}, as the ids are, not ${showShape(rows.shape)}`;
  throw failure("SHAPE", op, `${name} must be ${shapes}.`);
}

/**
 * The padding mask in the shape that attention takes.
 * @param {unknown} attentionMask
 * @param {T} ids
 */
function keyMask(attentionMask, ids, earlier = 0) {
  const rows = alongIds("forward", "attentionMask", attentionMask, ids, earlier);
  return rows?.unsqueeze(1).unsqueeze(1);
}

/**
 * The rows of a table of learned positions that go with the ids.
 * @param {import("./layers").Lookup} table
 * @param {unknown} positionIds
 * @param {T} ids
 */
function learnedPositions(table, positionIds, ids, earlier = 0) {
  const given = alongIds("forward", "positionIds", positionIds, ids);
  if (given) return table.forward(given);
  const [most, length] = [table.weight.shape[0], ids.shape[1]];
  if (earlier + length <= most) return table.weight.narrow(0, earlier, length);
  const problem = `${earlier + length} tokens are more than the model's ${most} positions`;
  throw failure("SIZE", "forward", `${problem}. Truncate them, as a tokenizer's maxLength does.`);
}

module.exports = { alongIds, beside, keyMask, learnedPositions, tokenRows };
