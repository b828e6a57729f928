"use strict";

const { real } = require("../../../support/dtypes");
const { at, build, zip } = require("../../arrays");
const { MASK, tensor } = require("../../operands");
const { tiledShape } = require("../sizes");

function masking(name, argumentsFor, reference, bad) {
  return {
    name,
    sample: (draw) => argumentsFor(draw, draw.shape()),
    large: (draw) => argumentsFor(draw, tiledShape(draw)),
    reference,
    exact: true,
    special: true,
    bad,
  };
}

function triangle(name, keeps) {
  return {
    name,
    sample: (draw) => [tensor(draw.shape({ minRank: 2 })), draw.maybe(draw.int(-6, 6))],
    reference: (x, diagonal = 0) =>
      build(x.shape, (where) => (keeps(where.at(-1) - where.at(-2), diagonal) ? at(x, where) : 0)),
    exact: true,
    special: true,
    bad: [["SHAPE", (t) => t(3)[name](), /\[3\]/]],
  };
}

module.exports = [
  masking(
    "where",
    (draw, shape) => [MASK, {}, {}].map((domain) => tensor(draw.within(shape), domain)),
    (...operands) => zip(operands, (condition, x, y) => (condition ? x : y)),
    [["SHAPE", (t) => t(2).where(t(3), 0), /\[2\] and \[3\]/]],
  ),
  {
    ...masking(
      "maskedFill",
      (draw, shape) => [tensor(shape), tensor(draw.within(shape), MASK), draw.oneOf([0, 2.5, -7])],
      (x, mask, fill) => zip([x, mask], (value, hidden) => (hidden ? fill : value)),
      [["SHAPE", (t) => t(2).maskedFill(t(3), 0), /\[3\] and \[2\]/]],
    ),
    dtypeFor: (dtype, _, fill) => (Number.isInteger(fill) ? dtype : real(dtype)),
  },
  triangle("triu", (offset, diagonal) => offset >= diagonal),
  triangle("tril", (offset, diagonal) => offset <= diagonal),
];
