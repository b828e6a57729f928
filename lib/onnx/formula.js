"use strict";
// A number that was different in each run, such as `x.shape[0] * heads`.

const { sizeOf } = require("../engine/input");
const { refusal } = require("./refusal");

/** @typedef {{ axis: number, power: number, factor: number, offset: number }} Fit */
/** @typedef {number | Formula} Dim */

const POWERS = [1, 2, -1];
const TOLERANCE = 1e-12;

/** @param {number} value */
function snapped(value) {
  return Math.abs(value - Math.round(value)) < TOLERANCE ? Math.round(value) : value;
}

/**
 * Finds `offset + factor * size ** power`, for the size of one axis.
 * @param {number[]} values
 * @param {number[][]} sizes Each run's.
 * @returns {Fit | undefined}
 */
function fit(values, sizes) {
  // An infinity, as 1 / (batch - 1) gives, would make any error small beside the largest value.
  if (!values.every(Number.isFinite)) return undefined;
  for (const axis of sizes[0].keys()) {
    for (const power of POWERS) {
      const terms = sizes.map((run) => run[axis] ** power);
      const factor = snapped((values[1] - values[0]) / (terms[1] - terms[0]));
      const offset = snapped(values[0] - factor * terms[0]);
      const error = (/** @type {number} */ run) =>
        Math.abs(offset + factor * terms[run] - values[run]);
      const scale = Math.max(...values.map(Math.abs));
      if (values.every((_, run) => error(run) <= TOLERANCE * scale))
        return { axis, power, factor, offset };
    }
  }
  return undefined;
}

class Formula {
  /**
   * @param {string} op Whose argument or result it is in.
   * @param {number[]} values
   * @param {number[][]} sizes
   */
  constructor(op, values, sizes) {
    this.op = op;
    this.values = values;
    this.sizes = sizes;
    this.fit = fit(values, sizes);
  }

  /** The axis whose size it is, if it is just that. */
  get axis() {
    const { axis, power, factor, offset } = this.fit ?? {};
    return power === 1 && factor === 1 && offset === 0 ? axis : undefined;
  }

  /** @param {string} problem */
  refusal(problem) {
    const [values, batches] = [this.values, this.sizes.map(([batch]) => batch)].map((it) =>
      it.join(", "),
    );
    return refusal(this.op, `has a number that is ${values} at batch sizes ${batches}. ${problem}`);
  }

  /** So a rule that needs a plain number cannot take a wrong one. */
  [Symbol.toPrimitive]() {
    throw this.refusal("ONNX needs a fixed one there.");
  }
}

/**
 * @param {readonly Dim[]} shape
 * @returns {Dim}
 */
function productOf(shape) {
  /** @param {number} run */
  const inRun = (run) =>
    sizeOf(shape.map((size) => (size instanceof Formula ? size.values[run] : size)));
  const varying = shape.find((size) => size instanceof Formula);
  if (!varying || shape.includes(0)) return inRun(0);
  return new Formula(
    varying.op,
    varying.values.map((_, run) => inRun(run)),
    varying.sizes,
  );
}

module.exports = { Formula, productOf };
