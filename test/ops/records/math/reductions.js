"use strict";

const { real, total: totalDtype } = require("../../../support/dtypes");
const { largest, mapLines, mean, product, reduce, sum, variance } = require("../../arrays");
const { MASK, tensor } = require("../../operands");
const { TILES, VECTORS, around } = require("../sizes");

const { abs, exp, log, sqrt } = Math;

const negated = (values) => values.map((value) => -value);
const smallest = (values) => -largest(negated(values));
const logSumExp = (values) => log(sum(values.map(exp)));

function softmax(values) {
  const total = sum(values.map(exp));
  return values.map((value) => exp(value) / total);
}

function logSoftmax(values) {
  const logTotal = logSumExp(values);
  return values.map((value) => value - logTotal);
}

/** Long rows and columns are split among threads; columns go 1,024 wide and 64 rows at a time. */
function largeShapeAndDim(draw) {
  return draw.oneOf([
    () => [[draw.oneOf([...TILES, ...around(65536), 100003])], 0],
    () => [[draw.oneOf([2, 65, 700]), draw.oneOf(VECTORS)], 1],
    () => [[draw.oneOf([3, 17]), draw.oneOf(TILES)], draw.int(0, 1)],
    () => [[draw.oneOf([63, 65, 131]), draw.oneOf([513, 1025])], 0],
    () => [[draw.oneOf([1, 2]), draw.oneOf([4099, 22001]), draw.oneOf([2, 3])], 1],
    () => [[5, draw.oneOf(around(64)), draw.oneOf(VECTORS)], draw.int(0, 2)],
  ])();
}

const badDim = (name) => ["DIM", (t) => t(2, 3)[name](2), /dimension 2 .* \[2, 3\]/];
const badlyEmpty = (name) => ["SHAPE", (t) => t(2, 0)[name](1), /\[2, 0\]/];

function reduction(name, fn, { domain, least, bad = [], ...rest } = {}) {
  return {
    name,
    sample(draw) {
      const shape = draw.shape({ least });
      const dims =
        shape.length > 0 && draw.flag() ? draw.dim(shape.length) : draw.dims(shape.length);
      return [tensor(shape, domain), draw.int(0, 3) ? dims : undefined, draw.flag()];
    },
    large(draw) {
      const [shape, dim] = largeShapeAndDim(draw);
      return [tensor(shape, domain), draw.oneOf([dim, dim, undefined]), draw.flag()];
    },
    reference: (x, dims, keepDims) => reduce(x, dims, keepDims, fn),
    special: true,
    bad: [
      badDim(name),
      ["DIM", (t) => t(2)[name]([0, -3]), /dimension -3/],
      ["TYPE", (t) => t(2)[name](0, { keepdim: false }), /keepDims must be true or false/],
      ...bad,
    ],
    ...rest,
  };
}

function extreme(name, fn) {
  return reduction(name, fn, { least: 1, exact: true, kinksAtTies: true, bad: [badlyEmpty(name)] });
}

function alongOneDim(name, reference, { least, keeps, ...rest } = {}) {
  return {
    name,
    sample(draw) {
      const shape = draw.shape({ minRank: 1, least });
      return [tensor(shape), draw.dim(shape.length), ...(keeps ? [draw.flag()] : [])];
    },
    large(draw) {
      const [shape, dim] = largeShapeAndDim(draw);
      return [tensor(shape), dim];
    },
    reference,
    dtypeFor: real,
    bad: [badDim(name)],
    ...rest,
  };
}

function position(name, best) {
  const firstBest = (values) => values.indexOf(best(values));
  return alongOneDim(
    name,
    (x, dim, keepDim) => ({ ...reduce(x, dim, keepDim, firstBest), resultDtype: "int32" }),
    { least: 1, keeps: true, leavesGraph: true, bad: [badDim(name), badlyEmpty(name)] },
  );
}

function norm(values, p) {
  const sizes = values.map(abs);
  if (p === 0) return sizes.filter((size) => size !== 0).length;
  if (abs(p) === Infinity) return p > 0 ? largest(sizes) : smallest(sizes);
  return sum(sizes.map((size) => size ** p)) ** (1 / p);
}

function normArguments(draw, domain) {
  const shape = draw.shape({ least: 1 });
  const p = draw.oneOf([2, 2, 1, 0, 3, 1.5, -2, Infinity, -Infinity]);
  return [tensor(shape, domain), p, draw.maybe(draw.dims(shape.length)), draw.flag()];
}

module.exports = [
  {
    name: "norm",
    sample: normArguments,
    // Near 0 the curvature is too great for finite differences.
    smooth: (draw) => normArguments(draw, draw.oneOf([{ low: 0.2 }, { high: -0.2 }])),
    reference: (x, p, dims, keepDims) => reduce(x, dims, keepDims, (line) => norm(line, p)),
    dtypeFor: real,
    special: true,
    kinksAtTies: true,
    bad: [
      ["DIM", (t) => t(2).norm(2, 1), /dimension 1/],
      ["SHAPE", (t) => t(0).norm(Infinity), /\[0\]/],
      ["SHAPE", (t) => t(0).norm(-1), /\[0\]/],
      ["TYPE", (t) => t(2).norm("nuc"), /p must be a number/],
      ["VALUE", (t) => t(2).norm(NaN), /NaN/],
    ],
  },
  reduction("sum", sum, { domain: { low: -1, high: 3, wraps: true }, dtypeFor: totalDtype }),
  reduction("mean", mean, { domain: { wraps: true }, dtypeFor: real }),
  reduction("nanmean", (values) => mean(values.filter((it) => !Number.isNaN(it))), {
    dtypeFor: real,
  }),
  reduction("prod", product, {
    dtypeFor: totalDtype,
    domain: { low: -1.4, high: 1.4 },
    large(draw) {
      const [shape, dim] = largeShapeAndDim(draw);
      return [tensor(shape, { low: 0.999, high: 1.001 }), dim];
    },
  }),
  reduction("var", variance, { dtypeFor: real }),
  reduction("std", (values) => sqrt(variance(values)), {
    dtypeFor: real,
    // The derivative does not exist where a line has no spread.
    smooth(draw) {
      const shape = draw.shape({ minRank: 1, least: 2 });
      return [tensor(shape), draw.maybe(draw.dim(shape.length)), draw.flag()];
    },
    kinksAtTies: true,
  }),
  reduction("all", (values) => Number(values.every(Boolean)), { domain: MASK, leavesGraph: true }),
  reduction("any", (values) => Number(values.some(Boolean)), { domain: MASK, leavesGraph: true }),
  extreme("max", largest),
  extreme("min", smallest),
  position("argmax", largest),
  position("argmin", smallest),
  alongOneDim("softmax", (x, dim) => mapLines(x, dim, softmax)),
  alongOneDim("softmin", (x, dim) => mapLines(x, dim, (line) => softmax(negated(line)))),
  alongOneDim("logSoftmax", (x, dim) => mapLines(x, dim, logSoftmax)),
  alongOneDim("logsumexp", (x, dim) => reduce(x, dim, true, logSumExp), { special: true }),
];
