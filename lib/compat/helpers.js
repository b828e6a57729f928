"use strict";
// catniff's static helpers for shapes and indices, which scripts use to write ops of their own.

const { normalizeDim, requireArray, wholeNumber } = require("../engine/checks");
const { dtypeNumber, dtypeOfArray, promote } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { flattenInto, isList, shapeOf, sizeOf } = require("../engine/input");

/** @import { dtype, TensorValue } from "../types" */
/** @import { Shape } from "../types/methods" */

/**
 * @param {string} op
 * @param {unknown[]} lists
 */
function requireNumberLists(op, ...lists) {
  for (const list of lists) {
    if (dtypeOfArray(list)) continue;
    requireArray(op, "each shape, strides or coordinates argument", list);
    for (const entry of /** @type {unknown[]} */ (list)) {
      if (typeof entry !== "number")
        throw failure("TYPE", op, `expected a list of numbers, but it holds ${show(entry)}.`);
    }
  }
}

/**
 * @param {number[]} strides
 * @param {number[]} shape
 * @param {number} rank
 */
function padLeft(strides, shape, rank) {
  const added = Math.max(0, rank - shape.length);
  const span = shape.length > 0 ? shape[0] * strides[0] : 1;
  return {
    strides: [...new Array(added).fill(span), ...strides],
    shape: [...new Array(added).fill(1), ...shape],
  };
}

const helpers = {
  /**
   * @param {TensorValue} value
   * @returns {ArrayLike<number>}
   */
  flattenValue(value) {
    if (isList(value) && typeof value[0] === "number")
      return /** @type {ArrayLike<number>} */ (value);
    /** @type {number[]} */
    const flat = [];
    flattenInto("flattenValue", value, shapeOf("flattenValue", value), flat);
    return flat;
  },
  /** @param {TensorValue} value */
  flatten(value) {
    return typeof value === "number" ? value : helpers.flattenValue(value);
  },
  /** @param {TensorValue} value */
  getShape(value) {
    return shapeOf("getShape", value);
  },
  /** @param {Shape} shape */
  getStrides(shape) {
    requireNumberLists("getStrides", shape);
    return shape.map((_, dim) => sizeOf(shape.slice(dim + 1)));
  },
  /** @param {Shape} shape */
  shapeToSize(shape) {
    requireNumberLists("shapeToSize", shape);
    return sizeOf(shape);
  },
  /**
   * @param {number[]} stridesA
   * @param {number[]} stridesB
   * @param {number[]} shapeA
   * @param {number[]} shapeB
   * @returns {[number[], number[], number[], number[]]}
   */
  padShape(stridesA, stridesB, shapeA, shapeB) {
    requireNumberLists("padShape", stridesA, stridesB, shapeA, shapeB);
    const a = padLeft(stridesA, shapeA, shapeB.length);
    const b = padLeft(stridesB, shapeB, shapeA.length);
    return [a.strides, b.strides, a.shape, b.shape];
  },
  /**
   * @param {Shape} shapeA
   * @param {Shape} shapeB
   */
  broadcastShapes(shapeA, shapeB) {
    requireNumberLists("broadcastShapes", shapeA, shapeB);
    const rank = Math.max(shapeA.length, shapeB.length);
    return Array.from({ length: rank }, (_, dim) => {
      const a = shapeA.at(dim - rank) ?? 1;
      const b = shapeB.at(dim - rank) ?? 1;
      if (a === b || a === 1 || b === 1) return a === 1 ? b : a;
      throw failure(
        "SHAPE",
        "broadcastShapes",
        `cannot broadcast shapes ${showShape(shapeA)} and ${showShape(shapeB)}.`,
      );
    });
  },
  /**
   * @param {number} index
   * @param {Shape} strides
   */
  indexToCoords(index, strides) {
    requireNumberLists("indexToCoords", [index], strides);
    let rest = index;
    return strides.map((stride) => {
      const coordinate = Math.floor(rest / stride);
      rest %= stride;
      return coordinate;
    });
  },
  /**
   * @param {Shape} coords
   * @param {Shape} strides
   */
  coordsToIndex(coords, strides) {
    requireNumberLists("coordsToIndex", coords, strides);
    return coords.reduce((index, coordinate, dim) => index + coordinate * strides[dim], 0);
  },
  /**
   * @param {Shape} coords
   * @param {Shape} shape
   * @param {Shape} strides
   */
  coordsToUnbroadcastedIndex(coords, shape, strides) {
    requireNumberLists("coordsToUnbroadcastedIndex", coords, shape, strides);
    return helpers.coordsToIndex(
      coords.map((coordinate, dim) => (shape[dim] === 1 ? 0 : coordinate)),
      strides,
    );
  },
  /**
   * @param {readonly number[]} dims
   * @param {number} numDims
   */
  normalizeDims(dims, numDims) {
    requireArray("normalizeDims", "dims", dims);
    wholeNumber("normalizeDims", "numDims", numDims, 0);
    return dims.map((dim) => normalizeDim("normalizeDims", dim, numDims));
  },
  /**
   * @param {dtype} type1
   * @param {dtype} type2
   */
  getResultDtype(type1, type2) {
    for (const type of [type1, type2]) dtypeNumber("getResultDtype", type);
    return promote([type1, type2]);
  },
};

module.exports = { helpers };
