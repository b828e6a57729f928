"use strict";

const { at, build, dimsOf, permute, product, range } = require("../../arrays");
const { reshape, select, transpose, wrap } = require("../../arrays");
const { tensor } = require("../../operands");

const { ceil, floor, max, min } = Math;

/** An op that only moves elements. `argumentsFor` draws what follows a tensor of some shape. */
function moving(name, shapeOptions, argumentsFor, reference, bad, rest) {
  const sample = (draw) => {
    const shape = draw.shape(shapeOptions);
    return [tensor(shape), ...argumentsFor(draw, shape)];
  };
  return { name, sample, reference, exact: true, bad, ...rest };
}

function regroupedShape(draw, shape) {
  const sizes = draw.permutation(shape.length).map((dim) => shape[dim]);
  const split = draw.int(0, sizes.length);
  const merged = product(shape) > 0 && draw.flag() ? -1 : product(sizes.slice(split));
  return [[...sizes.slice(0, split), merged]];
}

function regroup(x, shape) {
  return reshape(
    x,
    shape.map((size) => (size < 0 ? x.data.length / -product(shape) : size)),
  );
}

function flatten(x, first, last) {
  const [from, to] = dimsOf(x, [first, last]);
  return reshape(x, x.shape.toSpliced(from, to - from + 1, product(x.shape.slice(from, to + 1))));
}

function expand(x, target) {
  const shape = target.map((size, dim) => (size < 0 ? x.shape.at(dim - target.length) : size));
  return build(shape, (where) => at(x, where));
}

function squeeze(x, dims) {
  const named = dimsOf(x, dims);
  return reshape(
    x,
    x.shape.filter((size, dim) => size !== 1 || !named.includes(dim)),
  );
}

function slicedPositions(size, [start = 0, end = size, step = 1]) {
  const first = max(0, min(wrap(start, size), step > 0 ? size : size - 1));
  const last = max(0, min(wrap(end, size), size));
  return range(ceil((last - first) / step)).map((i) => first + i * step);
}

function slice(x, ranges) {
  return ranges.reduce((part, it, dim) => select(part, dim, slicedPositions(x.shape[dim], it)), x);
}

function sliceRange(draw, size) {
  const bound = () => draw.int(-size - 1, size + 1);
  const forms = [
    [],
    [bound()],
    [0, bound(), 2],
    [-1, 0, -1],
    [bound(), bound(), draw.oneOf([-2, 3])],
  ];
  return draw.oneOf(forms);
}

function chunk(x, chunks, dim) {
  const positions = range(x.shape.at(dim));
  const length = ceil(positions.length / chunks);
  const pieceAt = (i) => select(x, dim, positions.slice(i * length, (i + 1) * length));
  return range(ceil(positions.length / length)).map(pieceAt);
}

function unfold(x, dim, size, step) {
  const along = wrap(dim, x.shape.length);
  const windows = floor((x.shape[along] - size) / step) + 1;
  return build([...x.shape.with(along, windows), size], (where) =>
    at(x, where.slice(0, -1).with(along, where[along] * step + where.at(-1))),
  );
}

function pad(x, amounts, _, fill) {
  const amount = (dim, side) => amounts[2 * (x.shape.length - 1 - dim) + side] ?? 0;
  const shape = x.shape.map((size, dim) => amount(dim, 0) + size + amount(dim, 1));
  return build(shape, (where) => {
    const source = where.map((coordinate, dim) => coordinate - amount(dim, 0));
    return source.every((it, dim) => it >= 0 && it < x.shape[dim]) ? at(x, source) : fill;
  });
}

function padAmounts(draw, shape) {
  const padded = shape.toReversed().slice(0, draw.int(1, min(shape.length, 3)));
  return padded.flatMap((size) => range(2).map(() => draw.int(size > 1 ? -1 : 0, 2)));
}

const RANKED = { minRank: 1 };

module.exports = [
  moving("reshape", {}, regroupedShape, regroup, [
    ["SHAPE", (t) => t(2, 3).reshape([4, 2]), /\[2, 3\] as \[4, 2\]/],
    ["SHAPE", (t) => t(2, 3).reshape([4, -1]), /\[4, -1\]/],
    ["SIZE", (t) => t(2, 3).reshape([-1, -1]), /\[-1, -1\]/],
    ["VALUE", (t) => t(2, 3).reshape([1.5, 4]), /1\.5/],
  ]),
  moving(
    "view",
    {},
    regroupedShape,
    regroup,
    [["SHAPE", (t) => t(2, 3).t().view([6]), /\[3, 2\]/]],
    {
      call: (x, shape) => x.contiguous().view(shape),
    },
  ),
  moving(
    "flatten",
    RANKED,
    (draw, { length }) => {
      const first = draw.int(0, length - 1);
      return [first, draw.oneOf([draw.int(first, length - 1), -1])];
    },
    flatten,
    [["DIM", (t) => t(2, 3).flatten(1, 0), /1 .* 0 .* \[2, 3\]/]],
  ),
  moving(
    "expand",
    { maxRank: 4 },
    (draw, shape) => [
      [
        ...draw.shape({ maxRank: 1 }),
        ...shape.map((size) => (size === 1 ? draw.size() : draw.oneOf([size, -1]))),
      ],
    ],
    expand,
    [
      ["SHAPE", (t) => t(2, 3).expand([4, 3]), /\[2, 3\] to \[4, 3\]/],
      ["SIZE", (t) => t(1).expand([-2]), /-2/],
      ["SIZE", (t) => t(1).expand([2 ** 40, 2 ** 40]), /1099511627776/],
    ],
  ),
  moving("t", { minRank: 2, maxRank: 2 }, () => [], transpose, [
    ["SHAPE", (t) => t(2, 3, 4).t(), /\[2, 3, 4\]/],
  ]),
  moving(
    "transpose",
    RANKED,
    (draw, { length }) => [draw.dim(length), draw.dim(length)],
    transpose,
    [["DIM", (t) => t(2, 3).transpose(0, 5), /5 .* \[2, 3\]/]],
  ),
  moving("permute", {}, (draw, { length }) => [draw.permutation(length)], permute, [
    ["DIM", (t) => t(2, 3).permute([0, 0]), /\[0, 0\] .* \[2, 3\]/],
  ]),
  moving(
    "squeeze",
    {},
    (draw, shape) => [draw.maybe(draw.dims(shape.length).filter((dim) => shape.at(dim) === 1))],
    squeeze,
    [["SHAPE", (t) => t(2, 3).squeeze(1), /1 .* \[2, 3\]/]],
  ),
  moving(
    "unsqueeze",
    {},
    (draw, { length }) => [draw.dim(length + 1)],
    (x, dim) => reshape(x, x.shape.toSpliced(wrap(dim, x.shape.length + 1), 0, 1)),
    [
      ["DIM", (t) => t(2).unsqueeze(3), /\[3\] .* \[2\]/],
      ["SIZE", (t) => t(...Array(16).fill(1)).unsqueeze(0), /17 dimensions/],
    ],
  ),
  moving(
    "slice",
    RANKED,
    (draw, shape) => [shape.slice(0, draw.int(1, 3)).map((size) => sliceRange(draw, size))],
    slice,
    [
      ["VALUE", (t) => t(4).slice([[0, 4, 0]]), /\[0, 4, 0\]/],
      ["VALUE", (t) => t(4).slice([[0.5]]), /0\.5/],
    ],
  ),
  moving(
    "chunk",
    { minRank: 1, least: 1 },
    (draw, { length }) => [draw.int(1, 4), draw.dim(length)],
    chunk,
    [
      ["VALUE", (t) => t(4).chunk(0), /not 0/],
      ["DIM", (t) => t(4).chunk(2, 3), /dimension 3/],
    ],
  ),
  moving(
    "unfold",
    { minRank: 1, least: 1 },
    (draw, shape) => {
      const dim = draw.dim(shape.length);
      return [dim, draw.int(1, shape.at(dim)), draw.int(1, 3)];
    },
    unfold,
    [["VALUE", (t) => t(4).unfold(0, 5, 1), /size 5 .* \[4\]/]],
    { large: (draw) => [tensor([3, 2100]), 1, draw.oneOf([2, 9, 2090]), draw.oneOf([1, 2, 11])] },
  ),
  moving(
    "pad",
    RANKED,
    (draw, shape) => [padAmounts(draw, shape), "constant", draw.oneOf([0, 2.5, -1])],
    pad,
    [
      ["SIZE", (t) => t(4).pad([-3, -2]), /-3 and -2 .* \[4\]/],
      ["VALUE", (t) => t(4).pad([1, 1], "mirror"), /"reflect" .* not "mirror"/],
    ],
  ),
];
