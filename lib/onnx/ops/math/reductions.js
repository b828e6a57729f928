"use strict";
// Reductions, softmaxes and scans.

const { computeDtype } = require("../../../engine/dtype");
const { preferNaN } = require("../index");
const { axesIn, computing } = require("../rule");

/** @import { dtype } from "../../../types" */
/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */
/** @typedef {(x: Value, axes: number[], p?: any) => Value} Reduction It keeps the dimensions. */

/** @type {(type: "Max" | "Min") => Reduction} A NaN wins, which ONNX leaves open. */
const extreme = (type) => (x, axes) =>
  x.reduce(type, axes).unless(x.op("IsNaN").to("float32").reduce("Max", axes).gt(0), NaN);

const [max, min] = [extreme("Max"), extreme("Min")];

/** @type {Reduction} */
function variance(x, axes) {
  const centered = x.sub(x.reduce("Mean", axes));
  return centered.mul(centered).reduce("Mean", axes);
}

/** @type {Reduction} */
function logsumexp(x, axes) {
  const peak = x.reduce("Max", axes);
  const shift = peak.unless(peak.op("Abs").eq(Infinity), 0);
  return x.sub(shift).op("Exp").reduce("Sum", axes).op("Log").add(shift);
}

/** @type {Reduction} */
function norm(x, axes, p) {
  const sizes = x.op("Abs");
  if (p === 0) return x.to("bool").to(x.dtype).reduce("Sum", axes);
  if (p === 1) return sizes.reduce("Sum", axes);
  if (p === 2) return x.mul(x).reduce("Sum", axes).op("Sqrt");
  if (Math.abs(p) === Infinity) return (p > 0 ? max : min)(sizes, axes);
  // Scaled, so that no power overflows.
  const largest = (p > 0 ? max : min)(sizes, axes);
  const scale = largest.unless(largest.eq(0).op("Or", [largest.eq(Infinity)]), 1);
  return sizes
    .div(scale)
    .op("Pow", [p])
    .reduce("Sum", axes)
    .op("Pow", [1 / p])
    .mul(scale);
}

/** @type {(reduction: Reduction) => Rule} */
function reducing(reduction) {
  return ([x], [dims, keeps, p]) => {
    const axes = axesIn(x, dims);
    const result = reduction(x, axes, p);
    return keeps ? result : result.squeeze(...axes);
  };
}

/** @type {(type: string) => Rule} */
const plain =
  (type) =>
  ([x], [dims, keeps]) =>
    x.reduce(type, axesIn(x, dims), keeps ?? false);

/** @type {(type: string) => Rule} */
function searching(type) {
  return ([given], [dim], { shape }) => {
    const wide = given.to(computeDtype(/** @type {dtype} */ (given.dtype)));
    const x = dim == null || given.rank === 0 ? wide.flattened() : wide;
    const axis = x.axis(dim ?? 0);
    return preferNaN(x, axis, x.op(type, [], { axis }, "int64")).reshape(shape);
  };
}

/** @type {(x: Value, axes: number[]) => Value} */
function logSoftmax(x, axes) {
  if (axes.length === 1) return x.op("LogSoftmax", [], { axis: axes[0] });
  const shifted = x.sub(x.reduce("Max", axes));
  return shifted.sub(shifted.op("Exp").reduce("Sum", axes).op("Log"));
}

/** @type {(x: Value, axes: number[]) => Value} */
function softmax(x, axes) {
  return axes.length === 1 ? x.op("Softmax", [], { axis: axes[0] }) : logSoftmax(x, axes).op("Exp");
}

/** @type {Rule} Each round doubles how far back the products reach. */
function cumprod([x], [dim], { graph }) {
  const axis = x.axis(dim);
  let products = x.to("float64");
  for (let reach = 1; reach < Number(x.shape[axis]); reach *= 2)
    products = products.mul(
      products.slice(axis, 0, -reach).op("Pad", [[reach, 0], 1, graph.integers([axis])]),
    );
  return products;
}

/** @type {Rules} */
const reductionRules = {
  argmax: searching("ArgMax"),
  argmin: searching("ArgMin"),
  cumsum: ([x], [dim], { graph }) =>
    x.rank > 0 ? x.to("float64").op("CumSum", [graph.term(dim, "int64")]) : x,
  cumprod,
  ...computing({
    sum: plain("Sum"),
    prod: plain("Prod"),
    mean: plain("Mean"),
    max: reducing(max),
    min: reducing(min),
    var: reducing(variance),
    std: reducing((x, axes) => variance(x, axes).op("Sqrt")),
    norm: reducing(norm),
    nanmean: reducing((x, axes) => {
      const isMissing = x.op("IsNaN");
      return x
        .unless(isMissing, 0)
        .reduce("Sum", axes)
        .div(isMissing.not().to(x.dtype).reduce("Sum", axes));
    }),
    all: reducing((x, axes) => x.eq(0).to("float32").reduce("Sum", axes).eq(0)),
    any: reducing((x, axes) => x.to("bool").to("float32").reduce("Sum", axes).gt(0)),
    softmax: ([x], [dims]) => softmax(x, axesIn(x, dims)),
    softmin: ([x], [dims]) => softmax(x.op("Neg"), axesIn(x, dims)),
    logSoftmax: ([x], [dims]) => logSoftmax(x, axesIn(x, dims)),
    logsumexp: ([x], [dims]) => logsumexp(x, axesIn(x, dims)),
  }),
};

module.exports = { reductionRules, variance };
