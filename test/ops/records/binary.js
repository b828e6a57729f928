"use strict";

const { zip } = require("../arrays");
const { tensor } = require("../operands");
const { tiledShape } = require("./sizes");

const { abs, atan2, exp, log, max, min } = Math;

const WRAPS = { wraps: true };
const POSITIVE = { low: 0.6, high: 3 };

function binary(name, fn, { left, right = left, ...rest } = {}) {
  const pair = (draw, shape) => [
    tensor(draw.within(shape), left),
    tensor(draw.within(shape), right),
  ];
  return {
    name,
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
const wrapping = { left: WRAPS, exact: true };

module.exports = [
  binary("add", (x, y) => x + y, wrapping),
  binary("sub", (x, y) => x - y, wrapping),
  binary("mul", (x, y) => x * y, wrapping),
  binary("div", (x, y) => x / y, { left: WRAPS, right: POSITIVE, exact: true }),
  binary("remainder", (x, y) => x % y, { left: WRAPS, right: POSITIVE, exact: true }),
  binary("pow", Math.pow, { left: POSITIVE, right: {} }),
  binary("maximum", max, wrapping),
  binary("minimum", min, wrapping),
  binary("atan2", atan2),
  binary("logaddexp", (x, y) => log(exp(x) + exp(y))),
  binary("copysign", (x, y) => (1 / y < 0 || y < 0 ? -abs(x) : abs(x)), exact),

  binary("eq", (x, y) => x === y, exact),
  binary("ne", (x, y) => x !== y, exact),
  binary("lt", (x, y) => x < y, exact),
  binary("le", (x, y) => x <= y, exact),
  binary("gt", (x, y) => x > y, exact),
  binary("ge", (x, y) => x >= y, exact),
  binary("logicalAnd", (x, y) => x === 1 && y === 1, exact),
  binary("logicalOr", (x, y) => x === 1 || y === 1, exact),
  binary("logicalXor", (x, y) => (x === 1) !== (y === 1), exact),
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
    bad: [["SHAPE", (t) => t(2).lerp(t(3), 0.5), /\[3\] and \[2\]/]],
  },
];
