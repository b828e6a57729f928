"use strict";

const { requireArray } = require("./checks");
const { failure, show } = require("./errors");
const { findHandle } = require("./handle");

/**
 * What is wrong with an entry. Scripts write `useNorm && layer`, so a falsy one is only passed over.
 * @param {any} entry
 */
function faultOf(entry) {
  if (typeof entry === "function")
    return entry.prototype?.forward && "is a class; make a layer of it with new";
  if (!entry || typeof entry.forward === "function") return undefined;
  if (Array.isArray(entry)) return "is an array; spread it into the list";
  const found = findHandle(entry) ? "a Tensor" : show(entry);
  return `must be a function or have a forward method, but is ${found}`;
}

/**
 * Checks a list of functions and layers that are to run one after another.
 * @param {string} op
 * @param {unknown[]} callables
 */
function requireCallables(op, callables) {
  requireArray(op, "callables", callables);
  for (let i = 0; i < callables.length; i++) {
    const fault = faultOf(callables[i]);
    if (fault) throw failure("TYPE", op, `entry ${i} ${fault}.`);
  }
}

module.exports = { requireCallables };
