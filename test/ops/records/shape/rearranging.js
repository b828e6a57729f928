"use strict";

const { at, build, dimsOf, range, reshape, select, sum } = require("../../arrays");
const { tensor } = require("../../operands");

function flip(x, dims) {
  const reversed = (array, dim) => select(array, dim, range(x.shape[dim]).reverse());
  return dimsOf(x, dims).reduce(reversed, x);
}

function roll(x, shifts, dims) {
  if (dims === undefined) return reshape(roll(reshape(x, [x.data.length]), [shifts], [0]), x.shape);
  return dims.reduce((array, dim, i) => {
    const size = x.shape.at(dim);
    const sources = range(size).map((to) => (((to - shifts[i]) % size) + size) % size);
    return select(array, dim, sources);
  }, x);
}

function repeat(x, times) {
  const own = times.map((_, dim) => x.shape.at(dim - times.length) ?? 1);
  const shape = own.map((size, dim) => size * times[dim]);
  const sourceOf = (where) => where.map((position, dim) => position % own[dim]);
  return build(shape, (where) => at(x, sourceOf(where)));
}

function split(x, sizes, dim) {
  const all = range(x.shape.at(dim));
  const count = Math.max(1, Math.ceil(all.length / sizes));
  const lengths = Array.isArray(sizes) ? sizes : Array(count).fill(sizes);
  return lengths.map((length) => select(x, dim, all.splice(0, length)));
}

module.exports = [
  {
    name: "flip",
    sample(draw) {
      const shape = draw.shape();
      return [tensor(shape), draw.dims(shape.length)];
    },
    reference: flip,
    bad: [
      ["DIM", (t) => t(2, 3).flip([1, -1]), /\[1, -1\] .* twice/],
      ["DIM", (t) => t(2, 3).flip(0, 2), /dimension 2/],
      ["TYPE", (t) => t(2).flip(), /dims .* undefined/],
    ],
  },
  {
    name: "roll",
    sample(draw) {
      const shape = draw.shape();
      const shift = () => draw.int(-7, 7);
      if (shape.length === 0 || draw.flag()) return [tensor(shape), shift()];
      const dims = range(draw.int(1, 3)).map(() => draw.dim(shape.length));
      return [tensor(shape), dims.map(shift), dims];
    },
    reference: roll,
    bad: [
      ["VALUE", (t) => t(2, 3).roll([1, 1], 0), /\[1, 1\] .* \[0\]/],
      ["VALUE", (t) => t(2).roll(0.5), /0\.5/],
      ["DIM", (t) => t(0).roll(1, 1), /dimension 1/],
    ],
  },
  {
    name: "repeat",
    sample(draw) {
      const shape = draw.shape({ maxRank: 3 });
      const times = range(shape.length + draw.int(0, 1)).map(() => draw.oneOf([1, 1, 2, 2, 3, 0]));
      return [tensor(shape), times];
    },
    reference: repeat,
    bad: [
      ["SHAPE", (t) => t(2, 3).repeat(2), /\[2\] .* \[2, 3\]/],
      ["SIZE", (t) => t(2).repeat([-1]), /\[-1\]/],
      ["SIZE", (t) => t(4096).repeat(2 ** 52), /\[4096\] .* 2\^48/],
    ],
  },
  {
    name: "split",
    sample(draw) {
      const shape = draw.shape({ minRank: 1, maxRank: 3 });
      const dim = draw.dim(shape.length);
      if (draw.flag()) return [tensor(shape), draw.int(1, 6), dim];
      const sizes = range(draw.int(1, 3)).map(() => draw.int(0, 2));
      return [tensor(shape.with(dim, sum(sizes))), sizes, dim];
    },
    reference: split,
    bad: [
      ["SHAPE", (t) => t(4).split([1, 2]), /\[1, 2\] .* 4/],
      ["VALUE", (t) => t(4).split([5, -1]), /not -1/],
      ["VALUE", (t) => t(4).split(0), /not 0/],
      ["SIZE", (t) => t(2 ** 40, 0).split(1), /1099511627776/],
      ["DIM", (t) => t(4).split(2, 1), /dimension 1/],
    ],
  },
].map((record) => ({ ...record, exact: true }));
