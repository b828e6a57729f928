"use strict";
// Averaging gradients once a step. Ranks vote on what to average, so all of them decide alike.

const { callOn } = require("../engine/call");
const { failure } = require("../engine/errors");
const { handleOf, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { allReduceMax } = require("./collectives");
const history = require("./history");
const overlap = require("./overlap");

/** @import { Tensor } from "../types" */
/** @typedef {{ param: Tensor, since: number }} Due */

/**
 * A parameter is due if any rank wants it averaged, and any rank has a gradient for it.
 * @param {string} op
 * @param {Tensor[]} params
 * @param {number | undefined} rates
 * @param {boolean} hasWaited Whether this rank has voted before in the same step().
 */
function vote(op, params, rates, hasWaited) {
  const mine = [
    ...[op !== "step", hasWaited].map(Number),
    ...(rates === undefined ? [-Infinity, -Infinity] : [rates, -rates]),
    ...params.map(history.awaitsAverage).map(Number),
    ...params.map((param) => (param.grad ? 1 : 0)),
    ...params.map(history.lastReplacement),
  ];
  const all = allReduceMax(op, `synchronize() of ${params.length} parameters`, mine);
  const [anyIsOutsideStep, anyHasWaited, highest, negatedLowest] = all.splice(0, 4);
  const [wanted, present] = [all.splice(0, params.length), all.splice(0, params.length)];
  const due = params
    .map((param, i) => ({ param, since: all[i] }))
    .filter((_, i) => wanted[i] && present[i]);
  return { due, anyIsOutsideStep, anyHasWaited, doRatesDiffer: highest > -negatedLowest };
}

/**
 * @param {string} op
 * @param {Due[]} due
 */
function average(op, due) {
  if (due.length === 0) return;
  overlap.decline();
  const params = due.map(({ param }) => param);
  const means = params.map((param) => callOn(op, native.detach, param));
  const gradients = due.map(({ param, since }) => history.contribution(param, since));
  const meanSlots = means.map((mean) => handleOf(op, mean).slot);
  const gradientSlots = gradients.map((gradient) => (gradient ? inputOf(op, gradient).slot : 0));
  checked(op, native.averageGradients(meanSlots, gradientSlots));
  for (const [i, param] of params.entries()) param.grad = means[i];
  overlap.planNextStep(op, params);
}

/**
 * Another rank may call synchronize() more often than this one, so step() goes on voting until all
 * ranks have come to it.
 * @param {"step" | "synchronize"} op
 * @param {Tensor[]} params
 * @param {number} [rates] In a step, a digest of its learning rates.
 */
function synchronize(op, params, rates) {
  overlap.flush();
  for (let hasWaited = false; ; hasWaited = true) {
    const { due, anyIsOutsideStep, anyHasWaited, doRatesDiffer } = vote(
      op,
      params,
      rates,
      hasWaited,
    );
    if (anyHasWaited && due.length > 0) {
      throw failure(
        "DISTRIBUTED",
        op,
        "one rank skipped a step() that another is taking. Decide on a value that all ranks share, such as an averaged gradient or the result of allReduce().",
      );
    }
    if (doRatesDiffer) {
      throw failure(
        "DISTRIBUTED",
        op,
        "the ranks' learning rates differ, so their models would drift apart. Step the scheduler on every rank, and give ReduceLROnPlateau a metric from allReduce().",
      );
    }
    average(op, due);
    history.restart(params, { areAveraged: true });
    if (op !== "step" || !anyIsOutsideStep) return;
  }
}

/**
 * What the clipping functions do first.
 * @param {Tensor[]} params
 */
function synchronizeWatched(params) {
  const watched = params.filter(history.isWatched);
  if (watched.length > 0) synchronize("synchronize", watched);
}

module.exports = { synchronize, synchronizeWatched };
