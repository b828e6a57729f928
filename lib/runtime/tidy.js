"use strict";

const { types } = require("node:util");

const { requireFunction } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { findHandle, scopes } = require("../engine/handle");
const { native } = require("../engine/native");
const { addBarrier, remembered } = require("./grad-barrier");

/** @import { Handle } from "../engine/handle" */

/**
 * The tensors in a value, through arrays, objects, Maps and Sets. Getters are not run.
 * @param {unknown} root
 * @returns {Set<Handle>}
 */
function handlesWithin(root) {
  const found = new Set();
  const values = new Set([root]);
  for (const value of values) {
    if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) continue;
    const handle = findHandle(value);
    if (handle) {
      found.add(handle);
      continue;
    }
    const members = Object.values(Object.getOwnPropertyDescriptors(value)).map((it) => it.value);
    for (const member of members) if (typeof member === "object") values.add(member);
    if (types.isMap(value))
      for (const entry of Map.prototype.entries.call(value)) values.add(entry);
    if (types.isSet(value)) for (const member of value) values.add(member);
  }
  return found;
}

/**
 * @param {Handle[]} made
 * @param {Set<Handle>} assigned The tensors whose `.grad` may have been set in the scope.
 * @param {unknown} result
 */
function closeScope(made, assigned, result) {
  const spared = handlesWithin(result);
  const garbage = new Set(made.filter((handle) => !handle.kept && !spared.has(handle)));

  /** @type {Handle[]} These have no barrier yet, so any of them may have been assigned to. */
  const newOwners = [];
  native.takeNewOwners(newOwners);
  const owners = [...spared];
  for (const owner of assigned)
    if (owner.requiresGrad && !owner.disposed && !garbage.has(owner)) owners.push(owner);
  for (const owner of newOwners) if (!owner.disposed && !garbage.has(owner)) owners.push(owner);
  for (const owner of owners) {
    const gradient = findHandle(owner.owner?.grad);
    if (gradient && garbage.delete(gradient)) owners.push(gradient);
  }

  for (const handle of made) {
    if (garbage.has(handle)) handle.dispose();
    else scopes.at(-1)?.push(handle);
  }
  for (const owner of newOwners) if (!owner.disposed) addBarrier(owner);
}

/**
 * Runs `fn`, then disposes the tensors that it made. It spares those that `fn` returns, the
 * gradients of tensors that outlive it, and the state of optimizers and layers.
 * @template T
 * @param {() => T} fn
 * @returns {T}
 */
function tidy(fn) {
  requireFunction("tidy", "fn", fn);
  /** @type {Handle[]} */
  const made = [];
  /** @type {Set<Handle>} */
  const assigned = new Set();
  let result;
  scopes.push(made);
  remembered.push(assigned);
  try {
    result = fn();
  } finally {
    scopes.pop();
    remembered.pop();
    const enclosing = remembered.at(-1);
    if (enclosing) for (const owner of assigned) enclosing.add(owner);
    if (!types.isPromise(result)) closeScope(made, assigned, result);
  }
  if (types.isPromise(result)) {
    throw failure("TYPE", "tidy", "fn returned a promise, but a scope cannot span an await.");
  }
  return /** @type {T} */ (result);
}

module.exports = { tidy };
