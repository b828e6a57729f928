"use strict";

const { at, build, range, reshape, select, wrap } = require("../../arrays");
const { tensor } = require("../../operands");

const { abs, max, min } = Math;

function entryOf(x, dim, index) {
  const rest = x.shape.toSpliced(wrap(dim, x.shape.length), 1);
  return reshape(select(x, dim, [wrap(index, x.shape.at(dim))]), rest);
}

function diag(x, offset = 0) {
  const [down, right] = [max(-offset, 0), max(offset, 0)];
  if (x.shape.length === 2) {
    const length = max(min(x.shape[0] - down, x.shape[1] - right), 0);
    return build([length], ([i]) => at(x, [i + down, i + right]));
  }
  const side = x.shape[0] + abs(offset);
  return build([side, side], ([row, column]) => (column - row === offset ? x.data[row - down] : 0));
}

/** `argumentsFor` draws what follows the dimension, given its size. */
const along = (least, argumentsFor) => (draw) => {
  const shape = draw.shape({ minRank: 1, maxRank: 4, least });
  const dim = draw.dim(shape.length);
  return [tensor(shape), dim, ...argumentsFor(draw, shape.at(dim))];
};

module.exports = [
  {
    name: "narrow",
    sample: along(0, (draw, size) => {
      const start = draw.int(-size, size);
      return [start, draw.int(0, size - wrap(start, size))];
    }),
    reference(x, dim, start, length) {
      const first = wrap(start, x.shape.at(dim));
      return select(x, dim, range(first + length).slice(first));
    },
    bad: [
      ["INDEX", (t) => t(2, 3).narrow(1, 2, 2), /start 2 and length 2 .* \[2, 3\]/],
      ["INDEX", (t) => t(3).narrow(0, -4, 1), /start -4/],
      ["INDEX", (t) => t(3).narrow(0, 1, -1), /length -1/],
      ["TYPE", (t) => t(3).narrow(0, 1), /length must be a number/],
      ["SHAPE", (t) => t().narrow(0, 0, 1), /at least 1 dimension/],
    ],
  },
  {
    name: "select",
    sample: along(1, (draw, size) => [draw.dim(size)]),
    reference: entryOf,
    bad: [
      ["INDEX", (t) => t(2, 3).select(1, 3), /index 3 .* dimension 1 .* \[2, 3\]/],
      ["INDEX", (t) => t(2).select(0, -3), /index -3/],
      ["DIM", (t) => t(2).select(1, 0), /dimension 1/],
    ],
  },
  {
    name: "unbind",
    sample: along(1, () => []),
    reference: (x, dim) => range(x.shape.at(dim)).map((index) => entryOf(x, dim, index)),
    bad: [
      ["DIM", (t) => t().unbind(), /dimension 0/],
      ["SIZE", (t) => t(2 ** 40, 0).unbind(), /1099511627776/],
    ],
  },
  {
    name: "diag",
    sample: (draw) => [tensor(draw.shape({ minRank: 1, maxRank: 2 })), draw.maybe(draw.int(-4, 4))],
    reference: diag,
    special: true,
    bad: [
      ["SHAPE", (t) => t(2, 2, 2).diag(), /at most 2 .* \[2, 2, 2\]/],
      ["SIZE", (t) => t(2).diag(2 ** 50), /2\^48/],
    ],
  },
].map((record) => ({ ...record, exact: true }));
