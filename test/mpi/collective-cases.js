"use strict";
// Collectives beside what one process computes from every rank's input. It runs inside a rank.

const { Tensor } = require("catniff-native");
const { allGather, allReduce, broadcast, init } = require("catniff-native/distributed");
const { DTYPES } = require("../support/dtypes");

/** Whole numbers, so that the order of additions cannot matter. Their sums outgrow 8 bits. */
function filled(shape, rank, options) {
  const length = shape.reduce((a, b) => a * b, 1);
  const values = Array.from({ length }, (_, i) => ((i * 37 + rank * 101) % 251) - 100);
  return new Tensor(values, { shape, ...options });
}

const LAYOUTS = {
  scalar: (rank, options) => filled([], rank, options),
  even: (rank, options) => filled([2, 3], rank, options),
  odd: (rank, options) => filled([7], rank, options),
  empty: (rank, options) => filled([2, 0], rank, options),
  transposed: (rank, options) => filled([5, 3], rank, options).transpose(0, 1),
  offset: (rank, options) => filled([9], rank, options).slice([[3, 9]]),
  expanded: (rank, options) => filled([1, 2], rank, options).expand([3, 2]),
  special: (rank, options) =>
    new Tensor([rank === 1 ? NaN : 1, rank ? 2 : Infinity, -Infinity], options),
};

function summary(tensor) {
  const { dtype, shape, device } = tensor;
  return `${dtype} [${shape}] ${device}: ${[tensor.val()].flat(Infinity)}`;
}

/** @returns {{ actual: object, expected: object }} A line of text for each case. */
function runCases(device) {
  const { rank, worldSize } = init();
  const [actual, expected] = [{}, {}];
  for (const dtype of DTYPES) {
    for (const [layout, make] of Object.entries(LAYOUTS)) {
      const note = (name, result, reference) => {
        actual[`${name} ${dtype} ${layout}`] = summary(result);
        expected[`${name} ${dtype} ${layout}`] = summary(reference);
      };
      const inputs = Array.from({ length: worldSize }, (_, i) => make(i, { dtype, device }));
      const stacked = inputs.map((input) => input.unsqueeze(0)).reduce((a, b) => a.cat(b, 0));
      const mine = make(rank, { dtype, device });
      for (const op of ["sum", "mean", "max", "min"]) note(op, allReduce(mine, op), stacked[op](0));
      note("broadcast", broadcast(mine, worldSize - 1), inputs.at(-1));
      note("allGather", allGather(mine), stacked);
      note("input", mine, inputs[rank]);
    }
  }
  return { actual, expected };
}

module.exports = { runCases };
