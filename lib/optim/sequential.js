"use strict";

const { finiteNumber, isRecord, requireArray, requireFunction } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { ClosedFormSchedule, setRates } = require("./closed-form");
const { EagerSchedule } = require("./eager-schedule");
const { BASE_NOTE, baseRates, resumedRate } = require("./groups");
const { Schedule, each, epochCount, scheduleLayout } = require("./schedule");
const { LAYOUT, isResumable, listOf, loadAll, pick, requireKind } = require("./state-dict");

/** @import { OptimizerWithLR, Resumable, Scheduler, SavedState, Tensor } from "../types" */

const OP = "SequentialLR";
const SEQUENTIAL = scheduleLayout(OP, { lastEpoch: finiteNumber, milestones: each(epochCount) });

/**
 * @param {SequentialLR} sequence
 * @param {number} epoch
 */
function partAt({ schedulers, milestones }, epoch) {
  // Past the last milestone this is -1, which picks the last scheduler.
  return schedulers.at(milestones.findIndex((milestone) => epoch < milestone));
}

/**
 * How many of the epochs up to `lastEpoch` fall to each part.
 * @param {SequentialLR} sequence
 */
function epochsRun(sequence) {
  const end = sequence.lastEpoch + 1;
  const counts = new Map(sequence.schedulers.map((part) => [part, 0]));
  let start = 0;
  for (const milestone of [...sequence.milestones, Infinity]) {
    const part = partAt(sequence, start);
    const stop = Math.max(start, Math.min(Math.ceil(milestone), end));
    if (part) counts.set(part, Number(counts.get(part)) + stop - start);
    start = stop;
  }
  return counts;
}

/**
 * Brings the parts to where the epochs up to `lastEpoch` would have. One that was given a
 * `lastEpoch` of its own is there already.
 * @param {SequentialLR} sequence
 */
function catchUp(sequence) {
  // Parts that were made for a loaded optimizer took a rate from along the curve for their base,
  // unless an eager part before them had told them its own.
  let needsBase = BASE_NOTE in sequence.optimizer;
  for (const [part, count] of epochsRun(sequence)) {
    if (part instanceof EagerSchedule) needsBase = false;
    if (Reflect.get(part, "lastEpoch") !== -1) continue;
    Reflect.set(part, "lastEpoch", count - 1);
    if (part instanceof SequentialLR) catchUp(part);
    if (part instanceof ClosedFormSchedule && needsBase)
      Object.assign(part, baseRates(OP, part.optimizer, resumedRate));
  }
}

/**
 * Sets the rates that a part had at its last epoch, or that it starts from.
 * @param {Scheduler | undefined} part
 */
function reapply(part) {
  if (part instanceof SequentialLR) reapply(partAt(part, Math.max(part.lastEpoch, 0)));
  if (part instanceof EagerSchedule) part.applyEpoch(Math.max(part.lastEpoch, 0));
  if (part instanceof ClosedFormSchedule)
    setRates(part, part.lastEpoch < 0 ? null : part.lastEpoch);
}

/**
 * A part that has no state dict gets one of its numbers, flags and text.
 * @param {Scheduler} part
 * @returns {Resumable}
 */
function resumable(part) {
  if (isResumable(part)) return part;
  const plainNames = (/** @type {Record<string, unknown>} */ source) =>
    Object.keys(source).filter((name) => [source[name]].flat().every((it) => Object(it) !== it));
  return {
    stateDict: () => pick(part, plainNames({ ...part })),
    loadStateDict(state) {
      if (!isRecord(state))
        throw failure("TYPE", OP, `a scheduler's state must be an object, not ${show(state)}.`);
      Object.assign(part, pick(state, plainNames(state)));
    },
  };
}

/** Like catniff's other schedules, it applies epoch 0 at its first step(). */
class SequentialLR extends Schedule {
  /**
   * @param {OptimizerWithLR} optimizer
   * @param {Scheduler[]} schedulers
   * @param {number[]} milestones The epochs at which the next scheduler takes over.
   */
  constructor(optimizer, schedulers, milestones, lastEpoch = -1) {
    super(optimizer);
    requireArray(OP, "schedulers", schedulers);
    requireArray(OP, "milestones", milestones);
    for (const part of schedulers) requireFunction(OP, "each scheduler's step", part?.step);
    for (const milestone of milestones) epochCount(OP, "each milestone", milestone);
    this.schedulers = schedulers;
    this.milestones = milestones;
    this.lastEpoch = finiteNumber(OP, "lastEpoch", lastEpoch);

    // Each eager part applied an epoch when it was made, although its turn is yet to come.
    const eager = new Set(schedulers.filter((part) => part instanceof EagerSchedule));
    for (const part of eager) part.lastEpoch--;
    // catniff's scripts also write 0 for a run that is only starting, with its parts at their start.
    const hasRun = BASE_NOTE in optimizer || eager.size > 0;
    if (lastEpoch > 0 || (lastEpoch === 0 && hasRun)) catchUp(this);
    if (eager.size > 0) reapply(this);
  }

  get [LAYOUT]() {
    return SEQUENTIAL;
  }

  /** @param {[metric?: number | Tensor]} metric For a ReduceLROnPlateau among the schedulers. */
  step(...metric) {
    const epoch = this.lastEpoch + 1;
    const current = partAt(this, epoch);
    if (!current) {
      const problem = `none of the ${this.schedulers.length} schedulers covers epoch ${epoch}.`;
      throw failure("VALUE", OP, problem);
    }
    requireFunction(OP, "each scheduler's step", current.step);
    // A script's own part may read the epoch from here.
    this.lastEpoch = epoch;
    try {
      current.step(...metric);
    } catch (error) {
      this.lastEpoch = epoch - 1;
      throw error;
    }
  }

  /** @returns {SavedState} */
  stateDict() {
    const schedulers = this.schedulers.map((part) => resumable(part).stateDict());
    return { ...super.stateDict(), schedulers };
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    const op = `${OP}.loadStateDict`;
    requireKind(op, state, OP);
    const states = listOf(op, "schedulers", state.schedulers, this.schedulers.length);
    const parts = this.schedulers
      .map(resumable)
      .map((object, i) => ({ object, load: () => object.loadStateDict(states[i]) }));
    loadAll([...parts, { object: this, load: () => super.loadStateDict(state) }]);
  }
}

module.exports = { SequentialLR };
