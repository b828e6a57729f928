"use strict";
// Whether ops train or evaluate. While a module's method runs, that module's mode decides. If it has
// none, its caller's does, and at the end of that chain `Tensor.training`.

const { types } = require("node:util");

/** A property, since a module may be behind a Proxy, which a WeakMap would not know. */
const MODE = Symbol("mode");

/** @typedef {{ owner: any, outer: Scope | undefined }} Scope */

/** @type {Scope | undefined} */
let scope;
/**
 * Made only for an async method, since it slows every promise in the process a little.
 * @type {import("node:async_hooks").AsyncLocalStorage<Scope | undefined> | undefined}
 */
let acrossAwaits;

function currentScope() {
  return scope ?? acrossAwaits?.getStore();
}

/** @param {{ training: boolean }} Tensor */
function isTraining(Tensor) {
  for (let it = currentScope(); it !== undefined; it = it.outer) {
    const mode = it.owner?.[MODE];
    if (mode !== undefined) return /** @type {boolean} */ (mode);
  }
  return Boolean(Tensor.training);
}

/**
 * @param {Function} method
 * @param {unknown} self
 * @param {unknown[]} args
 */
function applyAcrossAwaits(method, self, args) {
  acrossAwaits ??= new (require("node:async_hooks").AsyncLocalStorage)();
  return acrossAwaits.run(scope, () => Reflect.apply(method, self, args));
}

/**
 * A function that calls one of a class's methods in the mode of its `this`.
 * @param {any} prototype
 * @param {string} name
 */
function inOwnMode(prototype, name) {
  const apply = types.isAsyncFunction(prototype[name]) ? applyAcrossAwaits : Reflect.apply;
  return /** @this {unknown} */ function method(/** @type {unknown[]} */ ...args) {
    const before = scope;
    scope = { owner: this, outer: currentScope() };
    try {
      return apply(prototype[name], this, args);
    } finally {
      scope = before;
    }
  };
}

module.exports = { MODE, inOwnMode, isTraining };
