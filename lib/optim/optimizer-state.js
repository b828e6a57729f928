"use strict";
// An optimizer's state dict: its options, each group's options and shapes, and each of its Maps as
// a list with an item for every parameter.

const { isRecord, wholeNumber } = require("../engine/checks");
const { onDevice } = require("../engine/devices");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { SCHEDULE_NOTES } = require("./groups");
const { requireValues } = require("./options");
const { original } = require("./original");
const { LAYOUT, listOf, mirror, pick, requireKind } = require("./state-dict");
const { StateMap, stateFrom } = require("./state-map");

/** @import { BaseParamGroup, SavedState, Tensor } from "../types" */

/**
 * @typedef {object} OptimizerSpec
 * @property {string} kind
 * @property {import("./step").Kernel} kernel
 * @property {string[]} options
 * @property {string[]} buffers Its Maps of tensors. It may lack one that it has not needed yet.
 * @property {string[]} [counts] Its Maps of numbers.
 * @property {string[]} [totals] Its own counters.
 * @property {"paramGroups" | "params"} [list] Where it keeps its parameters.
 */
/** @typedef {ReturnType<typeof optimizerLayout>} OptimizerLayout */

/** @param {OptimizerSpec} spec */
function optimizerLayout(spec) {
  const { kind, kernel, options, buffers, counts = [], totals = [], list = "paramGroups" } = spec;
  const settings = [...options, ...SCHEDULE_NOTES];
  const covered = [list, ...settings, ...buffers, ...counts, ...totals];
  const load = loadOptimizerState;
  return { kind, kernel, options, settings, buffers, counts, totals, list, covered, load };
}

/**
 * 0.4's optimizers have a flat list, which counts as one group.
 * @param {any} optimizer
 * @returns {BaseParamGroup[]}
 */
function groupsOf(optimizer) {
  return optimizer[LAYOUT].list === "params"
    ? [{ params: optimizer.params }]
    : optimizer.paramGroups;
}

/**
 * @param {any} optimizer
 * @returns {SavedState}
 */
function optimizerState(optimizer) {
  const self = original(optimizer);
  /** @type {OptimizerLayout} */
  const { kind, settings, buffers, counts, totals } = self[LAYOUT];
  const groups = groupsOf(self);
  const params = groups.flatMap((group) => group.params);
  /** @type {SavedState} */
  const state = { kind, ...pick(optimizer, [...settings, ...totals]) };
  state.paramGroups = groups.map((group) => ({
    ...pick(group, settings),
    shapes: group.params.map((param) => [...param.shape]),
  }));
  for (const name of buffers) {
    if (self[name] === undefined) continue;
    // A step writes over no memory that has a view. A tied weight's places share one.
    const views = new Map(params.map((it) => [it, StateMap.peek(self[name], it)?.detach()]));
    state[name] = params.map((param) => views.get(param) ?? null);
  }
  for (const name of counts) state[name] = params.map((param) => self[name].get(param) ?? null);
  return state;
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} saved
 * @param {Tensor} param
 */
function requireShape(op, name, saved, param) {
  if (Array.isArray(saved) && String(saved) === String(param.shape)) return;
  const found = Array.isArray(saved) ? showShape(saved) : show(saved);
  throw failure("SHAPE", op, `${name} has shape ${found}, but needs ${showShape(param.shape)}.`);
}

/**
 * @param {string} op
 * @param {unknown} saved
 * @param {BaseParamGroup[]} groups
 * @param {string[]} settings
 */
function checkedGroups(op, saved, groups, settings) {
  const savedGroups = listOf(op, "paramGroups", saved, groups.length);
  for (const [g, group] of savedGroups.entries()) {
    if (!isRecord(group))
      throw failure("TYPE", op, `the state's group ${g} is ${show(group)}, not an object.`);
    requireValues(op, group, settings);
    const { params } = groups[g];
    for (const [i, shape] of listOf(
      op,
      `shapes in group ${g}`,
      group.shapes,
      params.length,
    ).entries())
      requireShape(op, `the state for parameter ${i} of group ${g}`, shape, params[i]);
  }
  return savedGroups;
}

/**
 * One of the state's lists, as the Map that it stands for.
 * @template T
 * @param {string} op
 * @param {SavedState} state
 * @param {string} name
 * @param {Tensor[]} params
 * @param {(op: string, name: string, item: any, param: Tensor) => T} take
 */
function byParameter(op, state, name, params, take) {
  /** @type {Map<Tensor, T>} */
  const map = new Map();
  if (state[name] === undefined) return map;
  for (const [i, item] of listOf(op, name, state[name], params.length).entries())
    if (item != null) map.set(params[i], take(op, `${name}[${i}]`, item, params[i]));
  return map;
}

/** @type {(op: string, name: string, item: any, param: Tensor) => Tensor} */
function takeBuffer(op, name, item, param) {
  if (!findHandle(item)) throw failure("TYPE", op, `${name} must be a Tensor, not ${show(item)}.`);
  requireShape(op, name, item.shape, param);
  return onDevice(stateFrom(item), param.device);
}

/** @type {(op: string, name: string, item: unknown) => number} */
function takeCount(op, name, item) {
  return wholeNumber(op, name, item, 0);
}

/**
 * Keeps the Map, and those of its tensors that can take their new values.
 * @param {Map<Tensor, Tensor>} map
 * @param {Map<Tensor, Tensor>} loaded
 * @param {Set<Tensor>} taken Tensors that hold something else.
 */
function refill(map, loaded, taken) {
  for (const param of [...map.keys()]) if (!loaded.has(param)) map.delete(param);
  for (const [param, values] of loaded) {
    const present = StateMap.peek(map, param);
    const isFree = present && findHandle(present)?.disposed === false && !taken.has(present);
    if (
      isFree &&
      String(present.shape) === String(values.shape) &&
      present.device === values.device
    ) {
      taken.add(present.replace(values));
      values.dispose();
    } else {
      StateMap.store(map, param, values);
    }
  }
}

/**
 * Checks all of the state before it changes anything.
 * @param {any} optimizer
 * @param {SavedState} state
 */
function loadOptimizerState(optimizer, state) {
  const self = original(optimizer);
  /** @type {Omit<Required<OptimizerSpec>, "kernel"> & { settings: string[] }} */
  const { kind, options, settings, buffers, counts, totals } = self[LAYOUT];
  const op = `${kind}.loadStateDict`;
  requireKind(op, state, kind);
  requireValues(op, state, settings);
  for (const name of totals) takeCount(op, name, state[name]);
  const groups = groupsOf(self);
  const savedGroups = checkedGroups(op, state.paramGroups, groups, settings);
  const params = groups.flatMap((group) => group.params);
  const newBuffers = buffers.map((name) => byParameter(op, state, name, params, takeBuffer));
  const newCounts = counts.map((name) => byParameter(op, state, name, params, takeCount));

  Object.assign(optimizer, pick(state, [...options, ...totals]));
  mirror(optimizer, state, SCHEDULE_NOTES);
  for (const [g, saved] of savedGroups.entries()) {
    if (!Object.isExtensible(groups[g])) groups[g] = { ...groups[g] };
    mirror(groups[g], saved, settings);
  }
  const taken = new Set(params);
  for (const [i, name] of buffers.entries()) {
    if (newBuffers[i].size > 0) self[name] ??= new StateMap();
    if (self[name] !== undefined) refill(self[name], newBuffers[i], taken);
  }
  for (const [i, name] of counts.entries()) {
    self[name].clear();
    for (const [param, count] of newCounts[i]) self[name].set(param, count);
  }
}

module.exports = { groupsOf, loadOptimizerState, optimizerLayout, optimizerState, takeBuffer };
