"use strict";
// Hooks on one optimizer, which the built-in step() and zeroGrad() call.

/**
 * @typedef {object} OptimizerHooks
 * @property {() => void} [beforeStep]
 * @property {() => void} [afterStep] Not if the step throws.
 * @property {() => void} [afterZeroGrad]
 */

/** A property, since `this` may be a Proxy, which a WeakMap would not know. */
const HOOKS = Symbol("hooks");

/** @type {WeakSet<Function>} */
const hookedMethods = new WeakSet();

/** @param {Function[]} methods Those of a built-in class that call the hooks. */
function declareHooked(...methods) {
  for (const method of methods) hookedMethods.add(method);
}

/**
 * False for a script's own method, even one that calls a built-in: it may read gradients first.
 * @param {Function} method
 */
function callsHooks(method) {
  return hookedMethods.has(method);
}

/**
 * @param {any} optimizer
 * @returns {OptimizerHooks | undefined}
 */
function hooksOf(optimizer) {
  return optimizer[HOOKS];
}

/**
 * @param {object} optimizer
 * @param {OptimizerHooks} hooks
 */
function setHooks(optimizer, hooks) {
  Object.defineProperty(optimizer, HOOKS, { value: hooks, configurable: true });
}

module.exports = { callsHooks, declareHooked, hooksOf, setHooks };
