"use strict";
// What the self-test expects, from plain loops in float64. Matrices are flat, row by row.

/** @typedef {Float64Array} Values */

/**
 * @param {number} length
 * @param {(index: number) => number} valueAt
 */
function tabulate(length, valueAt) {
  const values = new Float64Array(length);
  for (let i = 0; i < length; i++) values[i] = valueAt(i);
  return values;
}

/**
 * @param {Values} matrix
 * @param {number} columns
 */
function transpose(matrix, columns) {
  const rows = matrix.length / columns;
  return tabulate(matrix.length, (i) => matrix[(i % rows) * columns + Math.floor(i / rows)]);
}

/**
 * @param {Values} left
 * @param {Values} right
 * @param {number} inner
 */
function multiply(left, right, inner) {
  const columns = right.length / inner;
  return tabulate((left.length / inner) * columns, (i) => {
    const [row, column] = [Math.floor(i / columns), i % columns];
    let sum = 0;
    for (let k = 0; k < inner; k++) sum += left[row * inner + k] * right[k * columns + column];
    return sum;
  });
}

/**
 * @param {Values} matrix
 * @param {number} columns
 */
function softmax(matrix, columns) {
  const shares = matrix.map(Math.exp);
  const totals = multiply(shares, new Float64Array(columns).fill(1), columns);
  return shares.map((share, i) => share / totals[Math.floor(i / columns)]);
}

/**
 * Causal attention, of one head.
 * @param {Values} query
 * @param {Values} key
 * @param {Values} value
 * @param {number} width
 */
function attend(query, key, value, width) {
  const length = query.length / width;
  const scores = multiply(query, transpose(key, width), width).map((score, i) =>
    i % length > i / length ? -Infinity : score / Math.sqrt(width),
  );
  return multiply(softmax(scores, length), value, length);
}

/**
 * Of one square image, with 3x3 filters and a padding of 1.
 * @param {Values} image
 * @param {Values} filters
 * @param {{ side: number, stride: number }} geometry
 */
function convolve(image, filters, { side, stride }) {
  const taps = (image.length / side ** 2) * 9;
  const out = Math.ceil(side / stride);
  const patches = tabulate(taps * out ** 2, (i) => {
    const tap = Math.floor(i / out ** 2);
    const row = (Math.floor(i / out) % out) * stride + (Math.floor(tap / 3) % 3) - 1;
    const column = (i % out) * stride + (tap % 3) - 1;
    const isInside = row >= 0 && row < side && column >= 0 && column < side;
    return isInside ? image[(Math.floor(tap / 9) * side + row) * side + column] : 0;
  });
  return multiply(filters, patches, taps);
}

/**
 * One weight after some steps of Adam on its square, with the default betas and epsilon.
 * @param {number} weight
 * @param {{ lr: number, steps: number }} options
 */
function descend(weight, { lr, steps }) {
  let [mean, meanSquare] = [0, 0];
  for (let step = 1; step <= steps; step++) {
    const gradient = 2 * weight;
    mean = 0.9 * mean + 0.1 * gradient;
    meanSquare = 0.999 * meanSquare + 0.001 * gradient ** 2;
    const scale = Math.sqrt(meanSquare / (1 - 0.999 ** step)) + 1e-8;
    weight -= (lr * mean) / (1 - 0.9 ** step) / scale;
  }
  return weight;
}

module.exports = { attend, convolve, descend, multiply, softmax, tabulate, transpose };
