"use strict";
// This process's place in a distributed job. catniff-native/distributed fills it in; until then, and
// without a launcher, it is a world of one. Data loading, checkpoints, clipping and CUDA read it.

/** @import { Tensor } from "../types" */

const world = {
  rank: 0,
  size: 1,
  localRank: 0,
  /** Fills in the place now, if the script has loaded catniff-native/distributed. */
  join() {},
  /**
   * Rank 0's whole number, on every rank. Every rank must call it.
   * @param {number} value
   */
  agreeOn: (value) => value,
  /**
   * Averages the gradients of these parameters over the ranks, if dataParallel() looks after them
   * and that has not happened yet in this step.
   * @type {(params: Tensor[]) => void}
   */
  synchronizeGradients() {},
};

module.exports = { world };
