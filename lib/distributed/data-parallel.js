"use strict";

const { requireArray, requireFunction } = require("../engine/checks");
const { native } = require("../engine/native");
const { namedTensors } = require("../nn/state");
const { requireTensors } = require("../optim/options");
const { callOn } = require("../engine/call");
const { tidy } = require("../runtime/tidy");
const { world } = require("../runtime/world");
const { meet } = require("./collectives");
const { synchronize } = require("./gradients");
const ledger = require("./ledger");

/** @import { Tensor } from "../types" */
/** @import { Steppable } from "../types/distributed" */

const OP = "dataParallel";

/** @type {WeakSet<Steppable>} */
const augmented = new WeakSet();

/**
 * Read afresh each time, since a script may add a group later.
 * @param {string} op
 * @param {Steppable} optimizer
 */
function parametersOf(op, optimizer) {
  const groups = optimizer.paramGroups ?? (optimizer.params && [{ params: optimizer.params }]);
  requireArray(op, "the optimizer's paramGroups", groups);
  const lists = (groups ?? []).map((group) => group?.params);
  for (const list of lists) requireTensors(op, list);
  return [...new Set(lists.flat())];
}

/**
 * One number that differs between ranks if any of their learning rates does.
 * @param {Steppable} optimizer
 */
function digestOfRates(optimizer) {
  const rates = [optimizer, ...(optimizer.paramGroups ?? [])].map((it) => Reflect.get(it, "lr"));
  return rates.reduce((sum, rate, i) => sum + (Number.isFinite(rate) ? rate * (i + 1) : 0), 0);
}

/** @param {Map<Tensor, string>} names */
function copyFromRankZero(names) {
  meet(OP, `dataParallel() of ${names.size} tensors`);
  for (const [tensor, name] of names) {
    tidy(() => {
      const copy = callOn(OP, native.broadcast, tensor, `dataParallel() at ${name}`, 0);
      if (world.rank !== 0) tensor.replace(copy);
    });
  }
}

/**
 * Not enumerable, so that a checkpoint finds the same optimizer as without it.
 * @param {object} optimizer
 * @param {string} name
 * @param {Function} method
 */
function setMethod(optimizer, name, method) {
  Object.defineProperty(optimizer, name, { value: method, writable: true, configurable: true });
}

/** @param {Steppable} optimizer */
function wrapMethods(optimizer) {
  const { step, zeroGrad } = optimizer;
  setMethod(optimizer, "step", (/** @type {unknown[]} */ ...args) => {
    const params = parametersOf("step", optimizer);
    synchronize("step", params, digestOfRates(optimizer));
    const result = step.apply(optimizer, args);
    ledger.restart(params, { areAveraged: false });
    return result;
  });
  if (!zeroGrad) return;
  setMethod(optimizer, "zeroGrad", (/** @type {[boolean?]} */ ...args) => {
    zeroGrad.apply(optimizer, args);
    ledger.restart(parametersOf("zeroGrad", optimizer), { areAveraged: false });
  });
}

/**
 * @param {object} model
 * @param {Steppable} optimizer
 */
function makeDataParallel(model, optimizer) {
  const inModel = namedTensors(OP, model);
  requireFunction(OP, "the optimizer's step", optimizer?.step);
  const trained = parametersOf(OP, optimizer);
  if (world.size === 1) return setMethod(optimizer, "synchronize", () => {});

  const names = new Map(inModel.map(([path, tensor]) => [tensor, path]));
  for (const [i, param] of trained.entries())
    if (!names.has(param)) names.set(param, `the optimizer's parameter ${i}`);
  copyFromRankZero(names);

  // Clipping may take in parameters that this optimizer does not step.
  const inReach = () => {
    const learnable = [...names.keys()].filter((tensor) => tensor.requiresGrad);
    return [...new Set([...parametersOf("synchronize", optimizer), ...learnable])];
  };
  ledger.restart([...names.keys()], { areAveraged: false });
  setMethod(optimizer, "synchronize", () => synchronize("synchronize", inReach()));
  if (!augmented.has(optimizer)) wrapMethods(optimizer);
  augmented.add(optimizer);
}

module.exports = { makeDataParallel };
