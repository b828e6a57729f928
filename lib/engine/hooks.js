"use strict";
// The places where a higher layer may add work to a lower one. Each is null until then.

/** @import { Tensor } from "../types" */
/** @import { NativeOp } from "../types/native" */
/** @import { Handle } from "./handle" */

/** @typedef {[nativeOp: NativeOp, ...args: unknown[]]} Call An op, and what follows its tensors. */

/**
 * Hears of every way in which elements enter, pass between or leave tensors. Each may throw.
 * @typedef {object} Tracer
 * @property {(op: string, out: Handle | null, operands: (Handle | null)[], call?: Call | null) => Handle} onOp
 *   If the result is the first operand, `out` is null, and it gives another handle for that.
 * @property {(out: Handle) => void} onLoad A tensor was made from a script's data.
 * @property {(op: string, handle: Handle) => void} beforeRead
 * @property {(op: string, target: Handle, values: Handle, indices?: Handle[], accumulate?: unknown) => void} beforeWrite
 * @property {(op: string, target: Handle, source: Handle | null) => void} beforeReplace
 * @property {(op: string) => void} beforeGradients
 */

/**
 * @typedef {object} Hooks
 * @property {(() => void) | null} beforeBackward Also runs for a backward() inside another.
 * @property {((tensor: Tensor, addEarlier: (tensor: Tensor) => void) => void) | null} afterGradient
 *   backward() has finished this one's. What it accumulates onto is added at its end, or by `addEarlier`.
 * @property {((accumulates: boolean) => void) | null} afterBackward Also runs if the pass throws.
 * @property {((params: Tensor[]) => void) | null} beforeClip
 * @property {(() => void) | null} beforeSharding A DataLoader is about to ask for its rank.
 * @property {Tracer | null} tracer
 */

/** @type {Hooks} exportOnnx() sets the tracer while it runs, and catniff-native/distributed the rest. */
const hooks = {
  beforeBackward: null,
  afterGradient: null,
  afterBackward: null,
  beforeClip: null,
  beforeSharding: null,
  tracer: null,
};

module.exports = { hooks };
