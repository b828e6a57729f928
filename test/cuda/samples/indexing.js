"use strict";

const { Tensor } = require("catniff-native");
const { ALL_DTYPES, REALS, sample, withSpecialValues } = require("./common");

const takeRandom =
  (count) =>
  (x, { device }) =>
    x.index(Tensor.randint([count], -x.shape[0], x.shape[0], { dtype: "int32" }).to(device));

// Scatter-add keeps the CPU's order of additions, so even the gradients are exact.
const gathers = [
  sample("aligned lines", [[50, 16]], takeRandom(300), { dtypes: ALL_DTYPES, exact: true }),
  sample("odd lines", [[50, 7]], takeRandom(300), { dtypes: ALL_DTYPES, exact: true }),
  sample("many repeats", [[3, 5]], takeRandom(5000), { dtypes: REALS, exact: true }),
  sample("single elements", [[9000]], takeRandom(40_001), { dtypes: REALS, exact: true }),
  sample("one index", [[4, 3]], takeRandom(1)),
];

// Many values for each place, so the order of writes shows. The index spans part of x.
const scatterRandom =
  (name, dim) =>
  (x, src, { device }) =>
    x[name](dim, Tensor.randint(src.shape, 0, x.shape[dim], { dtype: "int32" }).to(device), src);

const scatters = ["scatter", "scatterAdd"].flatMap((name) => [
  sample(
    `${name} rows`,
    [
      [7, 33],
      [300, 33],
    ],
    scatterRandom(name, 0),
    { dtypes: ALL_DTYPES, exact: true },
  ),
  sample(
    `${name} a corner`,
    [
      [9, 50, 4],
      [8, 700, 3],
    ],
    scatterRandom(name, 1),
    { dtypes: REALS, exact: true },
  ),
]);

const selections = [
  sample("gather", [[9, 50, 4]], (x) => x.gather(1, Tensor.randint([8, 70, 3], 0, 50)), {
    dtypes: ALL_DTYPES,
    exact: true,
  }),
  sample("indexSelect", [[9, 50, 4]], (x) => x.indexSelect(1, Tensor.randint([70], 0, 50)), {
    dtypes: ALL_DTYPES,
    exact: true,
  }),
];

const writes = [false, true].map((accumulate) =>
  sample(
    `indexPut_ ${accumulate}`,
    [
      [9, 50, 4],
      [300, 4],
    ],
    (x, values) => {
      const places = [9, 50].map((size) => Tensor.randint([300], -size, size));
      x.narrow(1, 3, 7).copy_(values.select(0, 0).to("cpu"));
      x.permute(2, 1, 0).indexPut_([[1, 1]], 3, accumulate);
      return x.indexPut_(places, values, accumulate);
    },
    { dtypes: ALL_DTYPES, exact: true, grad: false },
  ),
);

// Rounding makes ties, and the gradient shows where each of them went.
const sorts = [
  ...[[1], [300, 2], [50, 37], [3, 1024], [3, 1025], [2, 20_011], [140, 600]].map((shape) =>
    sample(
      "stable",
      [shape],
      (x) =>
        [false, true].map((descending) =>
          x.add(x.detach().round().sub(x.detach())).sort(-1, descending),
        ),
      { dtypes: REALS, exact: true },
    ),
  ),
  sample("positions", [[40, 9]], (x) => [x.argsort(0, true), ...x.topkWithIndices(3)], {
    dtypes: ALL_DTYPES,
    exact: true,
  }),
  sample("few of many", [[3, 1500]], (x) => [x.topk(5), x.topk(60, 1, false)], { exact: true }),
  sample("any dtype", [[40, 9]], (x) => x.sort(0), { dtypes: ALL_DTYPES, exact: true }),
  sample(
    "special values",
    [[3, 200]],
    (x) => [withSpecialValues(x).sort(), withSpecialValues(x).sort(-1, true)],
    { grad: false, exact: true },
  ),
];

module.exports = [
  {
    commands: ["CHECK_INDICES", "TAKE", "PUT_ADD"],
    samples: [...gathers, ...selections, ...scatters, ...writes],
  },
  { commands: ["SORT"], samples: sorts },
];
