"use strict";

const {
  finiteNumber,
  flag,
  numberInRange,
  oneOf,
  positiveNumber,
  wholeNumber,
} = require("../engine/checks");
const { failure } = require("../engine/errors");
const { isOptions, requireOptions } = require("../engine/options");
const { EagerSchedule } = require("./eager-schedule");
const { forEachHolder, perGroup } = require("./groups");
const { each, scheduleLayout } = require("./schedule");
const { LAYOUT } = require("./state-dict");

/** @import { OneCycleOptions, OptimizerWithLR, PerGroup } from "../types" */
/** @typedef {"initial" | "peak" | "final"} Level */

const OP = "OneCycleLR";
// prettier-ignore
const OPTIONS = [
  "maxLR", "maxLr", "totalSteps", "epochs", "stepsPerEpoch", "pctStart", "annealStrategy",
  "cycleMomentum", "baseMomentum", "maxMomentum", "divFactor", "finalDivFactor", "threePhase",
  "lastEpoch",
];

/** @type {Record<string, (from: number, to: number, progress: number) => number>} */
const ANNEALINGS = {
  cos: (from, to, progress) => to + ((from - to) / 2) * (Math.cos(Math.PI * progress) + 1),
  linear: (from, to, progress) => (to - from) * progress + from,
};

/** @type {(op: string, name: string, value: any) => "cos" | "linear"} */
const annealing = (op, name, value) => oneOf(op, name, value, ["cos", "linear"]);

const ONE_CYCLE = scheduleLayout(
  OP,
  {
    lastEpoch: finiteNumber,
    maxLRs: each(finiteNumber),
    totalSteps: positiveNumber,
    pctStart: finiteNumber,
    annealStrategy: annealing,
    cycleMomentum: flag,
    baseMomentums: each(finiteNumber),
    maxMomentums: each(finiteNumber),
    divFactor: positiveNumber,
    finalDivFactor: positiveNumber,
    threePhase: flag,
  },
  ["lr", "momentum", "betas"],
);

/**
 * The constructor's arguments as one object. The options may stand in for those before them.
 * @param {any} maxLR
 * @param {any} totalSteps
 * @param {any} options
 * @returns {OneCycleOptions}
 */
function gatherOptions(maxLR, totalSteps, options) {
  const given = [maxLR, totalSteps, options].filter((argument) => argument !== undefined);
  if (given.slice(0, -1).some(isOptions))
    throw failure("TYPE", OP, "the object of options must be the last argument.");
  if (isOptions(maxLR)) return gatherOptions(undefined, undefined, maxLR);
  if (isOptions(totalSteps)) return gatherOptions(maxLR, undefined, totalSteps);
  if (options === undefined) options = {};
  requireOptions(OP, options, OPTIONS);
  return {
    ...options,
    maxLR: maxLR ?? options.maxLR,
    totalSteps: totalSteps ?? options.totalSteps,
  };
}

/** @param {OneCycleOptions} options */
function stepCount({ totalSteps, epochs, stepsPerEpoch }) {
  if (totalSteps !== undefined) return wholeNumber(OP, "totalSteps", totalSteps, 1);
  if (epochs === undefined || stepsPerEpoch === undefined)
    throw failure("TYPE", OP, "needs totalSteps, or both epochs and stepsPerEpoch.");
  return wholeNumber(OP, "epochs", epochs, 1) * wholeNumber(OP, "stepsPerEpoch", stepsPerEpoch, 1);
}

/**
 * @param {OneCycleLR} cycle
 * @param {Level} level
 * @param {number} group
 */
function rateAt({ maxLRs, divFactor, finalDivFactor }, level, group) {
  if (level === "peak") return maxLRs[group];
  const initial = maxLRs[group] / divFactor;
  return level === "initial" ? initial : initial / finalDivFactor;
}

/** @type {typeof rateAt} */
function momentumAt({ baseMomentums, maxMomentums }, level, group) {
  return (level === "peak" ? baseMomentums : maxMomentums)[group];
}

/**
 * The two levels that a step lies between, and how far along it is.
 * @param {OneCycleLR} cycle
 * @param {number} step
 */
function phaseOf({ pctStart, totalSteps, threePhase }, step) {
  const rise = pctStart * totalSteps - 1;
  /** @type {[Level, number][]} Each level, and the step that reaches it. */
  const points = [
    ["initial", 0],
    ["peak", rise],
  ];
  if (threePhase) points.push(["initial", 2 * rise]);
  points.push(["final", totalSteps - 1]);

  let next = 1;
  while (next < points.length - 1 && step > points[next][1]) next++;
  const [[from, start], [to, end]] = points.slice(next - 1);
  return { from, to, progress: end === start ? 1 : (step - start) / (end - start) };
}

/** Call its `step()` after every batch. As in PyTorch, making one applies epoch 0. */
class OneCycleLR extends EagerSchedule {
  /**
   * @overload
   * @param {OptimizerWithLR} optimizer
   * @param {OneCycleOptions} options
   */
  /**
   * @overload
   * @param {OptimizerWithLR} optimizer
   * @param {PerGroup<number>} maxLR
   * @param {OneCycleOptions} options
   */
  /**
   * @overload
   * @param {OptimizerWithLR} optimizer
   * @param {PerGroup<number>} maxLR
   * @param {number} totalSteps
   * @param {OneCycleOptions} [options]
   */
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {PerGroup<number> | OneCycleOptions} maxLR
   * @param {number | OneCycleOptions} [totalSteps]
   * @param {OneCycleOptions} [rest]
   */
  constructor(optimizer, maxLR, totalSteps, rest) {
    const options = gatherOptions(maxLR, totalSteps, rest);
    super(optimizer, options.lastEpoch ?? -1);
    /** @type {(name: string, value: unknown) => number[]} */
    const numbers = (name, value) =>
      perGroup(OP, name, value, optimizer).map((entry) => numberInRange(OP, name, entry, 0));

    this.maxLRs = numbers("maxLR", options.maxLR ?? options.maxLr);
    this.totalSteps = stepCount(options);
    this.pctStart = numberInRange(OP, "pctStart", options.pctStart ?? 0.3, 0, 1);
    this.annealStrategy = annealing(OP, "annealStrategy", options.annealStrategy ?? "cos");
    this.cycleMomentum = flag(OP, "cycleMomentum", options.cycleMomentum ?? true);
    if (this.cycleMomentum && !("betas" in optimizer || "momentum" in optimizer)) {
      throw failure(
        "VALUE",
        OP,
        "the optimizer has no momentum to cycle. Set cycleMomentum to false.",
      );
    }
    this.baseMomentums = numbers("baseMomentum", options.baseMomentum ?? 0.85);
    this.maxMomentums = numbers("maxMomentum", options.maxMomentum ?? 0.95);
    this.divFactor = positiveNumber(OP, "divFactor", options.divFactor ?? 25);
    this.finalDivFactor = positiveNumber(OP, "finalDivFactor", options.finalDivFactor ?? 1e4);
    this.threePhase = flag(OP, "threePhase", options.threePhase);

    this.step();
    forEachHolder(optimizer, Infinity, (holder, i) => {
      holder.initialLR = rateAt(this, "initial", i);
    });
  }

  get [LAYOUT]() {
    return ONE_CYCLE;
  }

  /** @param {number} step */
  applyEpoch(step) {
    if (step > this.totalSteps) {
      throw failure(
        "VALUE",
        OP,
        `cannot take step ${step}, since totalSteps is ${this.totalSteps}.`,
      );
    }
    const { from, to, progress } = phaseOf(this, step);
    const anneal = ANNEALINGS[this.annealStrategy];
    /** @type {Record<string, any>} */
    const { betas } = this.optimizer;
    forEachHolder(this.optimizer, this.maxLRs.length, (holder, i) => {
      holder.lr = anneal(rateAt(this, from, i), rateAt(this, to, i), progress);
      if (!this.cycleMomentum) return;
      const momentum = anneal(momentumAt(this, from, i), momentumAt(this, to, i), progress);
      if (betas) holder.betas = [momentum, (holder.betas ?? betas)[1]];
      else holder.momentum = momentum;
    });
  }
}

module.exports = { OneCycleLR };
