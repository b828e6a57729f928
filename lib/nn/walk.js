"use strict";
// A model is any object. Its tensors are found in its own properties, Maps and Sets, in order.

const { types } = require("node:util");

const { requireFunction } = require("../engine/checks");
const { failure, show, showName } = require("../engine/errors");
const { findHandle } = require("../engine/handle");

/** @import { Tensor } from "../types" */
/** @typedef {[name: string, value: object]} Member */
/** @typedef {[name: string, tensor: Tensor]} Named */

/**
 * @param {unknown} value
 * @returns {value is object}
 */
function mayHoldTensors(value) {
  return typeof value === "object" && value !== null && !ArrayBuffer.isView(value);
}

/**
 * @param {object} holder
 * @returns {Member[]}
 */
function propertiesOf(holder) {
  return Object.entries(holder).filter(([, value]) => mayHoldTensors(value));
}

/**
 * What a Map or a Set holds. An entry is named by its key, or by its position if the key is an object.
 * @param {object} collection
 * @param {any} [owner] What has the collection as a member.
 * @returns {Member[]}
 */
function entriesOf(collection, owner) {
  if (!types.isMap(collection) && !types.isSet(collection)) return [];
  const { entries } = types.isMap(collection) ? Map.prototype : Set.prototype;
  // An optimizer's state for each parameter comes and goes, and is no part of a model that holds it.
  const isOptimizer = typeof owner?.step === "function";
  return [...Reflect.apply(entries, collection, [])].flatMap(([key, value], position) => {
    if (!mayHoldTensors(value) || (isOptimizer && findHandle(key))) return [];
    return [/** @type {Member} */ ([String(Object(key) === key ? position : key), value])];
  });
}

/**
 * @param {string} path
 * @param {string} name
 */
function below(path, name) {
  return path ? `${path}.${name}` : name;
}

/**
 * Each leaf under its dotted path. An object that is reached twice is walked once.
 *
 * Maps and Sets are opened last, and add only what is new, so that an index of a model's layers or a
 * set of frozen weights renames nothing. Their finds are still listed in the collection's place.
 * @param {object} model
 * @param {string} prefix
 * @param {Pick<WeakSet<object>, "has" | "add">} visited
 * @param {(value: object) => unknown} isLeaf
 * @returns {Member[]}
 */
function namedLeaves(model, prefix, visited, isLeaf) {
  /** @typedef {(Member | { later: Finds })[]} Finds */
  /** @type {{ entries: Member[], path: string, later: Finds }[]} */
  const unopened = [];
  const [names, leaves] = [new Set(), new Set()];
  let isInCollection = false;

  /** @type {(path: string, leaf: object, finds: Finds) => void} */
  const add = (path, leaf, finds) => {
    let name = path;
    // The keys 1 and "1" are spelled alike.
    for (let count = 2; isInCollection && names.has(name); count++) name = `${path}#${count}`;
    names.add(name);
    leaves.add(leaf);
    finds.push([name, leaf]);
  };
  /** @type {(holder: object, path: string, finds: Finds, owner?: object) => void} */
  const walk = (holder, path, finds, owner) => {
    if (visited.has(holder) || ArrayBuffer.isView(holder)) return;
    visited.add(holder);
    for (const [key, value] of propertiesOf(holder)) {
      if (isLeaf(value)) add(below(path, key), value, finds);
      else walk(value, below(path, key), finds, holder);
    }
    const collection = { entries: entriesOf(holder, owner), path, later: [] };
    if (collection.entries.length === 0) return;
    unopened.push(collection);
    finds.push(collection);
  };

  /** @type {Finds} */
  const found = [];
  walk(model, prefix, found);
  isInCollection = true;
  for (const { entries, path, later } of unopened) {
    for (const [key, value] of entries) {
      if (!isLeaf(value)) walk(value, below(path, key), later);
      else if (!leaves.has(value)) add(below(path, key), value, later);
    }
  }
  /** @type {(finds: Finds) => Member[]} */
  const flattened = (finds) => finds.flatMap((it) => ("later" in it ? flattened(it.later) : [it]));
  return flattened(found);
}

/**
 * Each tensor under its dotted path.
 * @param {string} op
 * @param {object} model
 * @param {WeakSet<object>} visited
 */
function namedTensors(op, model, prefix = "", visited = new WeakSet()) {
  if (Object(model) !== model)
    throw failure("TYPE", op, `the model must be an object, not ${show(model)}.`);
  requireFunction(op, "visited.has", visited?.has);
  if (typeof prefix !== "string")
    throw failure("TYPE", op, `prefix must be a string, not ${show(prefix)}.`);
  return /** @type {Named[]} */ (namedLeaves(model, prefix, visited, findHandle));
}

/**
 * The same as a Map. A property with a dot in its name may spell another's path, which is refused.
 * @param {string} op
 * @param {object} model
 * @param {string} prefix
 * @param {WeakSet<object>} visited
 */
function tensorsByName(op, model, prefix, visited) {
  /** @type {Map<string, Tensor>} */
  const found = new Map();
  for (const [name, tensor] of namedTensors(op, model, prefix, visited)) {
    if ((found.get(name) ?? tensor) !== tensor)
      throw failure("VALUE", op, `two tensors have the path ${showName(name)}.`);
    found.set(name, tensor);
  }
  return found;
}

module.exports = { below, entriesOf, namedLeaves, namedTensors, propertiesOf, tensorsByName };
