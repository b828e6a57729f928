"use strict";

const { native } = require("../../../engine/native");
const { callOn } = require("../../../engine/call");

/** @import { Tensor } from "../../../types" */
/** @import { ReductionMethods } from "../../../types/methods" */

const REDUCTIONS = /** @type {const} */ ([
  "sum",
  "prod",
  "mean",
  "max",
  "min",
  "all",
  "any",
  "var",
  "std",
  "argmax",
  "argmin",
]);
const SOFTMAXES = /** @type {const} */ (["softmax", "softmin", "logSoftmax", "logsumexp"]);

/** @type {Pick<ReductionMethods, "norm"> & ThisType<Tensor>} */
const reductionMethods = {
  norm(p, dims, keepDims = false) {
    return callOn("norm", native.norm, this, dims, keepDims, p === "fro" ? 2 : (p ?? 2));
  },
};

for (const name of REDUCTIONS) {
  const nativeOp = native[name];
  Object.assign(reductionMethods, {
    /**
     * @this {Tensor}
     * @param {unknown} dims
     */
    [name](dims, keepDims = false) {
      return callOn(name, nativeOp, this, dims, keepDims);
    },
  });
}

for (const name of SOFTMAXES) {
  const nativeOp = native[name];
  Object.assign(reductionMethods, {
    /** @this {Tensor} */
    [name](dim = -1) {
      return callOn(name, nativeOp, this, dim);
    },
  });
}

module.exports = { reductionMethods };
