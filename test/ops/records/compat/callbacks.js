"use strict";
// Ops that a script defines with functions of its own.

const { map, zip } = require("../../arrays");
const { tensor } = require("../../operands");

const cube = (x) => x * x * x;
const timesSquare = (x, y) => x * y * y;

module.exports = [
  {
    name: "elementWiseSelfDAG",
    sample: (draw) => [tensor(draw.shape()), cube, (x, seed) => seed.mul(x.square()).mul(3)],
    reference: map,
    exact: true,
  },
  {
    name: "elementWiseABDAG",
    sample(draw) {
      const shape = draw.shape();
      return [
        tensor(draw.within(shape)),
        tensor(draw.within(shape)),
        timesSquare,
        (x, y, seed) => seed.mul(y.square()),
        (x, y, seed) => seed.mul(x).mul(y).mul(2),
      ];
    },
    reference: (a, b, fn) => zip([a, b], fn),
    exact: true,
  },
  {
    name: "sequential",
    sample: (draw) => [tensor(draw.shape()), [(x) => x.abs(), { forward: (x) => x.square() }]],
    reference: (x) => map(x, (value) => value * value),
    bad: [["TYPE", (t) => t(2).sequential(3), /not 3/]],
  },
];
