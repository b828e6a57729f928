"use strict";
// What all built-in schedules share: an optimizer, and a state dict.

const { finiteNumber, isRecord, positiveNumber, requireArray } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { requireOptimizer } = require("./groups");
const { requireValues } = require("./options");
const { LAYOUT, listOf, mirror, pick, requireKind } = require("./state-dict");

/** @import { HasStateDict, OptimizerWithLR, SavedState } from "../types" */
/** @typedef {(op: string, name: string, value: any) => unknown} Check */
/** @typedef {ReturnType<typeof scheduleLayout>} ScheduleLayout */

/** @type {(op: string, name: string, epochs: number) => number} */
function epochCount(op, name, epochs) {
  return epochs === Infinity ? epochs : finiteNumber(op, name, epochs);
}

/** @type {(op: string, name: string, epochs: number) => number} */
function period(op, name, epochs) {
  return epochs === Infinity ? epochs : positiveNumber(op, name, epochs);
}

/**
 * @param {Check} check
 * @returns {Check} For a list of such values.
 */
function each(check) {
  return (op, name, list) => {
    requireArray(op, name, list);
    for (const item of list) check(op, `each of the ${name}`, item);
  };
}

/**
 * @param {string} kind
 * @param {Record<string, Check>} fields The properties that are its state.
 * @param {string[]} controls The optimizer's options that it sets.
 */
function scheduleLayout(kind, fields, controls = ["lr"]) {
  const covered = ["optimizer", ...Object.keys(fields)];
  return { kind, fields, controls, covered, load: loadScheduleState };
}

/**
 * The rates in force are part of the state, since making a schedule may have changed them.
 * @param {any} schedule
 * @param {SavedState} state
 */
function loadScheduleState(schedule, state) {
  /** @type {{ kind: string, fields: Record<string, Check>, controls: string[] }} */
  const { kind, fields, controls } = schedule[LAYOUT];
  const op = `${kind}.loadStateDict`;
  requireKind(op, state, kind);
  for (const [name, check] of Object.entries(fields))
    if (state[name] !== undefined) check(op, name, state[name]);
  const { optimizer } = schedule;
  const groups = optimizer.paramGroups;
  if (state.rates !== undefined) {
    const rates = [
      state.rates?.optimizer,
      ...listOf(op, "groups", state.rates?.groups, groups.length),
    ];
    for (const held of rates) {
      if (!isRecord(held))
        throw failure("TYPE", op, `the state's rates must be objects, not ${show(held)}.`);
      requireValues(op, held, controls);
    }
    Object.assign(optimizer, pick(rates[0], controls));
    for (const [i, group] of groups.entries()) mirror(group, rates[i + 1], controls);
  }
  Object.assign(schedule, pick(state, Object.keys(fields)));
}

/** @implements {HasStateDict} */
class Schedule {
  /** @param {OptimizerWithLR} optimizer */
  constructor(optimizer) {
    requireOptimizer(this[LAYOUT].kind, optimizer);
    this.optimizer = optimizer;
  }

  /** @returns {ScheduleLayout} Each subclass has its own. */
  get [LAYOUT]() {
    return scheduleLayout("Schedule", {});
  }

  /** @returns {SavedState} */
  stateDict() {
    const { kind, fields, controls } = this[LAYOUT];
    // A script's own optimizer may keep its rate in the groups alone.
    const own = controls.filter((name) => !Number.isNaN(Reflect.get(this.optimizer, name)));
    const groups = this.optimizer.paramGroups.map((group) => pick(group, controls));
    const rates = { optimizer: pick(this.optimizer, own), groups };
    return { kind, ...pick(this, Object.keys(fields)), rates };
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    loadScheduleState(this, state);
  }
}

module.exports = { Schedule, each, epochCount, period, scheduleLayout };
