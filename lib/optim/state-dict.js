"use strict";
// What the state dicts of optimizers and schedules have in common. Checkpoints hold them, so their
// keys are a file format: a key may be added, but never renamed or made necessary.

const { isRecord } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { setOn } = require("./groups");

/** @import { Resumable } from "../types" */

/**
 * What a built-in optimizer or schedule says of itself under LAYOUT. Its subclasses inherit that.
 * @typedef {object} Layout
 * @property {string} kind Its name in a state dict, whatever the class is called.
 * @property {string[]} covered The properties that its state dict answers for.
 * @property {string} [list] The property that has its parameters, if it is an optimizer.
 * @property {(object: any, state: any) => void} load Its loadStateDict(), even if overridden.
 */

const LAYOUT = Symbol("layout");

/**
 * @param {any} value
 * @returns {Layout | undefined}
 */
function layoutOf(value) {
  return value?.[LAYOUT];
}

/**
 * @param {any} value
 * @returns {value is Resumable}
 */
function isResumable(value) {
  return typeof value?.stateDict === "function" && typeof value.loadStateDict === "function";
}

/**
 * @param {string} op
 * @param {unknown} state
 * @param {string} kind
 */
function requireKind(op, state, kind) {
  if (!isRecord(state) || typeof state.kind !== "string")
    throw failure("TYPE", op, `expected what stateDict() gave, not ${show(state)}.`);
  if (state.kind !== kind)
    throw failure("VALUE", op, `the state is for ${state.kind}, not ${kind}.`);
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} list
 * @param {number} length
 * @returns {any[]}
 */
function listOf(op, name, list, length) {
  if (!Array.isArray(list))
    throw failure("TYPE", op, `the state's ${name} must be an array, not ${show(list)}.`);
  if (list.length === length) return list;
  throw failure("VALUE", op, `the state has ${list.length} ${name}, but ${length} are needed.`);
}

/**
 * Those of the named values that `source` has. Lists are copied.
 * @param {any} source
 * @param {readonly string[]} names
 * @returns {Record<string, any>}
 */
function pick(source, names) {
  const present = names.filter((name) => source[name] != null);
  const copy = (/** @type {any} */ it) => (typeof it === "object" ? Array.from(it) : it);
  return Object.fromEntries(present.map((name) => [name, copy(source[name])]));
}

/**
 * Gives `target` those of the named values that `source` has, and takes the rest away.
 * @param {any} target
 * @param {object} source
 * @param {readonly string[]} names
 */
function mirror(target, source, names) {
  const values = pick(source, names);
  for (const name of names) {
    if (name in values) setOn(target, name, values[name]);
    else delete target[name];
  }
}

/**
 * Runs each `load`. If one throws, the objects before it get their earlier states back.
 * @param {{ object: Resumable, load: () => void }[]} loads
 */
function loadAll(loads) {
  const earlier = loads.slice(0, -1).map(({ object }) => object.stateDict());
  for (const [i, { load }] of loads.entries()) {
    try {
      load();
    } catch (error) {
      for (let done = i - 1; done >= 0; done--) loads[done].object.loadStateDict(earlier[done]);
      throw error;
    }
  }
}

module.exports = { LAYOUT, isResumable, layoutOf, listOf, loadAll, mirror, pick, requireKind };
