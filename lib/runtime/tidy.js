"use strict";

const { types } = require("node:util");

const { requireFunction } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { native } = require("../engine/native");
const { findHandle, scopes } = require("../engine/handle");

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
 * @param {unknown} result
 */
function closeScope(made, result) {
  const spared = handlesWithin(result);
  const doomed = new Set(made.filter((handle) => !handle.kept && !spared.has(handle)));

  /** @type {Handle[]} */
  const tracked = [];
  if (doomed.size > 0) native.listGradientOwners(tracked);
  const owners = [...spared, ...tracked.filter((owner) => !doomed.has(owner))];
  for (const owner of owners) {
    // A handle has no tensor if its op failed at the last moment.
    const gradient = findHandle(owner.owner?.grad);
    if (gradient && doomed.delete(gradient)) owners.push(gradient);
  }

  const enclosing = scopes.at(-1);
  for (const handle of made) {
    if (doomed.has(handle)) handle.dispose();
    else enclosing?.push(handle);
  }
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
  let result;
  scopes.push(made);
  try {
    result = fn();
  } finally {
    scopes.pop();
    if (!types.isPromise(result)) closeScope(made, result);
  }
  if (types.isPromise(result)) {
    throw failure("TYPE", "tidy", "fn returned a promise, but a scope cannot span an await.");
  }
  return result;
}

module.exports = { tidy };
