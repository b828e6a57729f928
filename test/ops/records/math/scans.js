"use strict";

const { total } = require("../../../support/dtypes");
const { mapLines } = require("../../arrays");
const { tensor } = require("../../operands");
const { tiledShape } = require("../sizes");

function runningSums(values) {
  let total = 0;
  return values.map((value) => (total += value));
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
];
