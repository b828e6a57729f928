"use strict";
// Norms.

const { variance } = require("../math/reductions");
const { computing, countTo } = require("../rule");

/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */

/** @type {(x: Value, axes: number[], eps: number) => Value} */
const standardized = (x, axes, eps) =>
  x.sub(x.reduce("Mean", axes)).div(variance(x, axes).add(eps).op("Sqrt"));

/** @type {(x: Value, weight: Value | null, bias?: Value | null) => Value} */
function affine(x, weight, bias) {
  const scaled = weight ? x.mul(weight) : x;
  return bias ? scaled.add(bias) : scaled;
}

/**
 * A vector with an entry for each channel, in a shape that broadcasts over `x`.
 * @type {(x: Value, vector: Value | null) => Value | null}
 */
function byChannel(x, vector) {
  const shape = [-1, ...x.shape.slice(2).map(() => 1)];
  return vector?.tensor
    ? x.graph.constant(vector.tensor.reshape(shape))
    : (vector?.reshape(shape) ?? null);
}

/** @type {(x: Value, normalizedShape: unknown) => number[]} */
const lastAxes = (x, normalizedShape) =>
  countTo(x.rank).slice(x.rank - [normalizedShape].flat().length);

/** @type {Rule} */
function layerNorm([x, weight, bias], [epsilon, normalizedShape]) {
  const axes = lastAxes(x, normalizedShape);
  const isWhole = (/** @type {Value} */ it) =>
    it.rank === axes.length && it.shape.every((size, i) => size === x.shape[axes[i]]);
  // ONNX's own needs a weight, and computes in float32.
  if (
    x.dtype === "float32" &&
    axes.length > 0 &&
    weight &&
    isWhole(weight) &&
    (!bias || isWhole(bias))
  )
    return x.op("LayerNormalization", bias ? [weight, bias] : [weight], { axis: axes[0], epsilon });
  return affine(standardized(x, axes, epsilon), weight, bias);
}

/** @type {Rule} */
function groupNorm([x, weight, bias], [eps, groups]) {
  const normalized = standardized(x.reshape([x.size(0), groups, -1]), [2], eps).reshape(x.sizes());
  return affine(normalized, byChannel(x, weight), byChannel(x, bias));
}

/** @type {(firstAxes: number[]) => Rule} Each channel, over these axes and those after it. */
const channelNorm =
  (firstAxes) =>
  ([x, weight, bias], [eps]) =>
    affine(
      standardized(x, [...firstAxes, ...countTo(x.rank).slice(2)], eps),
      byChannel(x, weight),
      byChannel(x, bias),
    );

/** @type {Rules} */
const normRules = computing({
  layerNorm,
  rmsNorm([x, weight], [eps, normalizedShape]) {
    const root = x.mul(x).reduce("Mean", lastAxes(x, normalizedShape)).add(eps).op("Sqrt");
    return affine(x.div(root), weight);
  },
  groupNorm,
  instanceNorm: channelNorm([]),
  batchNorm: channelNorm([0]),
  frozenBatchNorm([x, weight, bias, mean, spread], [epsilon], { graph }) {
    const filled = (/** @type {number} */ value) =>
      graph.literal(countTo(x.shape[1]).fill(value), x.dtype);
    return x.op("BatchNormalization", [weight ?? filled(1), bias ?? filled(0), mean, spread], {
      epsilon,
    });
  },
});

module.exports = { normRules };
