"use strict";
// Methods that view, cut, join or reorder a tensor.

const { callOn, finish, operand } = require("../../../engine/call");
const { normalizeDim, oneOf, requireArray, wholeNumber } = require("../../../engine/checks");
const { failure, show, showShape } = require("../../../engine/errors");
const { blankHandle, handleOf, inputOf } = require("../../../engine/handle");
const { hooks } = require("../../../engine/hooks");
const { native } = require("../../../engine/native");

/** @import { Tensor } from "../../../types" */
/** @import { Dims, Operand, Shape } from "../../../types/methods" */

// V8 ends the process, rather than throwing, when its heap is full of tensors.
const MOST_PIECES = 2 ** 22;

/**
 * Runs a native op that takes a list of tensors.
 * @param {"cat" | "stack" | "einsum"} op
 * @param {Tensor} first
 * @param {unknown[]} others
 * @param {number | string} how The dimension, or the equation.
 */
function join(op, first, others, how) {
  const self = inputOf(op, first);
  const parts = [self, ...Array.from(others, (other) => operand(op, self, other))];
  const out = blankHandle(self.flavor);
  const slots = parts.map((part) => part.slot);
  return finish(op, out, native[op](out, slots, how), parts, hooks.tracer && [native[op], how]);
}

/**
 * Consecutive views along one dimension.
 * @param {string} op
 * @param {Tensor} tensor
 * @param {number} dim
 * @param {(total: number) => number[]} lengthsFor Divides up the dimension's size.
 */
function cut(op, tensor, dim, lengthsFor) {
  const { shape } = handleOf(op, tensor).layout(op);
  const along = normalizeDim(op, dim, shape.length);
  const ranges = new Array(along + 1);
  let end = 0;
  return lengthsFor(shape[along]).map((length) => {
    ranges[along] = [end, end + length];
    end += length;
    return callOn(op, native.slice, tensor, ranges);
  });
}

/**
 * @param {string} op
 * @param {number} total
 * @param {number} length Of each piece but the last, which may be shorter.
 */
function equalLengths(op, total, length) {
  if (total > length * MOST_PIECES)
    throw failure("SIZE", op, `${total} in pieces of ${length} makes more than 2^22 views.`);
  const lengths = [];
  for (let left = total; left > 0; left -= length) lengths.push(Math.min(length, left));
  return lengths;
}

/**
 * @param {number} total
 * @param {unknown} sizes One for all the pieces, or one for each.
 */
function splitLengths(total, sizes) {
  if (!Array.isArray(sizes)) {
    const length = wholeNumber("split", "the size", sizes, Math.min(total, 1));
    return total === 0 ? [0] : equalLengths("split", total, length);
  }
  const lengths = Array.from(sizes, (size) => wholeNumber("split", "each size", size, 0));
  if (lengths.reduce((sum, length) => sum + length, 0) === total) return lengths;
  const problem = `sizes ${showShape(lengths)} do not add up to the dimension's size, ${total}.`;
  throw failure("SHAPE", "split", problem);
}

/** @param {unknown[]} args A list that was given whole, or spread. */
function listIn(args) {
  return args.length > 1 && typeof args[0] === "number" ? args : args[0];
}

/** @satisfies {ThisType<Tensor>} */
const shapeMethods = {
  isContiguous() {
    const { shape, strides } = handleOf("isContiguous", this).layout("isContiguous");
    let expected = 1;
    for (let dim = shape.length - 1; dim >= 0; dim--) {
      if (strides[dim] !== expected) return false;
      expected *= shape[dim];
    }
    return true;
  },
  contiguous() {
    return callOn("contiguous", native.contiguous, this);
  },
  /**
   * Needs a contiguous tensor. One size may be -1.
   * @param {number[] | [newShape: Shape]} newShape
   */
  view(...newShape) {
    return callOn("view", native.view, this, listIn(newShape));
  },
  /**
   * One size may be -1.
   * @param {number[] | [newShape: Shape]} newShape
   */
  reshape(...newShape) {
    return callOn("reshape", native.reshape, this, listIn(newShape));
  },
  /**
   * A size of -1 keeps that dimension as it is.
   * @param {number[] | [newShape: Shape]} newShape
   */
  expand(...newShape) {
    return callOn("expand", native.expand, this, listIn(newShape));
  },
  flatten(startDim = 0, endDim = -1) {
    return callOn("flatten", native.flatten, this, startDim, endDim);
  },
  /**
   * @param {number} dim1
   * @param {number} dim2
   */
  transpose(dim1, dim2) {
    return callOn("transpose", native.transpose, this, dim1, dim2);
  },
  t() {
    return callOn("t", native.t, this);
  },
  /** @param {number[] | [dims: readonly number[]]} dims */
  permute(...dims) {
    return callOn("permute", native.permute, this, listIn(dims));
  },
  /** @param {number[] | [dims?: Dims]} dims */
  squeeze(...dims) {
    return callOn("squeeze", native.squeeze, this, listIn(dims));
  },
  /** @param {Dims} dim */
  unsqueeze(dim = []) {
    return callOn("unsqueeze", native.unsqueeze, this, dim);
  },
  /**
   * One `[start, end, step]` for each leading dimension; any part may be left out.
   * @param {readonly (readonly (number | undefined)[])[]} ranges
   */
  slice(ranges) {
    return callOn("slice", native.slice, this, ranges);
  },
  /**
   * A view of `length` entries of one dimension. A negative start counts from the end.
   * @param {number} dim
   * @param {number} start
   * @param {number} length
   */
  narrow(dim, start, length) {
    return callOn("narrow", native.narrow, this, dim, start, length);
  },
  /**
   * A view of one entry of a dimension, without that dimension.
   * @param {number} dim
   * @param {number} index
   */
  select(dim, index) {
    return callOn("select", native.select, this, dim, index);
  },
  /** What `select` gives for each entry of a dimension. */
  unbind(dim = 0) {
    const { shape } = handleOf("unbind", this).layout("unbind");
    const pieces = equalLengths("unbind", shape[normalizeDim("unbind", dim, shape.length)], 1);
    return pieces.map((_, index) => callOn("unbind", native.select, this, dim, index));
  },
  /** @param {number} chunks */
  chunk(chunks, dim = 0) {
    return cut("chunk", this, dim, (total) =>
      equalLengths("chunk", total, Math.ceil(total / wholeNumber("chunk", "chunks", chunks, 1))),
    );
  },
  /**
   * Views of one size, the last perhaps shorter, or of each of the given sizes.
   * @param {Dims} sizeOrSizes
   */
  split(sizeOrSizes, dim = 0) {
    return cut("split", this, dim, (total) => splitLengths(total, sizeOrSizes));
  },
  /**
   * @param {number} dim
   * @param {number} size
   * @param {number} step
   */
  unfold(dim, size, step) {
    return callOn("unfold", native.unfold, this, dim, size, step);
  },
  /**
   * Amounts come in pairs, last dimension first.
   * @param {readonly number[]} pad
   * @param {string} mode "constant", "reflect" or "replicate". Only the first takes a value.
   */
  pad(pad, mode = "constant", value = 0) {
    oneOf("pad", "the mode", mode, ["constant", "reflect", "replicate"]);
    if (mode === "constant") return callOn("pad", native.pad, this, pad, value);
    if (value !== 0)
      throw failure("VALUE", "pad", `mode "${mode}" takes no value, but got ${show(value)}.`);
    return callOn("pad", native.padEdges, this, pad, mode === "reflect");
  },
  /** @param {Operand} other */
  cat(other, dim = 0) {
    return join("cat", this, [other], dim);
  },
  /** @param {Operand[]} others */
  stack(others, dim = 0) {
    requireArray("stack", "others", others);
    return join("stack", this, others, dim);
  },
  /** @param {number[] | [dims: Dims]} dims */
  flip(...dims) {
    return callOn("flip", native.flip, this, listIn(dims));
  },
  /**
   * With no dimensions, the elements move in row-major order.
   * @param {Dims} shifts
   * @param {Dims} [dims]
   */
  roll(shifts, dims) {
    return callOn("roll", native.roll, this, shifts, dims ?? []);
  },
  /**
   * Tiles this tensor. Extra sizes add leading dimensions.
   * @param {number[] | [sizes: Shape]} sizes
   */
  repeat(...sizes) {
    return callOn("repeat", native.repeat, this, listIn(sizes));
  },
  /** A copy of a matrix's diagonal, or the square matrix that has this vector as its diagonal. */
  diag(diagonal = 0) {
    return callOn("diag", native.diag, this, diagonal);
  },
};

module.exports = { join, shapeMethods };
