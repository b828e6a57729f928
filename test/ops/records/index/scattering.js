"use strict";
// Ops that go by an index tensor along one dimension, and those that make such indices.

const { promote } = require("../../../support/dtypes");
const { at, build, mapLines, range, select } = require("../../arrays");
const { tensor } = require("../../operands");
const { around } = require("../sizes");

const positions = (shape, size) => tensor(shape, { low: 0, high: size - 1, whole: true });
const asInt32 = (array) => ({ ...array, resultDtype: "int32" });

/** An input, a dimension and an index that may be smaller than the input, and may repeat itself. */
function smallCall(draw) {
  const shape = draw.shape({ minRank: 1, maxRank: 4, least: 1 });
  const dim = draw.dim(shape.length);
  const spanned = draw.flag() ? shape : shape.map((size) => draw.int(1, size));
  return [tensor(shape), dim, positions(spanned.with(dim, draw.size()), shape.at(dim))];
}

function largeCall(draw) {
  const shape = [draw.oneOf([3, 130]), draw.oneOf([33, 130])];
  const dim = draw.int(0, 1);
  return [tensor(shape), dim, positions(shape.with(dim, 140), shape[dim])];
}

function gather(x, dim, index) {
  const taken = build(index.shape, (where) => at(x, where.with(dim, at(index, where))));
  return { ...taken, resultDtype: x.dtype };
}

function badIndices(run) {
  return [
    ["INDEX", (t) => run(t(3), 0, [3]), /index 3 .* size 3/],
    ["INDEX", (t) => run(t(3), 0, [-1]), /index -1/],
    ["INDEX", (t) => run(t(3), 0, [0.5]), /0\.5/],
    ["INDEX", (t) => run(t(0), 0, [0]), /\[0\] has no entries/],
    ["DIM", (t) => run(t(3), 1, [0]), /dimension 1/],
    ["SHAPE", (t) => run(t(3), 0, [[0]]), /\[1, 1\]/],
  ];
}

function scattering(name, combine, rest) {
  const withSource = (call) => (draw) => {
    const [x, dim, index] = call(draw);
    const shape = index.shape.map((size) => size + draw.int(0, 1));
    return [x, dim, index, tensor(draw.int(0, 4) === 0 ? [] : shape)];
  };
  return {
    name,
    sample: withSource(smallCall),
    large: withSource(largeCall),
    reference(x, dim, index, src) {
      const data = x.data.slice();
      const places = { shape: x.shape, data: range(data.length) };
      build(index.shape, (where) => {
        const place = at(places, where.with(dim, at(index, where)));
        data[place] = combine(data[place], at(src, where));
      });
      return { shape: x.shape, data, resultDtype: promote([x.dtype, src.dtype]) };
    },
    bad: [
      ...badIndices((x, dim, index) => x[name](dim, index, 1)),
      ["SHAPE", (t) => t(1, 2)[name](1, [[0], [0]], 1), /\[2, 1\] is larger .* \[1, 2\]/],
      ["SHAPE", (t) => t(3)[name](0, [0, 1], t(1)), /\[2\] is larger than src, \[1\]/],
      ["TYPE", (t) => t(3)[name](0, [0]), /undefined/],
    ],
    ...rest,
  };
}

/** NaN counts as the largest number. */
function argsort(x, dim, descending) {
  const ascending = (a, b) => Number.isNaN(a) - Number.isNaN(b) || (a > b) - (a < b);
  const sign = descending ? -1 : 1;
  const order = (line) => range(line.length).sort((i, j) => sign * ascending(line[i], line[j]));
  return asInt32(mapLines(x, dim, order));
}

module.exports = [
  {
    name: "gather",
    sample: smallCall,
    large: largeCall,
    reference: gather,
    exact: true,
    special: true,
    bad: [
      ...badIndices((x, dim, index) => x.gather(dim, index)),
      ["SHAPE", (t) => t(1, 2).gather(1, [[0], [0]]), /\[2, 1\] is larger .* \[1, 2\]/],
    ],
  },
  scattering("scatter", (_, value) => value, { exact: true, special: true }),
  scattering("scatterAdd", (sum, value) => sum + value),
  {
    name: "indexSelect",
    sample(draw) {
      const [x, dim] = smallCall(draw);
      return [x, dim, positions([draw.size()], x.shape.at(dim))];
    },
    large(draw) {
      const [x, dim] = largeCall(draw);
      return [x, dim, positions([260], x.shape[dim])];
    },
    reference: (x, dim, index) => ({ ...select(x, dim, index.data), resultDtype: x.dtype }),
    exact: true,
    bad: badIndices((x, dim, index) => x.indexSelect(dim, index)),
  },
  {
    name: "oneHot",
    sample(draw) {
      const classes = draw.size(1);
      const x = positions(draw.shape({ maxRank: 4 }), classes);
      return [x, x.shape.includes(0) ? classes : draw.maybe(classes)];
    },
    reference(x, classes = Math.max(...x.data) + 1) {
      const isHot = (where) => Number(at(x, where.slice(0, -1)) === where.at(-1));
      return asInt32(build([...x.shape, classes], isHot));
    },
    exact: true,
    leavesGraph: true,
    bad: [
      ["INDEX", (t) => t(2).oneHot(1), /index 1 .* size 1/],
      ["INDEX", (t) => t(2).neg().oneHot(), /index -1/],
      ["INDEX", (t) => t(2).mul(NaN).oneHot(), /NaN/],
      ["VALUE", (t) => t(2).oneHot(0), /not 0/],
      ["VALUE", (t) => t(0).oneHot(), /\[0\] .* numClasses/],
    ],
  },
  {
    name: "argsort",
    sample(draw) {
      const shape = draw.shape({ minRank: 1 });
      return [tensor(shape), draw.dim(shape.length), draw.flag()];
    },
    reference: argsort,
    exact: true,
    special: true,
    leavesGraph: true,
    bad: [["DIM", (t) => t(2).argsort(1), /dimension 1 .* \[2\]/]],
  },
  {
    name: "topkWithIndices",
    sample(draw) {
      const shape = draw.shape({ minRank: 1 });
      const dim = draw.dim(shape.length);
      return [tensor(shape), draw.int(0, shape.at(dim)), dim, draw.flag()];
    },
    // Up to an eighth of a row is filtered out of it, and ties show whether that is stable.
    large: (draw) => [
      tensor([3, draw.oneOf([...around(256), 999])], draw.oneOf([{}, { high: 40, whole: true }])),
      draw.oneOf([1, 7, 32, 40, 41, 120]),
      1,
      draw.flag(),
    ],
    reference(x, k, dim, largest) {
      const indices = asInt32(select(argsort(x, dim, largest), dim, range(k)));
      return [gather(x, dim, indices), indices];
    },
    exact: true,
    special: true,
    kinksAtTies: true,
    bad: [
      ["SIZE", (t) => t(2).topkWithIndices(3), /0 to 2 .* not 3/],
      ["SIZE", (t) => t(2).topkWithIndices(-1), /not -1/],
    ],
  },
];
