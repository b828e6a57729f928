"use strict";
// PyTorch's backward() adds to the gradients, where catniff's replaces them. So a loop that is meant to
// accumulate trains on its last batch alone. That is catniff's contract, and can only be pointed out.

const { findHandle } = require("../engine/handle");

/** @import { Tensor } from "../types" */
/** @import { Handle } from "../engine/handle" */

/**
 * A gradient gets a receipt, which outlives it and says whether anything read it.
 * @typedef {{ wasRead: boolean }} Receipt
 * @typedef {{ discarded: Receipt[] | null }} Watch
 */

/** A loop that never steps must not gather receipts for ever. */
const MOST_RECEIPTS = 16;

/** @type {Watch} */
const NOTHING_DISCARDED = { discarded: null };

let hasWarned = false;

/** @param {Handle} param One that zeroGrad() has cleared. */
function watchGradient(param) {
  param.watch = hasWarned ? null : NOTHING_DISCARDED;
}

/**
 * @param {Handle} owner
 * @param {Tensor} gradient What a first-order pass has just given it.
 */
function noteGradient(owner, gradient) {
  const handle = owner.watch && findHandle(gradient);
  if (handle) handle.receipt = { wasRead: false };
}

/** @param {Handle} owner One whose gradient a pass is about to clear, without being told to. */
function noteDiscarded(owner) {
  const { watch } = owner;
  const receipt = watch && findHandle(owner.owner.grad)?.receipt;
  if (!watch || !receipt || receipt.wasRead) return;
  owner.watch = { discarded: [...(watch.discarded ?? []).slice(-MOST_RECEIPTS), receipt] };
}

/** @param {Handle} param One that is being stepped. */
function warnOfLostGradients(param) {
  const discarded = param.watch?.discarded;
  param.watch = null;
  if (hasWarned || !discarded?.some((receipt) => !receipt.wasRead)) return;
  hasWarned = true;
  process.emitWarning(
    "step() follows several backward() calls, but each cleared the gradients of the one before, " +
      "so only the last counts. To accumulate, call backward({ zeroGrad: false }). " +
      "If this is what you meant, call backward({ zeroGrad: true }).",
    { type: "CatniffWarning", code: "CATNIFF_DISCARDED_GRADIENTS" },
  );
}

module.exports = { noteDiscarded, noteGradient, warnOfLostGradients, watchGradient };
