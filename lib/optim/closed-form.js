"use strict";
// Schedules with catniff's convention: making one changes nothing, and its first step() applies
// epoch 0.

const { finiteNumber } = require("../engine/checks");
const {
  BASE_NOTE,
  baseRates,
  forEachHolder,
  initialRate,
  resumedRate,
  setOn,
} = require("./groups");
const { Schedule, each, epochCount, period, scheduleLayout } = require("./schedule");
const { LAYOUT } = require("./state-dict");

/** @import { OptimizerWithLR } from "../types" */

const COMMON = { lastEpoch: finiteNumber, baseLR: finiteNumber, baseGroupLRs: each(finiteNumber) };
const STEP = scheduleLayout("StepLR", { ...COMMON, stepSize: period, gamma: finiteNumber });
const LINEAR = scheduleLayout("LinearLR", {
  ...COMMON,
  startFactor: finiteNumber,
  endFactor: finiteNumber,
  totalIters: epochCount,
});
const COSINE = scheduleLayout("CosineAnnealingLR", {
  ...COMMON,
  TMax: period,
  etaMin: finiteNumber,
});

const RATE_AT = Symbol("rateAt");

/** A schedule that is a function of the epoch and of the rate that each group started with. */
class ClosedFormSchedule extends Schedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {number} lastEpoch
   */
  constructor(optimizer, lastEpoch) {
    super(optimizer);
    const op = this[LAYOUT].kind;
    this.lastEpoch = finiteNumber(op, "lastEpoch", lastEpoch);
    const base = baseRates(op, optimizer, lastEpoch < 0 ? initialRate : resumedRate);
    this.baseLR = base.baseLR;
    this.baseGroupLRs = base.baseGroupLRs;
  }

  /** @type {(baseRate: number, epoch: number) => number} */
  [RATE_AT](baseRate) {
    return baseRate;
  }

  /** The first call applies epoch 0. */
  step() {
    setRates(this, this.lastEpoch + 1);
    this.lastEpoch++;
  }
}

/**
 * @param {ClosedFormSchedule} schedule
 * @param {number | null} epoch Null for the rates that it starts from.
 */
function setRates(schedule, epoch) {
  const { optimizer, baseLR, baseGroupLRs } = schedule;
  forEachHolder(optimizer, baseGroupLRs.length, (holder, i, isGroup) => {
    const base = isGroup ? baseGroupLRs[i] : baseLR;
    holder.lr = epoch === null ? base : schedule[RATE_AT](base, epoch);
    setOn(holder, BASE_NOTE, base);
  });
}

class StepLR extends ClosedFormSchedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {number} stepSize
   */
  constructor(optimizer, stepSize, gamma = 0.1, lastEpoch = -1) {
    super(optimizer, lastEpoch);
    this.stepSize = period("StepLR", "stepSize", stepSize);
    this.gamma = finiteNumber("StepLR", "gamma", gamma);
  }

  get [LAYOUT]() {
    return STEP;
  }

  /** @type {(baseRate: number, epoch: number) => number} */
  [RATE_AT](baseRate, epoch) {
    return baseRate * this.gamma ** Math.floor(epoch / this.stepSize);
  }
}

class LinearLR extends ClosedFormSchedule {
  /** @param {OptimizerWithLR} optimizer */
  constructor(optimizer, startFactor = 1 / 3, endFactor = 1, totalIters = 5, lastEpoch = -1) {
    super(optimizer, lastEpoch);
    this.startFactor = finiteNumber("LinearLR", "startFactor", startFactor);
    this.endFactor = finiteNumber("LinearLR", "endFactor", endFactor);
    this.totalIters = epochCount("LinearLR", "totalIters", totalIters);
  }

  get [LAYOUT]() {
    return LINEAR;
  }

  /** @type {(baseRate: number, epoch: number) => number} */
  [RATE_AT](baseRate, epoch) {
    const progress = epoch < this.totalIters ? epoch / this.totalIters : 1;
    return baseRate * (this.startFactor + progress * (this.endFactor - this.startFactor));
  }
}

class CosineAnnealingLR extends ClosedFormSchedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {number} TMax
   */
  constructor(optimizer, TMax, etaMin = 0, lastEpoch = -1) {
    super(optimizer, lastEpoch);
    this.TMax = period("CosineAnnealingLR", "TMax", TMax);
    this.etaMin = finiteNumber("CosineAnnealingLR", "etaMin", etaMin);
  }

  get [LAYOUT]() {
    return COSINE;
  }

  /** @type {(baseRate: number, epoch: number) => number} */
  [RATE_AT](baseRate, epoch) {
    const height = (1 + Math.cos((Math.PI * epoch) / this.TMax)) / 2;
    return this.etaMin + (baseRate - this.etaMin) * height;
  }
}

module.exports = { ClosedFormSchedule, CosineAnnealingLR, LinearLR, StepLR, setRates };
