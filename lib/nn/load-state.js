"use strict";
// loadStateDict: which saved entry goes to which tensor, and what is left over on each side.

const { types } = require("node:util");

const { flag, isRecord, wholeNumber } = require("../engine/checks");
const { failure, show, showName } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { tidy } = require("../runtime/tidy");
const { haveSameValues, replacementsFor } = require("./saved-values");
const { finderFor } = require("./spellings");
const { below, tensorsByName } = require("./walk");

/** @import { LoadStateOptions, LoadStateResult, Tensor } from "../types" */
/** @typedef {{ savedName: string, value: unknown }} Saved */
/** @typedef {Saved & { name: string | undefined }} Entry `name` is what follows the prefix, if any does. */

const OP = "loadStateDict";
const MOST_NAMES_SHOWN = 5;
const BATCH_COUNT = /(?:^|\.)(?:num_batches_tracked|numBatchesTracked)$/;

/**
 * @param {string} what
 * @param {any} table An object or a Map.
 * @returns {[string, any][]}
 */
function pairsOf(what, table) {
  const isTable = types.isMap(table) || Array.isArray(table) || isRecord(table);
  if (!isTable || findHandle(table)) {
    const found = findHandle(table)
      ? "a Tensor"
      : types.isPromise(table)
        ? "a promise"
        : show(table);
    throw failure("TYPE", OP, `${what} must be a plain object or a Map, not ${found}.`);
  }
  const pairs = types.isMap(table) ? [...table] : Object.entries(table);
  for (const [name] of pairs) {
    if (typeof name !== "string")
      throw failure("TYPE", OP, `the keys of ${what} must be strings, not ${show(name)}.`);
  }
  return /** @type {[string, any][]} */ (pairs.filter(([, value]) => value !== undefined));
}

/**
 * `rename` as a function. A table renames whole names or their leading parts, the longest first.
 * @param {LoadStateOptions["rename"]} rename
 * @returns {(name: string) => unknown}
 */
function renamerFor(rename) {
  if (typeof rename === "function") return rename;
  const table = new Map(pairsOf("rename, if it is no function,", rename ?? {}));
  return (name) => {
    for (let end = name.length; end > 0; end = name.lastIndexOf(".", end - 1)) {
      const start = table.get(name.slice(0, end));
      if (start === undefined) continue;
      const isWhole = end === name.length || typeof start !== "string";
      return isWhole ? start : below(start, name.slice(end + 1));
    }
    return name;
  };
}

/**
 * The rest of a name that is under the prefix. The prefix may come with its dot.
 * @param {string} name
 * @param {string} prefix
 */
function withoutPrefix(name, prefix) {
  if (prefix === "") return name;
  if (name.startsWith(`${prefix}.`)) return name.slice(prefix.length + 1);
  return prefix.endsWith(".") && name.startsWith(prefix) ? name.slice(prefix.length) : undefined;
}

/**
 * The entries that are not dropped, with the names that they are to be loaded under.
 * @param {unknown} stateDict
 * @param {string} prefix
 * @param {LoadStateOptions["rename"]} rename
 * @returns {Entry[]}
 */
function entriesFor(stateDict, prefix, rename) {
  const renamed = renamerFor(rename);
  return pairsOf("stateDict", stateDict).flatMap(([savedName, value]) => {
    const answer = renamed(savedName);
    if (answer === null) return [];
    const newName = answer ?? savedName;
    if (typeof newName !== "string") {
      const given = `${show(newName)} for ${showName(savedName)}`;
      throw failure("TYPE", OP, `rename must give a name or null, but gave ${given}.`);
    }
    const wasUnderPrefix = withoutPrefix(savedName, prefix) !== undefined;
    const name = withoutPrefix(newName, prefix) ?? (wasUnderPrefix ? newName : undefined);
    return [{ savedName, value, name }];
  });
}

/**
 * Sorts the entries by where they go.
 * @param {object} model
 * @param {Map<string, Tensor>} tensors
 * @param {string} prefix
 * @param {Entry[]} entries
 */
function matched(model, tensors, prefix, entries) {
  const find = finderFor(model);
  /** @type {Set<unknown>} */
  const loadable = new Set(tensors.values());
  /** @type {(Saved & { targets: Tensor[] })[]} */
  const copies = [];
  /** @type {(Saved & { layer: any })[]} */
  const counts = [];
  /** @type {string[]} */
  const unexpected = [];
  for (const { name, ...saved } of entries) {
    if (name === undefined) {
      unexpected.push(saved.savedName);
      continue;
    }
    const exact = tensors.get(below(prefix, name));
    const targets = /** @type {Tensor[]} */ (exact ? [exact] : find(name));
    // PyTorch saves this count beside running statistics. Here it is a plain number.
    const [layer] = BATCH_COUNT.test(name) ? find(name.replace(BATCH_COUNT, "")) : [];
    if (targets.length > 0 && targets.every((target) => loadable.has(target)))
      copies.push({ ...saved, targets });
    else if (loadable.has(Object(layer).runningMean)) counts.push({ ...saved, layer });
    else unexpected.push(saved.savedName);
  }
  const loaded = new Set(copies.flatMap(({ targets }) => targets));
  const missing = [...tensors].filter(([, tensor]) => !loaded.has(tensor)).map(([name]) => name);
  return { copies, counts, leftovers: { missing, unexpected } };
}

/**
 * @param {LoadStateResult} leftovers
 * @param {boolean | undefined} strict
 */
function refuseLeftovers({ missing, unexpected }, strict) {
  const sides = Object.entries({
    "missing from the state dict": missing,
    "not in the model": unexpected,
  }).filter(([, names]) => names.length > 0);
  // Names that are left on both sides are most likely the same weights, spelled differently.
  if (strict === false || sides.length < (strict ? 1 : 2)) return;
  const lines = sides.map(([side, names]) => {
    const more = names.length - MOST_NAMES_SHOWN;
    const shown = names.slice(0, MOST_NAMES_SHOWN).map(showName).join(", ");
    return `  ${side}: ${shown}${more > 0 ? ` and ${more} more` : ""}`;
  });
  const message = [
    "the names do not match, so nothing was changed.",
    ...lines,
    "Match them with { prefix } or { rename }, or load the rest with { strict: false }.",
  ].join("\n");
  throw Object.assign(failure("VALUE", OP, message), { missing, unexpected });
}

/** @param {string} savedName */
function opFor(savedName) {
  return `${OP} (${showName(savedName)})`;
}

/**
 * Each tensor's new contents. Entries that land on one tensor, as tied weights do, have to agree.
 * @param {(Saved & { targets: Tensor[] })[]} copies
 */
function staged(copies) {
  /** @type {Map<Tensor, { savedName: string, replacement: Tensor }>} */
  const changes = new Map();
  for (const { savedName, value, targets } of copies) {
    const replacements = tidy(() => replacementsFor(opFor(savedName), value, targets));
    for (const [i, replacement] of replacements.entries()) {
      const earlier = changes.get(targets[i]);
      if (!earlier) changes.set(targets[i], { savedName, replacement });
      else if (!tidy(() => haveSameValues(earlier.replacement, replacement))) {
        const names = `${showName(earlier.savedName)} and ${showName(savedName)}`;
        throw failure("VALUE", OP, `${names} differ, but are one tensor in the model.`);
      }
    }
  }
  return changes;
}

/** @param {Saved} saved */
function batchCount({ savedName, value }) {
  const count = findHandle(value) ? /** @type {Tensor} */ (value).val() : value;
  const only = Array.isArray(count) && count.length === 1 ? count[0] : count;
  return wholeNumber(opFor(savedName), "the count", only, 0);
}

/** @type {typeof import("../types").nn.state.loadStateDict} */
function loadStateDict(model, stateDict, prefixOrOptions = "", visited = new WeakSet()) {
  if (typeof prefixOrOptions !== "string" && !isRecord(prefixOrOptions)) {
    const expected = "a prefix or { prefix, strict, rename }";
    throw failure(
      "TYPE",
      OP,
      `the third argument must be ${expected}, not ${show(prefixOrOptions)}.`,
    );
  }
  const options =
    typeof prefixOrOptions === "string" ? { prefix: prefixOrOptions } : prefixOrOptions;
  requireOptions(OP, options, ["prefix", "strict", "rename"]);
  const { prefix = "", strict, rename } = /** @type {LoadStateOptions} */ (options);
  const isStrict = strict == null ? undefined : flag(OP, "strict", strict);

  const tensors = tensorsByName(OP, model, prefix, visited);
  const all = entriesFor(stateDict, prefix, rename);
  const underPrefix = all.filter(({ name }) => name !== undefined);
  if (tensors.size === 0 && underPrefix.length > 0 && isStrict !== false) {
    const hint = "Those in #private fields and closures cannot be seen.";
    throw failure("VALUE", OP, `the model shows no tensor to load into. ${hint}`);
  }
  // Other prefixes belong to other models, but a prefix that no entry has is a mistake.
  const entries = underPrefix.length > 0 || tensors.size === 0 ? underPrefix : all;
  const { copies, counts, leftovers } = matched(model, tensors, prefix, entries);
  refuseLeftovers(leftovers, isStrict);

  // Every entry is checked and copied before anything changes.
  const numbers = counts.map(batchCount);
  tidy(() => {
    for (const [target, { replacement }] of staged(copies)) target.replace(replacement);
  });
  for (const [i, { layer }] of counts.entries())
    if (typeof layer.numBatchesTracked === "number")
      Reflect.set(layer, "numBatchesTracked", numbers[i]);
  return leftovers;
}

module.exports = { loadStateDict };
