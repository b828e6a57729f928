"use strict";
// What has happened to each parameter's gradient on this rank since it was last averaged.
//
// One process on the combined batch is the model to match. There, backward() replaces the gradients
// that it reaches, or adds to them, and leaves the rest as they were. Here a pass may reach a
// parameter on some ranks only, and what the others still hold from before must then not count.
// So gradients have an age, in rounds: a round ends when a pass replaces gradients that were never
// averaged, as it does after a skipped step.

const { findHandle, handleOf } = require("../engine/handle");

/** @import { Tensor } from "../types" */

const LONG_AGO = -Infinity;

/** @type {WeakMap<Tensor, Entry>} */
const entries = new WeakMap();
/** @type {Set<WeakRef<Tensor>>} */
const watched = new Set();
/** @type {WeakSet<Tensor>} The gradients that were there after a pass or a restart. */
const accountedFor = new WeakSet();
let round = 0;
/** A pass that a script's gradFn starts counts as part of the one around it. */
let openPasses = 0;
/** @type {Map<Tensor, Tensor | undefined>} The gradients that the outermost pass found. */
const before = new Map();

class Entry {
  /** Whether the gradient has been averaged in this step, and no pass has reached it since. */
  isAveraged = false;
  /** The last round in which a pass replaced the gradient, and the last in which one reached it. */
  replacedIn = LONG_AGO;
  reachedIn = LONG_AGO;
  /** @type {{ gradient: Tensor, round: number } | null} What an earlier round left, and this one added to. */
  leftover = null;

  /** @param {boolean} isAveraged */
  restart(isAveraged) {
    this.isAveraged = isAveraged;
    this.replacedIn = this.reachedIn = LONG_AGO;
    this.leftover = null;
  }

  /**
   * @param {Tensor | undefined} found The gradient that the pass found.
   * @param {boolean} accumulates
   */
  notePass(found, accumulates) {
    if (!accumulates) {
      this.replacedIn = round;
      this.leftover = null;
    } else if (this.reachedIn < round) {
      this.leftover = found ? { gradient: found, round: this.reachedIn } : null;
    }
    this.reachedIn = round;
    this.isAveraged = false;
  }
}

/** @param {Tensor} param */
function entryOf(param) {
  let entry = entries.get(param);
  if (entry) return entry;
  entries.set(param, (entry = new Entry()));
  watched.add(new WeakRef(param));
  return entry;
}

function beforeBackward() {
  if (openPasses++ > 0) return;
  for (const reference of watched) {
    const param = reference.deref();
    if (param) before.set(param, param.grad);
    else watched.delete(reference);
  }
}

/** @param {boolean} accumulates */
function afterBackward(accumulates) {
  if (--openPasses > 0) return;
  const reached = [...before.keys()].filter((param) => param.grad !== before.get(param));
  if (!accumulates && reached.some((param) => entryOf(param).reachedIn === round)) round++;
  for (const param of reached) {
    entryOf(param).notePass(before.get(param), accumulates);
    noteSeen(param);
  }
  before.clear();
}

/** @param {Tensor} param */
function noteSeen(param) {
  if (findHandle(param.grad)) accountedFor.add(/** @type {Tensor} */ (param.grad));
}

/**
 * Forgets the past of these gradients, and watches them from now on.
 * @param {Tensor[]} params
 * @param {{ areAveraged: boolean }} state
 */
function restart(params, { areAveraged }) {
  for (const param of params) {
    entryOf(param).restart(areAveraged);
    noteSeen(param);
  }
}

/** @param {Tensor} param */
function isWatched(param) {
  return entries.has(param);
}

/**
 * A gradient that the script has assigned since the last average may be this rank's own.
 * @param {Tensor} param
 */
function awaitsAverage(param) {
  return !entryOf(param).isAveraged || wasAssigned(param);
}

/**
 * Whether the script has put a gradient of its own there.
 * @param {Tensor} param
 */
function wasAssigned(param) {
  return Boolean(param.grad) && !accountedFor.has(/** @type {Tensor} */ (param.grad));
}

/**
 * The round in which a pass last replaced the gradient, as 0 for this one, -1 for the one before,
 * and so on, since ranks need not have had the same number.
 * @param {Tensor} param
 */
function lastReplacement(param) {
  return param.grad ? entryOf(param).replacedIn - round : LONG_AGO;
}

/**
 * This rank's part in the average: its gradient, without anything from before `since`.
 * @param {Tensor} param
 * @param {number} since The latest lastReplacement() of any rank.
 */
function contribution(param, since) {
  const { isAveraged, reachedIn, leftover } = entryOf(param);
  const isStale = (/** @type {number} */ when) => when - round < since;
  if (!param.grad || (!isAveraged && wasAssigned(param))) return param.grad;
  if (isStale(reachedIn)) return undefined;
  if (!leftover || !isStale(leftover.round) || handleOf("synchronize", leftover.gradient).disposed)
    return param.grad;
  return param.grad.sub(leftover.gradient);
}

module.exports = {
  afterBackward,
  awaitsAverage,
  beforeBackward,
  contribution,
  isWatched,
  lastReplacement,
  restart,
};
