"use strict";
// Methods that pick or place elements by their positions, or find those positions.

const { native } = require("../../../engine/native");
const { callOn, callWith, loadBeside, operand } = require("../../../engine/call");
const { findHandle, inputOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");

/** @import { Tensor } from "../../../types" */
/** @import { NativeOp } from "../../../types/native" */
/** @import { Handle } from "../../../engine/handle" */

/**
 * Indices may be on any device, and plain ones keep their full precision.
 * @param {string} op
 * @param {Handle} self
 * @param {unknown} indices
 */
function indexOperand(op, self, indices) {
  return findHandle(indices) ? inputOf(op, indices) : loadData(op, self.flavor, indices, "float64");
}

/**
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Tensor} tensor
 * @param {unknown} indices
 * @param {number} [dim]
 */
function take(op, nativeOp, tensor, indices, dim) {
  const self = inputOf(op, tensor);
  return callWith(op, nativeOp, [self, indexOperand(op, self, indices)], dim);
}

/**
 * @param {"scatter" | "scatterAdd"} op
 * @param {Tensor} tensor
 * @param {number} dim
 * @param {unknown} index
 * @param {unknown} src
 */
function put(op, tensor, dim, index, src) {
  const self = inputOf(op, tensor);
  // Values that are only stored gain nothing from being loaded wider.
  const isStored = !findHandle(src) && tensor.dtype === "float16";
  const values = isStored ? loadBeside(op, self, src, tensor.dtype) : operand(op, self, src);
  return callWith(op, native[op], [self, indexOperand(op, self, index), values], dim);
}

/** @type {import("../../../types/indexing").IndexingMethods & ThisType<Tensor>} */
const indexingMethods = {
  index(indices) {
    return take("index", native.index, this, indices);
  },
  indexWithArray(indices) {
    return take("indexWithArray", native.index, this, indices);
  },
  indexSelect(dim, index) {
    return take("indexSelect", native.indexSelect, this, index, dim);
  },
  gather(dim, index) {
    return take("gather", native.gather, this, index, dim);
  },
  scatter(dim, index, src) {
    return put("scatter", this, dim, index, src);
  },
  scatterAdd(dim, index, src) {
    return put("scatterAdd", this, dim, index, src);
  },
  oneHot(numClasses = -1) {
    return callOn("oneHot", native.oneHot, this, numClasses);
  },
  sort(dim = -1, descending = false) {
    return callOn("sort", native.sort, this, dim, descending);
  },
  argsort(dim = -1, descending = false) {
    return callOn("argsort", native.argsort, this, dim, descending);
  },
  topk(k, dim = -1, largest = true) {
    return callOn("topk", native.topk, this, k, dim, largest);
  },
  topkWithIndices(k, dim = -1, largest = true) {
    const op = "topkWithIndices";
    const indices = callOn(op, native.topkIndices, this, k, dim, largest);
    const values = take(op, native.gather, this, indices, dim);
    const names = { values: { value: values }, indices: { value: indices } };
    return /** @type {any} */ (Object.defineProperties([values, indices], names));
  },
};

module.exports = { indexingMethods };
