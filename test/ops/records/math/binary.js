"use strict";

const { real } = require("../../../support/dtypes");
const { zip } = require("../../arrays");
const { tensor } = require("../../operands");
const { tiledShape } = require("../sizes");

const { abs, atan2, exp, floor, log, max, min, trunc } = Math;

const WRAPS = { wraps: true };
const POSITIVE = { low: 0.6, high: 3 };

function binary(name, fn, { left, right = left, ...rest } = {}) {
  const pair = (draw, shape) => [
    tensor(draw.within(shape), left),
    tensor(draw.within(shape), right),
  ];
  return {
    name,
    domain: right,
    sample: (draw) => pair(draw, draw.shape()),
    large: (draw) => pair(draw, tiledShape(draw)),
    reference: (a, b) => zip([a, b], (x, y) => Number(fn(x, y))),
    special: true,
    elementwise: true,
    bad: [
      ["SHAPE", (t) => t(2, 3)[name](t(4)), /\[2, 3\] and \[4\]/],
      ["SHAPE", (t) => t(2, 2)[name]([[1, 2], [3]]), /ragged/],
      ["TYPE", (t) => t(2)[name]("3"), /"3"/],
    ],
    ...rest,
  };
}

const exact = { exact: true };
const testing = { exact: true, leavesGraph: true };
const wrapping = { left: WRAPS, exact: true };
const quotient = (name) => ({
  left: WRAPS,
  right: POSITIVE,
  special: false,
  bad: [
    ["VALUE", (t) => t(2).cast("int32")[name](0), /integers by 0/],
    ["VALUE", (t) => t(2).cast("int32")[name]([1, 0]), /integers by 0/],
  ],
});

module.exports = [
  binary("add", (x, y) => x + y, wrapping),
  binary("sub", (x, y) => x - y, wrapping),
  binary("mul", (x, y) => x * y, wrapping),
  binary("div", (x, y) => x / y, { left: WRAPS, right: POSITIVE, exact: true, dtypeFor: real }),
  binary("floorDiv", (x, y) => floor(x / y), quotient("floorDiv")),
  binary("truncDiv", (x, y) => trunc(x / y), quotient("truncDiv")),
  binary("remainder", (x, y) => x % y, { left: WRAPS, right: POSITIVE, exact: true }),
  // A plain exponent below 0 gives float32, which test/tensor/numbers.test.js checks.
  binary("pow", Math.pow, {
    left: POSITIVE,
    right: {},
    call: (x, y) => x.pow(typeof y === "number" && y < 0 ? x.handleOther(y) : y),
  }),
  binary("maximum", max, wrapping),
  binary("minimum", min, wrapping),
  binary("atan2", atan2, { dtypeFor: real }),
  binary("logaddexp", (x, y) => log(exp(x) + exp(y)), { dtypeFor: real }),
  binary("copysign", (x, y) => (1 / y < 0 || y < 0 ? -abs(x) : abs(x)), exact),

  binary("eq", (x, y) => x === y, testing),
  binary("ne", (x, y) => x !== y, testing),
  binary("lt", (x, y) => x < y, testing),
  binary("le", (x, y) => x <= y, testing),
  binary("gt", (x, y) => x > y, testing),
  binary("ge", (x, y) => x >= y, testing),
  binary("logicalAnd", (x, y) => x === 1 && y === 1, testing),
  binary("logicalOr", (x, y) => x === 1 || y === 1, testing),
  binary("logicalXor", (x, y) => (x === 1) !== (y === 1), testing),
  binary("bitwiseAnd", (x, y) => x & y, wrapping),
  binary("bitwiseOr", (x, y) => x | y, wrapping),
  binary("bitwiseXor", (x, y) => x ^ y, wrapping),
  binary("bitwiseLeftShift", (x, y) => x << y, wrapping),
  binary("bitwiseRightShift", (x, y) => x >> y, wrapping),

  {
    name: "lerp",
    sample(draw) {
      const shape = draw.shape();
      return [{}, {}, { low: 0, high: 1 }].map((domain) => tensor(draw.within(shape), domain));
    },
    reference: (...operands) => zip(operands, (from, to, weight) => from + weight * (to - from)),
    oneDtype: true,
    bad: [["SHAPE", (t) => t(2).lerp(t(3), 0.5), /\[2\] and \[3\]/]],
  },
];
