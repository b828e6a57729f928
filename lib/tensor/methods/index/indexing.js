"use strict";
// Methods that pick or place elements by their positions, or find those positions.

const { callOn, callWith, loadBeside, operand } = require("../../../engine/call");
const { flag } = require("../../../engine/checks");
const { isNarrowFloat } = require("../../../engine/dtype");
const { findHandle, inputOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");
const { native } = require("../../../engine/native");
const { namedList } = require("../../../engine/results");

/** @import { Tensor, ValuesAndIndices } from "../../../types" */
/** @import { Operand } from "../../../types/methods" */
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
  const isStored = !findHandle(src) && isNarrowFloat(tensor.dtype);
  const values = isStored ? loadBeside(op, self, src, tensor.dtype) : operand(op, self, src);
  return callWith(op, native[op], [self, indexOperand(op, self, index), values], dim);
}

/**
 * @this {Tensor}
 * @param {number} [dim]
 */
function median(dim, keepDim = false) {
  const op = "median";
  const keeps = flag(op, "keepDim", keepDim);
  if (dim == null) return callOn(op, native.median, this);
  const positions = callOn(op, native.medianIndices, this, dim);
  const [values, indices] = [take(op, native.gather, this, positions, dim), positions].map((it) =>
    keeps ? it : callOn(op, native.squeeze, it, dim),
  );
  return namedList({ values, indices });
}

/**
 * Indices are whole numbers, of any dtype. Only `index` and `indexWithArray` take negative ones.
 * @satisfies {ThisType<Tensor>}
 */
const indexingMethods = {
  /**
   * Takes entries of the first dimension.
   * @param {Operand} indices
   */
  index(indices) {
    return take("index", native.index, this, indices);
  },
  /** @param {readonly number[]} indices */
  indexWithArray(indices) {
    return take("indexWithArray", native.index, this, indices);
  },
  /**
   * Takes the entries of one dimension that a vector names.
   * @param {number} dim
   * @param {Operand} index
   */
  indexSelect(dim, index) {
    return take("indexSelect", native.indexSelect, this, index, dim);
  },
  /**
   * With `dim` 1, `result[i][j]` is `this[i][index[i][j]]`.
   * @param {number} dim
   * @param {Operand} index
   */
  gather(dim, index) {
    return take("gather", native.gather, this, index, dim);
  },
  /**
   * A copy in which, with `dim` 1, `[i][index[i][j]]` is `src[i][j]`. The last write wins.
   * @param {number} dim
   * @param {Operand} index
   * @param {Operand} src
   */
  scatter(dim, index, src) {
    return put("scatter", this, dim, index, src);
  },
  /**
   * As `scatter`, but adds.
   * @param {number} dim
   * @param {Operand} index
   * @param {Operand} src
   */
  scatterAdd(dim, index, src) {
    return put("scatterAdd", this, dim, index, src);
  },
  /** int32, with a new last dimension. By default that is one longer than the largest index. */
  oneHot(numClasses = -1) {
    return callOn("oneHot", native.oneHot, this, numClasses);
  },
  sort(dim = -1, descending = false) {
    return callOn("sort", native.sort, this, dim, descending);
  },
  /** int32. Equal elements keep their order. */
  argsort(dim = -1, descending = false) {
    return callOn("argsort", native.argsort, this, dim, descending);
  },
  /** @param {number} k */
  topk(k, dim = -1, largest = true) {
    return callOn("topk", native.topk, this, k, dim, largest);
  },
  /**
   * @param {number} k
   * @returns {ValuesAndIndices}
   */
  topkWithIndices(k, dim = -1, largest = true) {
    const op = "topkWithIndices";
    const indices = callOn(op, native.topkIndices, this, k, dim, largest);
    return namedList({ values: take(op, native.gather, this, indices, dim), indices });
  },
  /**
   * Of two in the middle it is the lower, and a NaN wins. With a dimension, it gives indices too.
   * @type {{ (): Tensor, (dim: number, keepDim?: boolean): ValuesAndIndices }}
   */
  median: /** @type {any} */ (median),
  /** int32 [count, dimensions]: the position of each element that is not 0, in row-major order. */
  nonzero() {
    return callOn("nonzero", native.nonzero, this);
  },
  /**
   * A vector of the elements where the mask is not 0. The two broadcast together.
   * @param {Operand} mask
   */
  maskedSelect(mask) {
    const self = inputOf("maskedSelect", this);
    const marks = findHandle(mask)
      ? operand("maskedSelect", self, mask)
      : loadBeside("maskedSelect", self, mask, "float64");
    return callWith("maskedSelect", native.maskedSelect, [self, marks]);
  },
  /**
   * Repeats each entry of a dimension before the next. With no dimension, it flattens first.
   * @param {Operand} repeats One count for all the entries, or one for each.
   * @param {number} [dim]
   */
  repeatInterleave(repeats, dim) {
    const op = "repeatInterleave";
    const self = inputOf(op, this);
    const counts = typeof repeats === "number" ? null : indexOperand(op, self, repeats);
    return callWith(op, native.repeatInterleave, [self, counts], dim, repeats);
  },
};

module.exports = { indexOperand, indexingMethods };
