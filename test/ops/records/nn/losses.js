"use strict";

const { FLOATS } = require("../../../support/dtypes");
const { mean, reduce, sum, zip } = require("../../arrays");
const { tensor } = require("../../operands");
const { TILES, VECTORS, tiledShape } = require("../sizes");

// The other options are checked against PyTorch in test/ops/recorded.test.js.

const { abs, exp, log } = Math;
const PROBABILITY = { low: 0.05, high: 0.95 };

function nllLoss({ shape: [rows, count], data }, classes) {
  return { shape: [rows], data: classes.map((index, row) => -data[row * count + index]) };
}

function crossEntropy(logits, classes) {
  const totals = reduce(logits, 1, false, (row) => log(sum(row.map(exp))));
  return zip([totals, nllLoss(logits, classes)], (total, loss) => total + loss);
}

function callFor(draw, rows, classes) {
  const first = draw.int(0, classes - 1);
  const indices = Array.from({ length: rows }, (_, row) => (first + 7 * row) % classes);
  return [tensor([rows, classes]), indices, { reduction: "none" }];
}

function overClasses(name, reference, bad = []) {
  return {
    name,
    sample: (draw) => callFor(draw, draw.int(0, 4), draw.int(1, 5)),
    large: (draw) =>
      draw.flag() ? callFor(draw, 700, draw.oneOf(VECTORS)) : callFor(draw, 19, draw.oneOf(TILES)),
    reference,
    dtypes: FLOATS,
    bad: [["TYPE", (t) => t(2, 3).cast("int32")[name]([0, 1]), /float/], ...bad],
  };
}

function pairwise(name, formula, { domains = [], broadcasts = true, bad = [], ...rest } = {}) {
  const call = (draw, shape, reductions) => [
    tensor(shape, domains[0]),
    tensor(broadcasts ? draw.within(shape) : shape, domains[1]),
    { reduction: draw.oneOf(reductions) },
  ];
  return {
    name,
    sample: (draw) => call(draw, draw.shape(), ["mean", "sum", "none"]),
    // The mean of no elements is NaN.
    smooth: (draw) => call(draw, draw.shape({ least: 1 }), ["mean", "sum", "none"]),
    large: (draw) => call(draw, tiledShape(draw), ["mean", "none"]),
    reference(x, target, { reduction }) {
      const losses = zip([x, target], formula);
      if (reduction === "none") return losses;
      return reduce(losses, undefined, false, { mean, sum }[reduction]);
    },
    dtypes: FLOATS,
    bad: [
      ["SHAPE", (t) => t(2)[name](t(3)), /\[2\].*\[3\]|\[3\].*\[2\]/],
      ["SHAPE", (t) => t(3, 1)[name](t(3)), /\[3, 1\].*\[3\]/],
      ["SHAPE", (t) => t(3)[name](t(3, 1)), /\[3\].*\[3, 1\]/],
      ["TYPE", (t) => t(2).cast("int32")[name]([1, 1]), /float/],
      ["TYPE", (t) => t(2)[name](t(2), { reduce: "sum" }), /"reduce" .* reduction/],
      ["TYPE", (t) => t(2)[name](t(2), t(2)), /options .* Tensor/],
      ["VALUE", (t) => t(2)[name](t(2), { reduction: "max" }), /"max"/],
      ...bad,
    ],
    ...rest,
  };
}

const binaryEntropy = (p, target) => -target * log(p) - (1 - target) * log(1 - p);
const huber = (gap) => (gap < 1 ? gap ** 2 / 2 : gap - 0.5);

module.exports = [
  overClasses("crossEntropy", crossEntropy),
  overClasses("nllLoss", nllLoss, [
    ["INDEX", (t) => t(2, 3).nllLoss([0, 3]), /index 3 .* size 3/],
    ["SHAPE", (t) => t(2, 3).nllLoss(t(2, 3)), /shape \[2\], not \[2, 3\]/],
    ["SHAPE", (t) => t(2, 3).nllLoss([0, 1], { weight: [1] }), /\[1\] .* 3 classes/],
    ["VALUE", (t) => t(2, 3).nllLoss([0, 1], { reduction: "batchmean" }), /"batchmean"/],
  ]),
  pairwise("mseLoss", (x, target) => (x - target) ** 2, { special: true }),
  pairwise("l1Loss", (x, target) => abs(x - target), {
    special: true,
  }),
  pairwise("huberLoss", (x, target) => huber(abs(x - target)), {
    special: true,
    bad: [["VALUE", (t) => t(2).huberLoss(t(2), { delta: 0 }), /delta .* not 0/]],
  }),
  pairwise("binaryCrossEntropy", binaryEntropy, {
    domains: [PROBABILITY, PROBABILITY],
    broadcasts: false,
    bad: [
      ["VALUE", (t) => t(2).mul([1, 1.5]).binaryCrossEntropy(t(2)), /input .* 1\.5.* logits/],
      ["VALUE", (t) => t(2).mul([1, NaN]).binaryCrossEntropy(t(2)), /input .* NaN/],
      ["VALUE", (t) => t(2).binaryCrossEntropy([0, -1]), /target .* -1/],
      ["SHAPE", (t) => t(2, 1).binaryCrossEntropy(t(2)), /\[2, 1\], not \[2\]/],
      ["SHAPE", (t) => t(2).binaryCrossEntropy(t(2), { weight: t(2, 1) }), /weight \[2, 1\]/],
    ],
  }),
  pairwise(
    "binaryCrossEntropyWithLogits",
    (x, target) => binaryEntropy(1 / (1 + exp(-x)), target),
    {
      domains: [undefined, PROBABILITY],
      broadcasts: false,
      bad: [
        ["SHAPE", (t) => t(2).binaryCrossEntropyWithLogits(t(2), { posWeight: t(3) }), /posWeight/],
      ],
    },
  ),
  pairwise("klDiv", (x, target) => target * (log(target) - x), {
    domains: [undefined, PROBABILITY],
  }),
];
