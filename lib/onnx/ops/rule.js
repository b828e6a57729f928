"use strict";
// What the families' rules have in common.

const { computeDtype } = require("../../engine/dtype");

/** @import { Graph } from "../graph" */
/** @import { Merged } from "../merge" */
/** @import { Value } from "../value" */

/**
 * Makes the nodes for one of the engine's ops. The result is converted to the step's dtype afterwards.
 * @callback Rule
 * @param {Value[]} operands One that was left out is null.
 * @param {any[]} args What src/binding/exports/ takes after the tensors. Any number may be a Formula.
 * @param {Merged & { graph: Graph }} step
 * @returns {Value}
 */

/** @typedef {Record<string, Rule>} Rules */

/**
 * The dtype in which to move elements. Runtimes have few kernels for the others.
 * @param {Value["dtype"]} dtype
 */
function movedAs(dtype) {
  if (dtype === "int32" || dtype === "int64" || dtype === "bool") return dtype;
  return computeDtype(dtype);
}

/** @type {(rules: Rules, wrap: (rule: Rule) => Rule) => Rules} */
function mapRules(rules, wrap) {
  return Object.fromEntries(Object.entries(rules).map(([name, rule]) => [name, wrap(rule)]));
}

/**
 * Gives rules their operands in the dtype that the engine computes the result in: float32 for 16-bit
 * floats, and float64 for integers.
 * @param {Rules} rules
 */
function computing(rules) {
  return mapRules(
    rules,
    (rule) => (operands, args, step) =>
      rule(
        operands.map((it) => it?.to(computeDtype(step.dtype)) ?? null),
        args,
        step,
      ),
  );
}

/**
 * For rules that only move the elements of their first operand.
 * @param {Rules} rules
 */
function moving(rules) {
  return mapRules(
    rules,
    (rule) =>
      ([x, ...rest], args, step) =>
        rule([x.to(movedAs(step.dtype)), ...rest], args, step),
  );
}

/**
 * One dimension or a list of them, counted from the start. The default is all.
 * @param {Value} x
 * @param {number | number[] | null} [dims]
 */
function axesIn(x, dims) {
  if (dims == null || x.rank === 0) return [...x.shape.keys()];
  return [...new Set([dims].flat().map((dim) => x.axis(dim)))];
}

/** @type {(parts: Value[], axis: number) => Value} */
const concat = ([first, ...rest], axis) =>
  rest.length > 0 ? first.op("Concat", rest, { axis }) : first;

/** @type {(count: import("../formula").Dim) => number[]} */
const countTo = (count) => [...Array(Number(count)).keys()];

module.exports = { axesIn, computing, concat, countTo, mapRules, movedAs, moving };
