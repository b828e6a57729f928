"use strict";
// Lets a backend take over single ops. These wrappers go on the prototype only once a script
// registers a backend, so until then no op pays for them.

const { backendOf } = require("../engine/devices");
const { handleOf } = require("../engine/handle");

/** @import { Tensor } from "../types" */

const REDUCTIONS = ["sum", "prod", "mean", "max", "min"];
// catniff never offers these to a backend.
const ALWAYS_BUILT_IN = [
  "selu",
  "hardsigmoid",
  "hardswish",
  "copysign",
  "logaddexp",
  "floorDiv",
  "truncDiv",
];
const OTHER_OPS = [...REDUCTIONS, "softmax", "dot", "mm", "bmm", "mv", "matmul", "clip"];

/**
 * @param {string} name
 * @param {Function} builtIn
 */
function dispatching(name, builtIn) {
  const reduces = REDUCTIONS.includes(name);
  /**
   * @this {Tensor}
   * @param {unknown[]} args
   */
  return function (...args) {
    /** @type {any} */
    const backend = backendOf(handleOf(name, this));
    if (typeof backend?.[name] !== "function") return builtIn.apply(this, args);
    return reduces ? backend[name](this, args[0], args[1] ?? false) : backend[name](this, ...args);
  };
}

/**
 * @param {any} prototype
 * @param {string[]} elementwise
 * @param {Readonly<Record<string, string>>} aliases
 */
function dispatchingMethods(prototype, elementwise, aliases) {
  const ops = [...OTHER_OPS, ...elementwise.filter((name) => !ALWAYS_BUILT_IN.includes(name))];
  const methods = Object.fromEntries(ops.map((name) => [name, dispatching(name, prototype[name])]));
  for (const [alias, name] of Object.entries(aliases)) {
    if (name in methods && prototype[alias] === prototype[name]) methods[alias] = methods[name];
  }
  return methods;
}

module.exports = { dispatchingMethods };
