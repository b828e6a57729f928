"use strict";
// Schedules with PyTorch's convention: making one applies epoch 0.

const { finiteNumber, requireFunction, wholeNumber } = require("../engine/checks");
const { baseRates, forEachHolder, initialRate, perGroup } = require("./groups");
const { Schedule, each, scheduleLayout } = require("./schedule");
const { LAYOUT } = require("./state-dict");

/** @import { OptimizerWithLR, PerGroup } from "../types" */

const LAMBDA = scheduleLayout("LambdaLR", {
  lastEpoch: finiteNumber,
  baseLR: finiteNumber,
  baseGroupLRs: each(finiteNumber),
});

/** Not a private field, which a Proxy of the schedule would lack. */
const FUNCTIONS = Symbol("functions");

/** A subclass defines applyEpoch(), and ends its constructor with a step(). */
class EagerSchedule extends Schedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {number} lastEpoch
   */
  constructor(optimizer, lastEpoch) {
    super(optimizer);
    /** The epoch whose rates are in force. */
    this.lastEpoch = wholeNumber(this[LAYOUT].kind, "lastEpoch", lastEpoch, -1);
  }

  /**
   * Sets the rates of any epoch, and leaves `lastEpoch` as it is.
   * @type {(epoch: number) => void}
   */
  applyEpoch() {}

  step() {
    this.applyEpoch(this.lastEpoch + 1);
    this.lastEpoch++;
  }
}

/** As in PyTorch, making one applies epoch 0. */
class LambdaLR extends EagerSchedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {PerGroup<(epoch: number) => number>} factorAt Gives the factor for the initial rate.
   */
  constructor(optimizer, factorAt, lastEpoch = -1) {
    super(optimizer, lastEpoch);
    this[FUNCTIONS] = perGroup("LambdaLR", "factorAt", factorAt, optimizer);
    for (const fn of this[FUNCTIONS]) requireFunction("LambdaLR", "factorAt", fn);
    const base = baseRates("LambdaLR", optimizer, initialRate);
    this.baseLR = base.baseLR;
    this.baseGroupLRs = base.baseGroupLRs;
    this.step();
    forEachHolder(optimizer, Infinity, (holder, i, isGroup) => {
      holder.initialLR = isGroup ? this.baseGroupLRs[i] : this.baseLR;
    });
  }

  get [LAYOUT]() {
    return LAMBDA;
  }

  /** @param {number} epoch */
  applyEpoch(epoch) {
    const factors = this[FUNCTIONS].map((factorAt) =>
      finiteNumber("LambdaLR", `the factor for epoch ${epoch}`, factorAt(epoch)),
    );
    forEachHolder(this.optimizer, this.baseGroupLRs.length, (holder, i, isGroup) => {
      holder.lr = (isGroup ? this.baseGroupLRs[i] : this.baseLR) * factors[i];
    });
  }
}

module.exports = { EagerSchedule, LambdaLR };
