"use strict";
// Methods that work along dimensions: reductions, softmaxes and scans.

const { isTakenOver, runOnBackend } = require("../../../compat/dispatch");
const { callOn } = require("../../../engine/call");
const { native } = require("../../../engine/native");

/** @import { Tensor } from "../../../types" */
/** @import { Dims } from "../../../types/methods" */
/** @import { OpName } from "../../../types/native" */

/** @param {OpName} name */
function reduction(name) {
  const nativeOp = native[name];
  return {
    /**
     * @this {Tensor}
     * @param {Dims} [dims]
     */
    [name](dims, keepDims = false) {
      if (isTakenOver(name, this)) return runOnBackend(name, this, [dims, keepDims ?? false]);
      return callOn(name, nativeOp, this, dims, keepDims);
    },
  }[name];
}

/** @type {(name: OpName) => (dim?: number, keepDim?: boolean) => Tensor} */
const search = reduction;

/** @param {OpName} name */
function softmax(name) {
  const nativeOp = native[name];
  return {
    /**
     * @this {Tensor}
     * @param {Dims} dim
     */
    [name](dim = -1) {
      if (isTakenOver(name, this)) return runOnBackend(name, this, arguments);
      return callOn(name, nativeOp, this, dim);
    },
  }[name];
}

/** @satisfies {ThisType<Tensor>} */
const reductionMethods = {
  sum: reduction("sum"),
  prod: reduction("prod"),
  mean: reduction("mean"),
  /** The mean of the elements that are not NaN. */
  nanmean: reduction("nanmean"),
  max: reduction("max"),
  min: reduction("min"),
  all: reduction("all"),
  any: reduction("any"),
  var: reduction("var"),
  std: reduction("std"),
  /**
   * The vector p-norm, by default with p = 2, which "fro" also means.
   * @param {number | "fro"} [p]
   * @param {Dims} [dims]
   */
  norm(p, dims, keepDims = false) {
    return callOn("norm", native.norm, this, dims, keepDims, p === "fro" ? 2 : (p ?? 2));
  },
  /** With no dimension, a position among all the elements. */
  argmax: search("argmax"),
  argmin: search("argmin"),
  softmax: softmax("softmax"),
  softmin: softmax("softmin"),
  logSoftmax: softmax("logSoftmax"),
  /** Keeps its dimension. */
  logsumexp: softmax("logsumexp"),
  /**
   * Sums in float64, and gives the dtype that `sum` would.
   * @param {number} dim
   */
  cumsum(dim) {
    return callOn("cumsum", native.cumsum, this, dim);
  },
  /**
   * Multiplies in float64, and gives the dtype that `prod` would.
   * @param {number} dim
   */
  cumprod(dim) {
    return callOn("cumprod", native.cumprod, this, dim);
  },
};

module.exports = { reductionMethods };
