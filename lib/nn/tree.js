"use strict";
// A model as PyTorch sees it: a tree of modules, each with parameters and buffers under its names.

const { failure, show, showName } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { Tensor } = require("../tensor");
const { join } = require("../tensor/methods/shape/shapes");
const { finderFor, spellingsOf } = require("./spellings");
const { below, namedLeaves } = require("./walk");

/** @import { Tensor as T } from "../types" */
/** @typedef {{ persistent: boolean, isStatistic?: boolean }} Registration */
/**
 * @typedef {object} Member
 * @property {string} name
 * @property {any} value
 * @property {"module" | "parameter" | "buffer"} kind
 * @property {Registration} [registration]
 */

/** Every module has this: how each of its buffers was registered, by property. */
const BUFFERS = Symbol("buffers");

/** @param {any} value */
function isModule(value) {
  return value?.[BUFFERS] !== undefined;
}

/**
 * An optimizer that a module holds would show each parameter a second time.
 * @param {any} value
 */
function endsWalk(value) {
  return Boolean(findHandle(value)) || isModule(value) || Array.isArray(value.paramGroups);
}

/**
 * The tensors and modules that a holder has with no other module in between.
 * @param {any} holder
 * @param {Set<object>} visited What is not to be walked. It receives what is.
 * @returns {Member[]}
 */
function membersOf(holder, visited = new Set()) {
  /** @type {Map<string, Registration>} */
  const buffers = holder[BUFFERS] ?? new Map();
  const hidden = [...buffers].filter(([key, it]) => !it.persistent && findHandle(holder[key]));
  const found = namedLeaves(holder, "", visited, endsWalk);
  const renames = spellingsOf(holder).filter(([, paths]) => paths.length === 1);

  return [...found, ...hidden.map(([key]) => [key, holder[key]])].flatMap(([path, value]) => {
    const handle = findHandle(value);
    if (!handle && (!isModule(value) || visited.has(value))) return [];
    const rename = renames.find(([, [start]]) => `${path}.`.startsWith(`${start}.`));
    const name = rename ? rename[0] + path.slice(rename[1][0].length) : path;
    const registration = buffers.get(path);
    const kind = !handle ? "module" : registration || handle.isBuffer ? "buffer" : "parameter";
    return [{ name, value, kind, registration }];
  });
}

/**
 * All that is below a holder, in order. What has several paths comes once, under the first.
 * @param {object} holder
 * @returns {Member[]}
 */
function descendantsOf(holder, path = "", seen = new Set([holder])) {
  return membersOf(holder).flatMap((member) => {
    if (seen.has(member.value)) return [];
    seen.add(member.value);
    const named = { ...member, name: below(path, member.name) };
    if (member.kind !== "module") return [named];
    return [named, ...descendantsOf(member.value, named.name, seen)];
  });
}

/**
 * Joins the entries that PyTorch keeps as one tensor, unless a script has given them other forms.
 * @param {[string, T][]} entries
 * @param {string} name
 * @param {string[]} paths
 * @returns {[string, T][]}
 */
function packed(entries, name, paths) {
  const [first, ...others] = paths.map((path) => entries.find(([it]) => it === path)?.[1]);
  if (!first || others.some((it) => String(it?.shape) !== String(first.shape))) return entries;
  return entries.flatMap((entry) => {
    if (entry[0] === paths[0]) return [[name, join("cat", first, others, 0)]];
    return paths.includes(entry[0]) ? [] : [entry];
  });
}

/**
 * What PyTorch's state dict has: what is shared comes under each of its paths.
 * @param {object} module
 * @param {Set<object>} above The objects on the way here, which a member may lead back to.
 * @returns {[string, T][]}
 */
function stateOf(module, above = new Set()) {
  const visited = new Set(above);
  /** @type {(member: Member) => [string, T][]} */
  const entriesOf = ({ name, value, kind, registration }) => {
    if (kind !== "module")
      return registration?.persistent === false ? [] : [[name, value.detach()]];
    return stateOf(value, visited).map(([inner, tensor]) => [below(name, inner), tensor]);
  };
  let entries = membersOf(module, visited).flatMap(entriesOf);
  for (const [name, paths] of spellingsOf(module)) {
    const count = Reflect.get(module, paths[0]);
    if (paths.length > 1) entries = packed(entries, name, paths);
    // What is a plain number here is a tensor in PyTorch.
    else if (typeof count === "number") entries.push([name, new Tensor(count, { dtype: "int32" })]);
  }
  return entries;
}

/**
 * @param {string} op
 * @param {object} module
 * @param {string} name
 */
function submoduleAt(op, module, name) {
  if (typeof name !== "string")
    throw failure("TYPE", op, `the name must be a string, not ${show(name)}.`);
  const [found] = finderFor(module)(name);
  if (isModule(found)) return found;
  throw failure("VALUE", op, `${showName(name)} names no module; namedModules() lists them.`);
}

module.exports = { BUFFERS, descendantsOf, isModule, membersOf, stateOf, submoduleAt };
