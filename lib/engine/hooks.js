"use strict";
// The places where a higher layer may add work to a lower one. Each is null until then.

/** @import { Tensor } from "../types" */

/**
 * @typedef {object} Hooks
 * @property {(() => void) | null} beforeBackward Also runs for a backward() inside another.
 * @property {((tensor: Tensor, addEarlier: (tensor: Tensor) => void) => void) | null} afterGradient
 *   backward() has finished this one's. What it accumulates onto is added at its end, or by `addEarlier`.
 * @property {((accumulates: boolean) => void) | null} afterBackward Also runs if the pass throws.
 * @property {((params: Tensor[]) => void) | null} beforeClip
 * @property {(() => void) | null} beforeSharding A DataLoader is about to ask for its rank.
 */

/** @type {Hooks} catniff-native/distributed sets them. */
const hooks = {
  beforeBackward: null,
  afterGradient: null,
  afterBackward: null,
  beforeClip: null,
  beforeSharding: null,
};

module.exports = { hooks };
