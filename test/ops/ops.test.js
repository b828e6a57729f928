"use strict";
// Every op at small sizes. TEST_SEED picks other samples, and TEST_EFFORT multiplies their number.

const { Tensor } = require("../../lib");
const { commandsOf } = require("../support/commands");
const { forAll } = require("./draw");
const properties = require("./properties");
const records = require("./records");

/** Methods that compute nothing that a record could describe, by the file that tests them. */
const TESTED_ELSEWHERE = {
  "random.test.js": ["dropout", "multinomial"],
  "backward.test.js": ["backward", "withGrad"],
  "backends.test.js": ["to", "to_", "handleOther"],
  "scripts.test.js": ["val", "replace", "isContiguous", "toString", "toJSON"],
  "bad-input.test.js": ["dispose"],
  "templates.test.js": ["newEmpty", "newZeros", "newOnes", "newRandom", "newTensor"],
  "in-place.test.js": ["copy_", "fill_", "indexPut_"],
  "conversion.test.js": ["item", "toTypedArray"],
};

test("every method has a record, or is an alias of one that has", () => {
  const { prototype } = Tensor;
  const known = [...records.map(({ name }) => name), ...Object.values(TESTED_ELSEWHERE).flat()];
  const covered = new Set([Tensor, ...known.map((name) => prototype[name])]);
  const missing = Object.entries(Object.getOwnPropertyDescriptors(prototype))
    .filter(([, { value }]) => typeof value === "function" && !covered.has(value))
    .map(([name]) => name);
  expect(missing).toEqual([]);
});

describe.each(records)("$name", (record) => {
  // With the log on, each command is also checked against the table of commands.
  const holds = (title, property, runs, sample = record.sample) =>
    test(title, () =>
      forAll(record.name + title, runs, (draw) =>
        commandsOf(() => property(record, draw, sample(draw))),
      ),
    );

  holds("matches its reference", properties.matchesReference, 60);
  if (record.special) holds("handles special values", properties.handlesSpecialValues, 15);
  if (record.leavesGraph) return;
  holds("gives the same when compiled", properties.ignoresCompilation, 6);
  holds("has the first derivative", properties.hasFirstDerivative, 12, record.smooth);
  holds("has the second derivative", properties.hasSecondDerivative, 12, record.smooth);
  holds(
    "has equal fused and composed gradients",
    properties.fusedMatchesComposed,
    10,
    record.smooth,
  );
  holds("has a tangent that agrees with reverse mode", properties.hasTangent, 12, record.smooth);
  holds("composes forward and reverse mode", properties.composesModes, 6, record.smooth);
  holds("sums the gradients of several uses", properties.accumulatesGradients, 8, record.smooth);
  holds(
    "keeps its gradients if operands change",
    properties.ignoresLaterChanges,
    12,
    record.smooth,
  );
  holds(
    "has the same gradients whatever was collected",
    properties.ignoresCollection,
    8,
    record.smooth,
  );
});

test("maskedFill takes its values from a tensor too", () => {
  const fill = new Tensor([7, 8], { requiresGrad: true });
  const filled = new Tensor([1, 2]).maskedFill([0, 1], fill);
  filled.backward();
  expect([filled.val(), fill.grad.val()]).toEqual([
    [1, 8],
    [0, 1],
  ]);
});

// A script can neither see nor control the sign bit of a NaN.
test("copysign treats any NaN as positive, as catniff does", () => {
  const negativeNaN = new Float32Array(Uint32Array.of(0xffc00000).buffer);
  expect(new Tensor([2]).copysign(new Tensor(negativeNaN)).val()).toEqual([2]);
});

test("a large integer tensor, which is reduced in pieces, reduces as its float copy does", () => {
  const x = Tensor.randint([3, 1025, 2049], -99, 99).transpose(0, 1);
  const wide = x.cast("float64");
  for (const [name, dim] of [["sum", [0, 2]], ["mean"], ["max", 0], ["min", 2], ["argmax", 2]])
    expect(x[name](dim).val()).toEqual(
      wide[name](dim)
        .cast(name === "mean" ? "float32" : "int32")
        .val(),
    );
});
