"use strict";

const { total } = require("../../../support/dtypes");
const { mapLines } = require("../../arrays");
const { tensor } = require("../../operands");
const { tiledShape } = require("../sizes");

function runningSums(values) {
  let total = 0;
  return values.map((value) => (total += value));
}

function runningProducts(values) {
  let product = 1;
  return values.map((value) => (product *= value));
}

function scanCall(draw, shape) {
  return [tensor(shape, { wraps: true }), draw.dim(Math.max(shape.length, 1))];
}

module.exports = [
  {
    name: "cumsum",
    sample: (draw) => scanCall(draw, draw.shape()),
    large: (draw) => scanCall(draw, tiledShape(draw)),
    reference: (x, dim) => ({
      ...(x.shape.length === 0 ? x : mapLines(x, dim, runningSums)),
      resultDtype: total(x.dtype),
    }),
    special: true,
    bad: [
      ["DIM", (t) => t(2, 3).cumsum(2), /dimension 2 .* \[2, 3\]/],
      ["TYPE", (t) => t(2, 3).cumsum(), /dim must be a number/],
    ],
  },
  {
    name: "cumprod",
    sample(draw) {
      const shape = draw.shape();
      return [tensor(shape, { low: -2, high: 2 }), draw.dim(Math.max(shape.length, 1))];
    },
    large(draw) {
      const shape = tiledShape(draw);
      return [tensor(shape, { low: 0.999, high: 1.001 }), draw.dim(shape.length)];
    },
    reference: (x, dim) => ({
      ...(x.shape.length === 0 ? x : mapLines(x, dim, runningProducts)),
      resultDtype: total(x.dtype),
    }),
    special: true,
    bad: [
      ["DIM", (t) => t(2, 3).cumprod(2), /dimension 2 .* \[2, 3\]/],
      ["TYPE", (t) => t(2, 3).cumprod(), /dim must be a number/],
    ],
  },
];
