"use strict";
// What saving and loading a checkpoint agree on. docs/files.md describes the format, and every
// released version of it must stay readable.

const { noGrad } = require("../../autograd/tracking");
const { isRecord, requireFunction } = require("../../engine/checks");
const { failure, show, showName } = require("../../engine/errors");
const { findHandle, handleOf } = require("../../engine/handle");
const { namedTensors } = require("../../nn/state");
const { BASE_NOTE } = require("../../optim/groups");
const { original } = require("../../optim/original");
const { layoutOf } = require("../../optim/state-dict");

/** @import { CheckpointContents, Tensor } from "../../types" */

/**
 * One of an optimizer's parameters.
 * @typedef {object} ParameterRecord
 * @property {string} place Its path in the optimizer.
 * @property {number[]} shape
 * @property {string} sum The sum of its elements, to know it by when there is no model to name it.
 * @property {string} [name] Its path in the model.
 * @property {string} [entry] Where its values are, if the model does not hold it.
 */

/** @typedef {Map<number, { tensor: Tensor, paths: string[] }>} ModelTensors */

const FORMAT = "catniff-checkpoint";
const VERSION = 2;
const MAX_DEPTH = 100;
/** The parts that are saved as their state dicts and nothing else. */
const RESUMABLES = /** @type {const} */ (["loader", "ema"]);
const PARTS = /** @type {const} */ (["model", "optimizer", "scheduler", ...RESUMABLES]);
const KEYS = [...PARTS, "meta"];

/**
 * Unlike node:util's test, this one sees through a Proxy.
 * @param {unknown} value
 * @returns {value is Map<any, any>}
 */
function isMap(value) {
  return Object.prototype.toString.call(value) === "[object Map]";
}

/**
 * @param {unknown} value
 * @returns {value is Set<any>}
 */
function isSet(value) {
  return Object.prototype.toString.call(value) === "[object Set]";
}

/**
 * What a tensor has in common with a Proxy of it, and with no other tensor.
 * @param {string} op
 * @param {Tensor} tensor
 */
function identity(op, tensor) {
  return handleOf(op, tensor).slot;
}

/**
 * @param {string} op
 * @param {unknown} parts
 * @returns {CheckpointContents}
 */
function checkedParts(op, parts) {
  if (!isRecord(parts))
    throw failure("TYPE", op, `expected { ${KEYS.join(", ")} }, not ${show(parts)}.`);
  for (const key of Object.keys(parts)) {
    if (!KEYS.includes(key))
      throw failure("TYPE", op, `${show(key)} is not one of ${KEYS.join(", ")}.`);
  }
  for (const key of ["model", "optimizer", "scheduler"]) {
    const part = parts[key];
    if (part == null || Array.isArray(part) || (isRecord(part) && !findHandle(part))) continue;
    if (key === "model" && (isMap(part) || isSet(part))) continue;
    const found = findHandle(part) ? "a Tensor" : isMap(part) ? "a Map" : show(part);
    throw failure("TYPE", op, `${key} must be an object with properties, not ${found}.`);
  }
  for (const key of RESUMABLES.filter((it) => parts[it] != null)) {
    for (const method of ["stateDict", "loadStateDict"])
      requireFunction(op, `${key}.${method}`, parts[key][method]);
  }
  return parts;
}

/**
 * Each of a model's tensors, by identity, with all the paths that lead to it: several, if it is tied.
 * @param {string} op
 * @param {[string, Tensor][]} named
 * @returns {ModelTensors}
 */
function withPaths(op, named) {
  /** @type {ModelTensors} */
  const found = new Map();
  const taken = new Set();
  for (const [path, tensor] of named) {
    if (taken.has(path)) throw failure("VALUE", op, `two tensors have the path ${showName(path)}.`);
    taken.add(path);
    const id = identity(op, tensor);
    found.set(id, { tensor, paths: [...(found.get(id)?.paths ?? []), path] });
  }
  return found;
}

/**
 * @param {string} op
 * @param {object} model
 */
function modelTensors(op, model) {
  const named = namedTensors(op, model, "model");
  if (named.length > 0) return withPaths(op, named);
  const advice = "Keep its layers in ordinary properties, not in #private fields or closures.";
  throw failure("VALUE", op, `the model shows no tensor. ${advice}`);
}

/**
 * The tensors that properties alone lead to, which leaves out an optimizer's Maps of state.
 * @param {object} object
 * @param {string} path
 * @returns {[string, Tensor][]}
 */
function tensorsInProperties(object, path, visited = new Set()) {
  if (visited.has(object) || ArrayBuffer.isView(object)) return [];
  visited.add(object);
  return Object.entries(original(object)).flatMap(([key, value]) => {
    if (typeof value !== "object" || value === null) return [];
    const inner = `${path}.${key}`;
    return findHandle(value) ? [[inner, value]] : tensorsInProperties(value, inner, visited);
  });
}

/**
 * What an optimizer trains, under the paths that it keeps them at. A class that has no list named
 * `params` is taken to train all its tensors that require gradients.
 * @param {object} optimizer
 */
function optimizerParameters(optimizer) {
  const all = tensorsInProperties(optimizer, "optimizer");
  const listed = all.filter(([path]) => /\.params\.\d+$/.test(path));
  return listed.length > 0 ? listed : all.filter(([, tensor]) => tensor.requiresGrad);
}

/** @param {Tensor} tensor */
function sumText(tensor) {
  return String(noGrad(() => tensor.sum()).val());
}

/**
 * The name of an object's class; null for a plain object, of any realm.
 * @param {object} value
 * @returns {string | null}
 */
function className(value) {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || Object.getPrototypeOf(prototype) === null) return null;
  return String(prototype.constructor?.name);
}

/**
 * Whether a value is part of the program rather than of an optimizer's or a scheduler's state. A
 * scheduler's link to its optimizer counts as that.
 * @param {string} part
 * @param {string} key
 * @param {any} value
 */
function isProgram(part, key, value) {
  if (typeof value === "function") return true;
  if (part !== "scheduler") return false;
  const trains = Array.isArray(value?.paramGroups ?? value?.params) && "step" in value;
  return trains || key === "optimizer";
}

/**
 * The properties that hold an object's state, other than those that its state dict covers.
 * @param {string} part
 * @param {any} object
 * @param {readonly string[]} covered
 * @returns {[string, unknown][]}
 */
function fieldsOf(part, object, covered = []) {
  const keys = new Set(Object.keys(object));
  if (Object.hasOwn(object, BASE_NOTE)) keys.add(BASE_NOTE);
  return [...keys]
    .filter((key) => !covered.includes(key) && !isProgram(part, key, object[key]))
    .map((key) => [key, object[key]]);
}

/**
 * A built-in optimizer's parameter groups. A schedule has none, and nor do 0.4's optimizers.
 * @param {any} object
 * @returns {object[]}
 */
function groupsIn(object) {
  return layoutOf(object)?.list === "paramGroups" ? object.paramGroups : [];
}

module.exports = {
  FORMAT,
  MAX_DEPTH,
  PARTS,
  RESUMABLES,
  VERSION,
  checkedParts,
  className,
  fieldsOf,
  groupsIn,
  identity,
  isMap,
  isProgram,
  isSet,
  modelTensors,
  optimizerParameters,
  sumText,
  tensorsInProperties,
  withPaths,
};
