"use strict";
// The plain n-dimensional arrays that references are written on: { shape, data }, in row-major order.

const { max } = Math;

const sum = (values) => values.reduce((total, value) => total + value, 0);
const product = (values) => values.reduce((total, value) => total * value, 1);
const mean = (values) => sum(values) / values.length;
const largest = (values) => values.reduce((best, value) => max(best, value), -Infinity);

function variance(values) {
  const center = mean(values);
  return mean(values.map((value) => (value - center) ** 2));
}

function range(count) {
  const list = [];
  for (let i = 0; i < count; i++) list.push(i);
  return list;
}

/** A dimension or position that may count from the end. */
const wrap = (index, count) => (index < 0 ? index + count : index);

/** An array of `next()`'s results. For large ones it is much faster than `build`. */
function generate(shape, next) {
  const data = new Array(product(shape));
  for (let i = 0; i < data.length; i++) data[i] = next();
  return { shape, data };
}

/** An array whose elements are `valueAt(coordinates)`. The coordinates are reused between calls. */
function build(shape, valueAt) {
  const data = [];
  const coordinates = shape.map(() => 0);
  for (let left = product(shape); left > 0; left--) {
    data.push(valueAt(coordinates));
    for (let dim = shape.length - 1; dim >= 0 && ++coordinates[dim] === shape[dim]; dim--) {
      coordinates[dim] = 0;
    }
  }
  return { shape, data };
}

/** The flat position of some coordinates, which are broadcast onto the shape. */
function positionOf(shape, coordinates) {
  const skipped = coordinates.length - shape.length;
  let position = 0;
  for (let dim = 0; dim < shape.length; dim++) {
    if (shape[dim] !== 1) position = position * shape[dim] + coordinates[skipped + dim];
  }
  return position;
}

const at = ({ shape, data }, coordinates) => data[positionOf(shape, coordinates)];

function broadcastShape(shapes) {
  const rank = max(...shapes.map((shape) => shape.length));
  const sizesAt = (dim) => shapes.map((shape) => shape.at(dim - rank) ?? 1);
  return range(rank).map((dim) => sizesAt(dim).find((size) => size !== 1) ?? 1);
}

/** Applies `fn` to the matching elements of arrays that broadcast together. */
function zip(arrays, fn) {
  const shape = broadcastShape(arrays.map((array) => array.shape));
  return build(shape, (coordinates) => fn(...arrays.map((array) => at(array, coordinates))));
}

const map = ({ shape, data }, fn) => ({ shape, data: data.map((value) => fn(value)) });

/** One dimension, a list of them or, when undefined, all of them. */
function dimsOf({ shape }, dims = range(shape.length)) {
  return [dims].flat().map((dim) => wrap(dim, shape.length));
}

/** Groups the flat positions that differ only along `dims`. */
function linesOf(array, dims) {
  const named = dimsOf(array, dims);
  const shape = array.shape.map((size, dim) => (named.includes(dim) ? 1 : size));
  const lines = range(product(shape)).map(() => []);
  const lineNumbers = build(array.shape, (coordinates) => positionOf(shape, coordinates)).data;
  lineNumbers.forEach((line, position) => lines[line].push(position));
  return { shape, lines, named };
}

/** Turns each line along `dims` into one number. */
function reduce(array, dims, keepDims, fn) {
  const { shape, lines, named } = linesOf(array, dims);
  return {
    shape: keepDims ? shape : shape.filter((_, dim) => !named.includes(dim)),
    data: lines.map((line) => fn(line.map((position) => array.data[position]))),
  };
}

/** Turns each line along `dims` into another of the same length. */
function mapLines(array, dims, fn) {
  const data = array.data.slice();
  for (const line of linesOf(array, dims).lines) {
    const values = fn(line.map((position) => array.data[position]));
    line.forEach((position, i) => (data[position] = values[i]));
  }
  return { shape: array.shape, data };
}

const reshape = ({ data }, shape) => ({ shape, data });

function permute(array, order) {
  const inverse = order.map((_, dim) => order.indexOf(dim));
  const shape = order.map((dim) => array.shape[dim]);
  return build(shape, (to) =>
    at(
      array,
      inverse.map((dim) => to[dim]),
    ),
  );
}

function transpose(array, first = -2, second = -1) {
  const [a, b] = dimsOf(array, [first, second]);
  return permute(array, range(array.shape.length).with(a, b).with(b, a));
}

/** The given positions along one dimension. */
function select(array, dim, positions) {
  const shape = array.shape.with(dim, positions.length);
  return build(shape, (to) => at(array, to.with(dim, positions[to.at(dim)])));
}

/** The product of two batches of matrices. */
function matmul(a, b) {
  const [rows, depth] = a.shape.slice(-2);
  const columns = b.shape.at(-1);
  const [batchA, batchB] = [a.shape.slice(0, -2), b.shape.slice(0, -2)];
  const batch = broadcastShape([batchA, batchB]);
  const starts = build(batch, (where) => [
    positionOf(batchA, where) * rows * depth,
    positionOf(batchB, where) * depth * columns,
  ]);
  const [left, right] = [a, b].map((array) => new Float64Array(array.data));
  const data = [];
  for (const [startA, startB] of starts.data) {
    for (let i = 0; i < rows; i++) {
      const totals = new Float64Array(columns);
      for (let k = 0; k < depth; k++) {
        const factor = left[startA + i * depth + k];
        for (let j = 0; j < columns; j++) totals[j] += factor * right[startB + k * columns + j];
      }
      for (let j = 0; j < columns; j++) data.push(totals[j]);
    }
  }
  return { shape: [...batch, rows, columns], data };
}

// prettier-ignore
module.exports = {
  at, build, dimsOf, generate, largest, map, mapLines, matmul, mean, permute, product, range, reduce,
  reshape, select, sum, transpose, variance, wrap, zip,
};
