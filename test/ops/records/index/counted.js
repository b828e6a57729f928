"use strict";

const { build, range, reduce, reshape, select, zip } = require("../../arrays");
const { MASK, tensor } = require("../../operands");
const { tiledShape } = require("../sizes");

function nonzero(x) {
  const places = build(x.shape, (where) => [...where]).data.filter((_, i) => x.data[i] !== 0);
  return { shape: [places.length, x.shape.length], data: places.flat() };
}

function maskedSelect(x, mask) {
  const pairs = zip([x, mask], (...pair) => pair).data;
  const data = pairs.filter(([, isKept]) => isKept).map(([value]) => value);
  return { shape: [data.length], data, resultDtype: x.dtype };
}

function repeatInterleave(x, repeats, dim) {
  if (dim === undefined)
    return repeatInterleave({ ...x, ...reshape(x, [x.data.length]) }, repeats, 0);
  const countAt = (i) => repeats.data?.[i] ?? repeats.data?.[0] ?? repeats;
  const positions = range(x.shape.at(dim)).flatMap((i) => Array(countAt(i)).fill(i));
  return { ...select(x, dim, positions), resultDtype: x.dtype };
}

function medianPosition(values) {
  if (values.some(Number.isNaN)) return values.findIndex(Number.isNaN);
  const order = range(values.length).sort((i, j) => values[i] - values[j] || i - j);
  return order[(values.length - 1) >> 1];
}

function median(x, dim, keepDim) {
  const values = reduce(x, dim, keepDim, (line) => line[medianPosition(line)]);
  if (dim === undefined) return values;
  return [values, { ...reduce(x, dim, keepDim, medianPosition), resultDtype: "int32" }];
}

module.exports = [
  {
    name: "nonzero",
    sample: (draw) => [tensor(draw.shape(), draw.oneOf([MASK, { low: -1, high: 1 }]))],
    large: (draw) => [tensor(tiledShape(draw), MASK)],
    reference: nonzero,
    dtypeFor: () => "int32",
    special: true,
    leavesGraph: true,
    bad: [["SIZE", (t) => t(2 ** 31, 0).nonzero(), /2147483648/]],
  },
  {
    name: "maskedSelect",
    sample(draw) {
      const shape = draw.shape();
      return [tensor(draw.within(shape)), tensor(draw.within(shape), MASK)];
    },
    reference: maskedSelect,
    special: true,
    bad: [["SHAPE", (t) => t(2, 3).maskedSelect([1, 0]), /\[2, 3\] and mask \[2\]/]],
  },
  {
    name: "repeatInterleave",
    sample(draw) {
      const shape = draw.shape({ maxRank: 3 });
      const dim = shape.length > 0 ? draw.maybe(draw.dim(shape.length)) : undefined;
      const counts = draw.oneOf([[], [1], ...(dim === undefined ? [] : [[shape.at(dim)]])]);
      const repeats = draw.oneOf([draw.int(0, 3), tensor(counts, { ...MASK, high: 3 })]);
      return [tensor(shape), repeats, dim];
    },
    reference: repeatInterleave,
    bad: [
      ["SIZE", (t) => t(2).repeatInterleave(-1), /is -1/],
      ["SIZE", (t) => t(4096).repeatInterleave(2 ** 52), /\[4096\] .* 2\^48/],
      ["SIZE", (t) => t(2).repeatInterleave([1, Infinity]), /Infinity/],
      ["VALUE", (t) => t(2).repeatInterleave([3, -1]), /one is -1/],
      ["VALUE", (t) => t(2).repeatInterleave([0.5, 1.5]), /one is 1\.5/],
      ["VALUE", (t) => t(2).repeatInterleave([1, NaN]), /one is NaN/],
      ["SHAPE", (t) => t(2, 3).repeatInterleave([1, 2], 1), /\[2\] .* dimension 1 .* \[2, 3\]/],
      ["DIM", (t) => t(2).repeatInterleave(2, 1), /dimension 1/],
    ],
  },
  {
    name: "median",
    sample(draw) {
      const shape = draw.shape({ least: 1 });
      if (shape.length === 0 || draw.flag()) return [tensor(shape)];
      return [tensor(shape), draw.dim(shape.length), draw.flag()];
    },
    reference: median,
    special: true,
    kinksAtTies: true,
    bad: [
      ["SHAPE", (t) => t(2, 0).median(1), /\[2, 0\]/],
      ["DIM", (t) => t(2).median(1), /dimension 1/],
      ["TYPE", (t) => t(2).median([0]), /dim must be a number/],
    ],
  },
].map((record) => ({ ...record, exact: true }));
