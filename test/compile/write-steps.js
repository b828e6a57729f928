"use strict";
// Steps of random programs that write over an earlier value, which graphs and later steps still use.

const { noGrad } = require("catniff-native");

const WRITES = [
  (a, b) => a.copy_(b.tanh()),
  (a, b, dim) => a.select(dim, -1).copy_(b.select(dim, 0)),
  (a, b, dim) => a.narrow(dim, 1, a.shape[dim] - 1).copy_(a.narrow(dim, 0, a.shape[dim] - 1)),
  (a, b, dim) => a.transpose(0, dim).indexPut_([[1, 1]], b.mean(), true),
];

function writeStep(draw) {
  const [write, dim] = [draw.oneOf(WRITES), draw.int(0, 2)];
  return (a, b, { weight, filters }) => {
    const before = a.sin();
    noGrad(() => {
      write(a, b, dim);
      (weight ?? filters).select(0, dim).fill_(0.01);
    });
    return before.add(a);
  };
}

module.exports = { writeStep };
