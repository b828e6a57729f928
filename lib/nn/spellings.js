"use strict";
// Follows a saved name through a model, in the model's own spelling or in PyTorch's.

const { findHandle } = require("../engine/handle");
const { entriesOf, propertiesOf } = require("./walk");

/**
 * A layer that PyTorch lays out differently has this getter. It gives PyTorch's names, each with the
 * members that it stands for. Several tensors under one name are saved one above the other.
 */
const PYTORCH_NAMES = Symbol("PyTorch's names");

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
    this.exact = new Map(Object.entries(holder[PYTORCH_NAMES] ?? {}));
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

module.exports = { PYTORCH_NAMES, finderFor };
