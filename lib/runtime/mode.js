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
/** @type {WeakSet<Function>} */
const followers = new WeakSet();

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
 * @param {unknown} owner
 * @param {Function} method
 * @param {unknown} self
 * @param {unknown[]} args
 * @param {boolean} isAsync
 */
function applyInMode(owner, method, self, args, isAsync) {
  const before = scope;
  scope = { owner, outer: currentScope() };
  try {
    return isAsync ? applyAcrossAwaits(method, self, args) : Reflect.apply(method, self, args);
  } finally {
    scope = before;
  }
}

/**
 * A function that calls one of a class's methods in the mode of its `this`.
 * @param {any} prototype
 * @param {string} name
 */
function inOwnMode(prototype, name) {
  const isAsync = types.isAsyncFunction(prototype[name]);
  /** @this {unknown} */
  function method(/** @type {unknown[]} */ ...args) {
    return applyInMode(this, prototype[name], this, args, isAsync);
  }
  followers.add(method);
  return method;
}

/**
 * The same for a function that a module keeps in a field. An arrow function is often called with
 * no `this`, and a compiled one has properties to keep.
 * @param {object} module
 * @param {Function} fn
 */
function fieldInOwnMode(module, fn) {
  if (followers.has(fn)) return fn;
  const isAsync = types.isAsyncFunction(fn);
  const follower = new Proxy(fn, {
    apply: (_, self, args) => applyInMode(self ?? module, fn, self, args, isAsync),
  });
  followers.add(follower);
  return follower;
}

module.exports = { MODE, fieldInOwnMode, inOwnMode, isTraining };
