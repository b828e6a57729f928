"use strict";

const { numberInRange, oneOf, positiveNumber, wholeNumber } = require("../checks");
const { isOptions, requireOptions } = require("../options");
const { failure } = require("../errors");
const { EagerSchedule } = require("./eager-schedule");
const { forEachHolder, perGroup } = require("./groups");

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

/**
 * The constructor's arguments as one object. The options may stand in for those before them.
 * @param {any} maxLR
 * @param {any} totalSteps
 * @param {any} options
 * @returns {OneCycleOptions}
 */
function gatherOptions(maxLR, totalSteps, options = {}) {
  if (isOptions(maxLR)) return gatherOptions(undefined, undefined, maxLR);
  if (isOptions(totalSteps)) return gatherOptions(maxLR, undefined, totalSteps);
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

class OneCycleLR extends EagerSchedule {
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
    this.annealStrategy = oneOf(OP, "annealStrategy", options.annealStrategy ?? "cos", [
      "cos",
      "linear",
    ]);
    this.cycleMomentum = options.cycleMomentum ?? true;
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
    this.threePhase = options.threePhase ?? false;

    this.step();
    forEachHolder(optimizer, Infinity, (holder, i) => {
      holder.initialLR = this.#rateAt("initial", i);
    });
  }

  /**
   * @param {Level} level
   * @param {number} group
   */
  #rateAt(level, group) {
    if (level === "peak") return this.maxLRs[group];
    const initial = this.maxLRs[group] / this.divFactor;
    return level === "initial" ? initial : initial / this.finalDivFactor;
  }

  /**
   * @param {Level} level
   * @param {number} group
   */
  #momentumAt(level, group) {
    return (level === "peak" ? this.baseMomentums : this.maxMomentums)[group];
  }

  /**
   * The two levels that a step lies between, and how far along it is.
   * @param {number} step
   */
  #phaseOf(step) {
    const rise = this.pctStart * this.totalSteps - 1;
    /** @type {[Level, number][]} Each level, and the step that reaches it. */
    const points = [
      ["initial", 0],
      ["peak", rise],
    ];
    if (this.threePhase) points.push(["initial", 2 * rise]);
    points.push(["final", this.totalSteps - 1]);

    let next = 1;
    while (next < points.length - 1 && step > points[next][1]) next++;
    const [[from, start], [to, end]] = points.slice(next - 1);
    return { from, to, progress: end === start ? 1 : (step - start) / (end - start) };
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
    const { from, to, progress } = this.#phaseOf(step);
    const anneal = ANNEALINGS[this.annealStrategy];
    /** @type {Record<string, any>} */
    const { betas } = this.optimizer;
    forEachHolder(this.optimizer, this.maxLRs.length, (holder, i) => {
      holder.lr = anneal(this.#rateAt(from, i), this.#rateAt(to, i), progress);
      if (!this.cycleMomentum) return;
      const momentum = anneal(this.#momentumAt(from, i), this.#momentumAt(to, i), progress);
      if (betas) holder.betas = [momentum, (holder.betas ?? betas)[1]];
      else holder.momentum = momentum;
    });
  }
}

module.exports = { OneCycleLR };
