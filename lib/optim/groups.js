"use strict";
// What schedulers need to know about an optimizer's parameter groups.

const { finiteNumber, requireArray } = require("../engine/checks");
const { failure } = require("../engine/errors");

/** @import { OptimizerWithLR, PerGroup } from "../types" */
/** @typedef {Record<string, any>} RateHolder A parameter group, or the optimizer itself. */

/** The rate that the last closed-form schedule to step had started from. */
const BASE_NOTE = "scheduleBaseLR";
/** What schedules note on an optimizer and its groups. Its state dict carries these along. */
const SCHEDULE_NOTES = ["initialLR", BASE_NOTE];

/**
 * Assigns a property, and keeps BASE_NOTE out of the keys: catniff's schedules add only `lr`.
 * @param {any} holder
 * @param {string} name
 * @param {unknown} value
 */
function setOn(holder, name, value) {
  if (name !== BASE_NOTE || Object.hasOwn(holder, name)) holder[name] = value;
  else Reflect.defineProperty(holder, name, { value, writable: true, configurable: true });
}

/**
 * @param {string} op
 * @param {OptimizerWithLR} optimizer
 */
function requireOptimizer(op, optimizer) {
  requireArray(op, "the optimizer's paramGroups", optimizer?.paramGroups);
}

/**
 * The rate that a new schedule starts from. An eager schedule changes the rate as soon as it is
 * made, so it leaves the earlier one in `initialLR` for those that are made after it.
 * @param {RateHolder} holder
 * @param {OptimizerWithLR} optimizer
 * @returns {number}
 */
function initialRate(holder, optimizer) {
  return holder.initialLR ?? holder.lr ?? optimizer.lr;
}

/**
 * The rate that a resumed schedule started from. The present one is some way along the curve.
 * @type {typeof initialRate}
 */
function resumedRate(holder, optimizer) {
  return holder[BASE_NOTE] ?? initialRate(holder, optimizer);
}

/**
 * @param {string} op
 * @param {OptimizerWithLR} optimizer
 * @param {typeof initialRate} rateOf
 */
function baseRates(op, optimizer, rateOf) {
  const baseGroupLRs = optimizer.paramGroups.map((group) =>
    finiteNumber(op, "the optimizer's lr", rateOf(group, optimizer)),
  );
  // A script's own optimizer may keep its rate in the groups alone.
  return { baseLR: rateOf(optimizer, optimizer) ?? baseGroupLRs[0], baseGroupLRs };
}

/**
 * An option that may differ between groups, as a list. It is never empty; see forEachHolder.
 * @template T
 * @param {string} op
 * @param {string} name
 * @param {PerGroup<T>} value
 * @param {OptimizerWithLR} optimizer
 * @returns {T[]}
 */
function perGroup(op, name, value, optimizer) {
  const count = Math.max(1, optimizer.paramGroups.length);
  if (!Array.isArray(value)) return Array(count).fill(value);
  if (value.length === count) return [...value];
  throw failure(
    "VALUE",
    op,
    `${name} lists ${value.length} values, but the optimizer has ${count} parameter groups.`,
  );
}

/**
 * Visits the first `count` groups, and then the optimizer, which follows the first group's options.
 * @param {OptimizerWithLR} optimizer
 * @param {number} count Groups that were added after the schedule was made are left alone.
 * @param {(holder: RateHolder, groupIndex: number, isGroup: boolean) => void} visit
 */
function forEachHolder(optimizer, count, visit) {
  optimizer.paramGroups.slice(0, count).forEach((group, i) => visit(group, i, true));
  visit(optimizer, 0, false);
}

module.exports = {
  BASE_NOTE,
  SCHEDULE_NOTES,
  baseRates,
  forEachHolder,
  initialRate,
  perGroup,
  requireOptimizer,
  resumedRate,
  setOn,
};
