"use strict";

const { callOn } = require("../engine/call");
const { requireArray, requireFunction } = require("../engine/checks");
const { native } = require("../engine/native");
const { namedTensors } = require("../nn/state");
const { callsHooks, hooksOf, setHooks } = require("../optim/hooks");
const { requireTensors } = require("../optim/options");
const { tidy } = require("../runtime/tidy");
const { world } = require("../runtime/world");
const { waitAtBarrier } = require("./collectives");
const { synchronize } = require("./gradients");
const history = require("./history");

/** @import { Tensor } from "../types" */
/** @import { OptimizerHooks } from "../optim/hooks" */
/** @import { Steppable } from "../types/distributed" */

const OP = "dataParallel";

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
  waitAtBarrier(OP, `dataParallel() of ${names.size} tensors`);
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

/**
 * A step() or zeroGrad() that the script wrote calls no hook, so it is wrapped in place. Otherwise
 * ranks could drift apart in silence: a script that keeps its own reference would bypass a stand-in
 * object, and averaging in backward() would miss the gradients that a script writes itself.
 * @param {Steppable} optimizer
 * @param {Required<OptimizerHooks>} hooks
 * @returns {OptimizerHooks} Those that are left for the built-in methods to call.
 */
function wrapScriptMethods(optimizer, { beforeStep, afterStep, afterZeroGrad }) {
  const { step, zeroGrad } = optimizer;
  if (zeroGrad && !callsHooks(zeroGrad)) {
    setMethod(optimizer, "zeroGrad", (/** @type {[boolean?]} */ ...args) => {
      zeroGrad.apply(optimizer, args);
      afterZeroGrad();
    });
  }
  if (callsHooks(step)) return { beforeStep, afterStep, afterZeroGrad };
  setMethod(optimizer, "step", (/** @type {unknown[]} */ ...args) => {
    beforeStep();
    const result = step.apply(optimizer, args);
    afterStep();
    return result;
  });
  return { afterZeroGrad };
}

/** @param {Steppable} optimizer */
function averagingHooks(optimizer) {
  const restart = (/** @type {string} */ op) =>
    history.restart(parametersOf(op, optimizer), { areAveraged: false });
  return {
    beforeStep: () =>
      synchronize("step", parametersOf("step", optimizer), digestOfRates(optimizer)),
    afterStep: () => restart("step"),
    afterZeroGrad: () => restart("zeroGrad"),
  };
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
  history.restart([...names.keys()], { areAveraged: false });
  setMethod(optimizer, "synchronize", () => synchronize("synchronize", inReach()));
  if (!hooksOf(optimizer))
    setHooks(optimizer, wrapScriptMethods(optimizer, averagingHooks(optimizer)));
}

module.exports = { makeDataParallel };
