"use strict";

const { DTYPES } = require("../../../support/dtypes");
const { map } = require("../../arrays");
const { tensor } = require("../../operands");

function predicate(name) {
  return {
    name,
    sample: (draw) => [tensor(draw.shape(), { wraps: true })],
    reference: (x) => map(x, (value) => Number(Number[name](value))),
    exact: true,
    special: true,
  };
}

module.exports = [
  predicate("isNaN"),
  predicate("isFinite"),
  {
    name: "toDtype",
    sample: (draw) => [tensor(draw.shape(), { wraps: true }), draw.oneOf(DTYPES)],
    smooth: (draw) => [tensor(draw.shape()), "float64"],
    reference: (x, dtype) => ({ ...x, resultDtype: dtype }),
    exact: true,
    special: true,
    bad: [["TYPE", (t) => t(2).toDtype("int64"), /"int64"/]],
  },
];
