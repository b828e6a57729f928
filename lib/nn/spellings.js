"use strict";
// Follows a saved name through a model, in the model's own spelling or in PyTorch's.

const { types } = require("node:util");

const { findHandle } = require("../engine/handle");
const { entriesOf, propertiesOf } = require("./walk");

/**
 * A layer that PyTorch lays out differently has this getter. It gives PyTorch's names, each with the
 * paths that it stands for. Several tensors under one name are saved one above the other.
 */
const PYTORCH_NAMES = Symbol("PyTorch's names");

/**
 * A holder's table of PyTorch's names.
 * @param {any} holder
 * @returns {[name: string, paths: string[]][]}
 */
function spellingsOf(holder) {
  return Object.entries(holder[PYTORCH_NAMES] ?? {});
}

/**
 * @param {any} holder
 * @param {string[]} keys
 */
function memberAt(holder, keys) {
  return keys.reduce((it, key) => it?.[key], holder);
}

/**
 * What a name in snake case has in common with its camel case. `a1_1` stays apart from `a11`.
 * @param {string} name
 */
function folded(name) {
  return name.replace(/(?<=[^_\d])_(?=[^_])|(?<=\d)_(?=[^_\d])/g, "").toLowerCase();
}

/** One object's members, by any of their names. */
class Directory {
  /** @param {any} holder */
  constructor(holder) {
    const own = [...entriesOf(holder), ...propertiesOf(holder)];
    /** @type {Map<string, unknown[]>} */
    this.exact = new Map();
    for (const [name, paths] of spellingsOf(holder)) {
      const members = paths.map((path) => memberAt(holder, path.split(".")));
      this.exact.set(name, members);
    }
    for (const [name, value] of own) this.exact.set(name, [value]);
    /** @type {Map<string, string[]>} */
    this.alike = new Map();
    for (const name of this.exact.keys())
      this.alike.set(folded(name), [...(this.alike.get(folded(name)) ?? []), name]);
  }

  /** @param {string} word */
  membersCalled(word) {
    const exact = this.exact.get(word);
    if (exact) return exact;
    const names = this.alike.get(folded(word)) ?? [];
    // `A` and `a` are two names, rather than two spellings.
    const isRespelled = names.length === 1 && names[0].toLowerCase() !== word.toLowerCase();
    return (isRespelled && this.exact.get(names[0])) || [];
  }
}

/**
 * Makes a function that gives what a dotted name leads to: nothing, one object, or the tensors that
 * are packed under that name. It reaches a shared layer by any of its paths.
 * @param {object} model
 */
function finderFor(model) {
  /** @type {Map<object, Directory>} */
  const directories = new Map();

  /** @type {(holder: unknown, words: string[]) => unknown[]} */
  const follow = (holder, words) => {
    if (words.length === 0) return [holder];
    if (Object(holder) !== holder || findHandle(holder)) return [];
    const object = /** @type {object} */ (holder);
    const directory = directories.get(object) ?? new Directory(object);
    directories.set(object, directory);
    // A Map's key may have dots of its own.
    for (let length = 1; length <= words.length; length++) {
      const members = directory.membersCalled(words.slice(0, length).join("."));
      const found = members.flatMap((member) => follow(member, words.slice(length)));
      if (found.length > 0) return found;
    }
    return [];
  };
  return (/** @type {string} */ name) => follow(model, name ? name.split(".") : []);
}

/**
 * Assigns to the property or the Map's entry that a dotted name leads to.
 * @param {object} model
 * @param {string} name
 * @param {unknown} present What is there now.
 * @param {unknown} value
 * @returns {boolean} Whether there is such a place.
 */
function replaceMember(model, name, present, value) {
  const words = name.split(".");
  const [parent] = finderFor(model)(words.slice(0, -1).join("."));
  const last = words[words.length - 1];
  const [path] = new Map(spellingsOf(Object(parent))).get(last) ?? [last];
  const keys = path.split(".");
  const holder = Object(memberAt(parent, keys.slice(0, -1)));
  const entries = types.isMap(holder) ? [...holder] : Object.entries(holder);
  const entry = entries.find(([key, it]) => it === present && String(key) === keys.at(-1));
  if (!entry) return false;
  return types.isMap(holder)
    ? Boolean(holder.set(entry[0], value))
    : Reflect.set(holder, String(entry[0]), value);
}

module.exports = { PYTORCH_NAMES, finderFor, replaceMember, spellingsOf };
