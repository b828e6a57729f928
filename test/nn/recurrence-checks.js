"use strict";
// The recurrence kernels at sizes around their boundaries, as named checks for a child process.

const assert = require("node:assert");
const { manualSeed, setNumThreads } = require("../../lib");
const { assertClose, valuesOf } = require("../support/values");
const { lossOf, recurrentCase } = require("./recurrence-definition");

/** Steps (0 for a cell), batch, features and size. */
const SIZES = {
  "one unit": [3, 2, 1, 1],
  "one step": [1, 7, 5, 19],
  "one sample": [4, 1, 3, 37],
  "bands of samples": [20, 27, 3, 35],
  "ranges of units": [3, 11, 2, 129],
  "both at once": [2, 53, 2, 70],
  "a cell with one sample": [0, 1, 400, 163],
  "a cell with few samples": [0, 9, 50, 97],
  "a cell with many samples": [0, 201, 9, 33],
  "a cell with a deep input": [0, 5, 300, 17],
  "a cell with samples in several blocks": [0, 300, 3, 5],
};

function outcome(run, points, dtype) {
  const leaves = points.map((it) => it.cast(dtype).detach().withGrad(true));
  const outputs = run(...leaves);
  lossOf(outputs).backward();
  return [...outputs, ...leaves.map((it) => it.grad)];
}

function check(kind, sizes, dtype) {
  manualSeed(1);
  const { points, actual, definition } = recurrentCase(kind, sizes, dtype);
  const [alone, ...shared] = [1, 2, 5].map((threads) => {
    setNumThreads(threads);
    return outcome(actual, points, dtype);
  });
  setNumThreads(1);
  outcome(definition, points, "float64").forEach((want, i) => {
    assertClose(`result ${i}`, valuesOf(alone[i]), valuesOf(want), dtype);
    for (const other of shared) assert.deepStrictEqual(other[i].value, alone[i].value);
  });
}

const checks = ["LSTM", "GRU"].flatMap((kind) =>
  Object.entries(SIZES).flatMap(([name, sizes]) =>
    ["float32", "float64"].map((dtype) => ({
      name: `${kind}, ${name}, ${dtype}`,
      run: () => check(kind, sizes, dtype),
    })),
  ),
);

module.exports = { checks };
