"use strict";
// Checks the optimizers' options, and puts them in the form that the step kernels take. Scripts may
// change an option at any time, so each step reads them again: a group's own, or else the optimizer's.

const { finiteNumber, flag, numberInRange, requireArray } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { refuseNearMisses } = require("../engine/options");

/** @import { AdagradOptions, AdamOptions, BaseOptimizer, BaseParamGroup, RMSpropOptions, SGDOptions, Tensor } from "../types" */

/**
 * src/device/optimizer.h says what the betas mean to each optimizer.
 * @typedef {object} Rates
 * @property {number} lr
 * @property {number} weightDecay
 * @property {number} beta1
 * @property {number} beta2
 * @property {number} eps
 * @property {boolean} [nesterov]
 * @property {number} [initialState] What new state is filled with, if not 0.
 */

/**
 * @param {string} op
 * @param {Tensor[]} params
 */
function requireTensors(op, params) {
  requireArray(op, "params", params);
  for (const param of params) {
    if (!findHandle(param))
      throw failure("TYPE", op, `params must hold Tensors, not ${show(param)}.`);
  }
}

/**
 * Checks those of the named options that an optimizer, a group or a state dict has.
 * @param {string} op
 * @param {any} holder
 * @param {readonly string[]} names
 */
function requireValues(op, holder, names) {
  for (const name of names) {
    const value = holder[name];
    if (value == null) continue;
    if (name === "nesterov" || name === "centered") flag(op, name, value);
    else if (name === "betas") requireBetas(op, value);
    else finiteNumber(op, name, value);
  }
}

/**
 * @param {string} op
 * @param {any} betas
 */
function requireBetas(op, betas) {
  if (typeof betas !== "object" || betas.length !== 2)
    throw failure("TYPE", op, `betas must be a list of two numbers, not ${show(betas)}.`);
  for (const i of [0, 1]) adamBeta(op, betas[i]);
}

/**
 * For catniff's optimizers, which also take null for no options.
 * @param {string} op
 * @param {unknown} options
 * @param {readonly string[]} names
 */
function requireNoNearMiss(op, options, names) {
  if (findHandle(options)) throw failure("TYPE", op, "options must be an object, not a Tensor.");
  refuseNearMisses(op, options ?? {}, names);
}

/** @type {WeakMap<BaseParamGroup, readonly string[]>} The names that each was checked against. */
const checkedGroups = new WeakMap();

/**
 * Checks each group once, since a script may add one between steps. A group may have keys of the
 * script's own, such as a name.
 * @param {string} op
 * @param {BaseParamGroup[]} groups
 * @param {readonly string[]} names
 */
function requireGroups(op, groups, names) {
  for (const group of groups) {
    if (checkedGroups.get(group) === names) continue;
    requireTensors(op, group?.params);
    refuseNearMisses(op, group, ["params", ...names]);
    requireValues(op, group, names);
    checkedGroups.set(group, names);
  }
}

/**
 * @param {string} op
 * @param {BaseOptimizer} optimizer
 * @param {string[]} names Options, of the optimizer and of any group that has its own.
 */
function requireNonNegative(op, optimizer, names) {
  for (const holder of [optimizer, ...optimizer.paramGroups]) {
    for (const name of names) numberInRange(op, name, Reflect.get(holder, name) ?? 0, 0);
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 */
function finite(name, value) {
  return finiteNumber("step", name, value);
}

/**
 * @param {string} op
 * @param {unknown} value
 */
function adamBeta(op, value) {
  const beta = finiteNumber(op, "each of the betas", value);
  if (beta >= 0 && beta < 1) return beta;
  throw failure("VALUE", op, `betas must be at least 0 and below 1, not ${beta}.`);
}

/**
 * @param {SGDOptions} group
 * @param {Required<SGDOptions>} defaults
 * @returns {Rates}
 */
function sgdRates(group, defaults) {
  return {
    lr: finite("lr", group.lr ?? defaults.lr),
    weightDecay: finite("weightDecay", group.weightDecay ?? defaults.weightDecay),
    beta1: finite("momentum", group.momentum ?? defaults.momentum),
    beta2: finite("dampening", group.dampening ?? defaults.dampening),
    eps: 0,
    nesterov: flag("step", "nesterov", group.nesterov ?? defaults.nesterov),
  };
}

/**
 * @param {AdamOptions} group
 * @param {Required<AdamOptions>} defaults
 * @returns {Rates}
 */
function adamRates(group, defaults) {
  const betas = group.betas ?? defaults.betas;
  return {
    lr: finite("lr", group.lr ?? defaults.lr),
    weightDecay: finite("weightDecay", group.weightDecay ?? defaults.weightDecay),
    beta1: adamBeta("step", betas?.[0]),
    beta2: adamBeta("step", betas?.[1]),
    eps: finite("eps", group.eps ?? defaults.eps),
  };
}

/**
 * @param {RMSpropOptions} group
 * @param {Required<RMSpropOptions>} defaults
 * @returns {Rates}
 */
function rmspropRates(group, defaults) {
  return {
    lr: finite("lr", group.lr ?? defaults.lr),
    weightDecay: finite("weightDecay", group.weightDecay ?? defaults.weightDecay),
    beta1: finite("momentum", group.momentum ?? defaults.momentum),
    beta2: finite("alpha", group.alpha ?? defaults.alpha),
    eps: finite("eps", group.eps ?? defaults.eps),
  };
}

/**
 * @param {AdagradOptions} group
 * @param {Required<AdagradOptions>} defaults
 * @returns {Rates}
 */
function adagradRates(group, defaults) {
  const initialSum = group.initialAccumulatorValue ?? defaults.initialAccumulatorValue;
  return {
    lr: finite("lr", group.lr ?? defaults.lr),
    weightDecay: finite("weightDecay", group.weightDecay ?? defaults.weightDecay),
    beta1: 0,
    beta2: finite("lrDecay", group.lrDecay ?? defaults.lrDecay),
    eps: finite("eps", group.eps ?? defaults.eps),
    initialState: finite("initialAccumulatorValue", initialSum),
  };
}

module.exports = {
  adagradRates,
  adamRates,
  requireGroups,
  requireNoNearMiss,
  requireNonNegative,
  requireTensors,
  requireValues,
  rmspropRates,
  sgdRates,
};
