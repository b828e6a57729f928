"use strict";

// Turns a case into this library's forward and backward steps. worker.py does the same in PyTorch.

const { Tensor, autograd } = require("catniff-native");
const functional = require("catniff-native/functional");
const { seededUniform } = require("../catniff/seeded");
const { recordOf } = require("./cases");

/** @typedef {import("./calls").Operand} Operand */

/** @type {Map<string, Tensor>} */
const drawn = new Map();

/**
 * @param {number} number which of the call's tensors it is
 * @param {Operand} operand
 */
function numbersFor(number, { shape, low, high }) {
  const key = JSON.stringify([number, shape]);
  const units = drawn.get(key) ?? seededUniform(`operand${number}`, shape, 0, 1);
  drawn.set(key, units);
  return units.mul(high - low).add(low);
}

/**
 * @param {number} number
 * @param {Operand} operand
 * @param {boolean} tracks
 */
function makeTensor(number, operand, tracks) {
  const { kind = "float32", isFixed, order } = operand;
  let x = numbersFor(number, operand);
  // A mask is what a comparison gives.
  x = kind === "mask" ? x.ge(1) : x.cast(kind === "index" ? "int32" : kind);
  if (order) x = x.permute(order);
  x.requiresGrad = tracks && kind.startsWith("float") && !isFixed;
  return x;
}

/**
 * @param {import("./cases").Case} sweepCase
 * @param {boolean} tracks
 */
function bind({ op, args }, tracks) {
  /** @type {Tensor[]} */
  const tensors = [];
  /** @type {(arg: any) => unknown} */
  const fill = (arg) => {
    if (Array.isArray(arg)) return arg.map(fill);
    if (!arg?.shape) return arg ?? undefined;
    tensors.push(makeTensor(tensors.length, arg, tracks));
    return tensors.at(-1);
  };
  const [first, ...rest] = /** @type {any[]} */ (fill(args));
  const call = recordOf(op)?.call ?? (op in first ? null : Reflect.get(functional, op));
  const run = call ? () => call(first, ...rest) : () => first[op](...rest);
  return { run, inputs: tensors.filter((x) => x.requiresGrad) };
}

/**
 * The backward step includes a forward one, and is missing if the op has no gradient.
 * @param {import("./cases").Case} sweepCase
 * @returns {{ forward: () => unknown, backward?: () => unknown }}
 */
function stepsOf(sweepCase) {
  const forward = bind(sweepCase, false).run;
  const { run, inputs } = bind(sweepCase, true);
  const output = () => firstOf(run());
  const { requiresGrad, shape, dtype } = output();
  if (!requiresGrad) return { forward };
  const gradOutput = numbersFor(-1, { shape, low: 0.5, high: 1 }).cast(dtype);
  return { forward, backward: () => autograd.grad(output(), inputs, { gradOutput }) };
}

/** @param {any} result */
function firstOf(result) {
  return Array.isArray(result) ? result[0] : result;
}

/**
 * The count of a result's elements, their mean size, and that mean weighted by position.
 * @param {unknown} result
 */
function summarize(result) {
  const first = firstOf(result);
  if (!(first instanceof Tensor)) return [Number(first)];
  const sizes = first.cast("float64").reshape([-1]).abs();
  const ramp = Tensor.arange(1, sizes.numel + 1, 1, { dtype: "float64" }).remainder(7);
  return [sizes.numel, sizes.mean().item(), sizes.mul(ramp).mean().item()];
}

module.exports = { stepsOf, summarize };
