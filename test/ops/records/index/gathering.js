"use strict";

const { at, build, mapLines, range, reshape, select, wrap } = require("../../arrays");
const { tensor } = require("../../operands");
const { around, tiledShape } = require("../sizes");

function cat(a, b, dim) {
  const seam = a.shape.at(dim);
  return build(a.shape.with(dim, seam + b.shape.at(dim)), (where) =>
    where.at(dim) < seam ? at(a, where) : at(b, where.with(dim, where.at(dim) - seam)),
  );
}

function catArguments(draw, shape) {
  const dim = draw.dim(shape.length);
  return [tensor(shape), tensor(shape.with(dim, draw.size())), dim];
}

function stack(first, others, dim) {
  const along = wrap(dim, first.shape.length + 1);
  const parts = [first, ...others];
  return build(first.shape.toSpliced(along, 0, parts.length), (where) =>
    at(parts[where[along]], where.toSpliced(along, 1)),
  );
}

function take(x, indices) {
  const rows = select(
    x,
    0,
    indices.data.map((index) => wrap(index, x.shape[0])),
  );
  return { ...reshape(rows, [...indices.shape, ...x.shape.slice(1)]), resultDtype: x.dtype };
}

function indexing(name, indexShape) {
  const call = (shape, indices) => [
    tensor(shape),
    tensor(indices, { low: -shape[0], high: shape[0] - 1, whole: true }),
  ];
  return {
    name,
    sample: (draw) =>
      call(draw.shape({ minRank: 1, maxRank: 4, least: 1 }), draw.shape(indexShape)),
    large: (draw) =>
      call([draw.oneOf([3, 100]), draw.oneOf([1, 33, 130])], [draw.oneOf([70, 600])]),
    reference: take,
    exact: true,
    bad: [
      ["INDEX", (t) => t(3, 2)[name]([0, 3]), /3/],
      ["INDEX", (t) => t(3, 2)[name]([-4]), /-4/],
      ["INDEX", (t) => t(3, 2)[name]([NaN]), /NaN/],
    ],
  };
}

/** NaN counts as the largest number. */
function sort(x, dim, descending) {
  const ascending = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);
  return mapLines(x, dim, (line) => line.sort(descending ? (a, b) => ascending(b, a) : ascending));
}

/** Rows of up to 40 are sorted by insertion, and longer ones by radix. */
function sorting(name, leadingArguments, reference, bad) {
  const call = (draw, shape, dim) => [tensor(shape), ...leadingArguments(draw), dim, draw.flag()];
  return {
    name,
    sample(draw) {
      const shape = draw.shape({ minRank: 1 });
      return call(draw, shape, draw.dim(shape.length));
    },
    large(draw) {
      const shape = [draw.oneOf([...around(40, 256), 1500]), draw.oneOf([1, 3, 30])];
      return draw.flag() ? call(draw, shape, 0) : call(draw, shape.toReversed(), 1);
    },
    reference,
    exact: true,
    special: true,
    kinksAtTies: true,
    bad,
  };
}

module.exports = [
  {
    name: "cat",
    sample: (draw) => catArguments(draw, draw.shape({ minRank: 1 })),
    large: (draw) => catArguments(draw, tiledShape(draw)),
    reference: cat,
    exact: true,
    bad: [
      ["SHAPE", (t) => t(2, 3).cat(t(2, 4)), /\[2, 3\] and \[2, 4\]/],
      ["DIM", (t) => t(2).cat(t(2), 1), /dimension 1/],
    ],
  },
  {
    name: "stack",
    sample(draw) {
      const shape = draw.shape({ maxRank: 5 });
      const others = range(draw.int(0, 3)).map(() => tensor(shape));
      return [tensor(shape), others, draw.dim(shape.length + 1)];
    },
    reference: stack,
    exact: true,
    bad: [["SHAPE", (t) => t(2).stack([t(2), t(3)]), /\[2\] .* \[3\]/]],
  },
  indexing("index", { maxRank: 2 }),
  indexing("indexWithArray", { minRank: 1, maxRank: 1 }),
  sorting("sort", () => [], sort, [["DIM", (t) => t(2).sort(1), /dimension 1 .* \[2\]/]]),
  sorting(
    "topk",
    (draw) => [draw.oneOf([0, 1, 2, 3, 5, 6, 41, 100])],
    (x, k, dim, largest) => select(sort(x, dim, largest), dim, range(Math.min(k, x.shape.at(dim)))),
    [["SIZE", (t) => t(2).topk(-1), /-1/]],
  ),
];
