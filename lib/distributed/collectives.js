"use strict";
// The collectives, for a job that has been joined. Each takes the `op` that errors are blamed on,
// and the `call` that ranks compare.

const { callOn } = require("../engine/call");
const { checked, native } = require("../engine/native");
const { world } = require("../runtime/world");
const { Tensor } = require("../tensor");

/** In the order of cn_combination. */
const REDUCE_OPS = ["sum", "mean", "max", "min"];

/**
 * @param {string} op
 * @param {string} call
 */
function waitAtBarrier(op, call) {
  checked(op, native.barrier(call));
}

/**
 * The largest of the ranks' numbers at each position.
 * @param {string} op
 * @param {string} call
 * @param {number[]} numbers
 */
function allReduceMax(op, call, numbers) {
  const mine = new Tensor(numbers, { dtype: "float64" });
  return /** @type {number[]} */ (
    callOn(op, native.allReduce, mine, call, REDUCE_OPS.indexOf("max")).val()
  );
}

/**
 * Rank 0's number, on every rank.
 * @param {string} op
 * @param {string} call
 * @param {number} value
 */
function broadcastNumber(op, call, value) {
  return allReduceMax(op, call, [world.rank === 0 ? value : -Infinity])[0];
}

module.exports = { REDUCE_OPS, broadcastNumber, allReduceMax, waitAtBarrier };
