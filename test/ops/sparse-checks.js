"use strict";
// Products skip the zeros of their left operand. Each check computes one twice: with zeros, and
// with the smallest normal number in their place. That one is never skipped, and the other operands
// are so small that its products vanish, so the two must agree exactly. A subnormal stand-in would
// be very slow on Intel's processors.

const assert = require("node:assert/strict");
const {
  Tensor,
  autograd,
  getNumThreads,
  info,
  manualSeed,
  setNumThreads,
} = require("catniff-native");

const { pathsOf } = require("../support/commands");
const { forAll } = require("./draw");

const SMALLEST = { float32: 2 ** -126, float64: 2 ** -1022 };
const SMALL = 2 ** -60;

/** The operands of one sample. */
function maker(draw) {
  manualSeed(draw.int(0, 1e6));
  const dtype = draw.oneOf(["float32", "float32", "float64"]);
  const small = (shape) => Tensor.uniform(shape, -SMALL, SMALL, { dtype });
  const special = draw.oneOf([null, null, Infinity, -Infinity, NaN]);
  return {
    small,
    /** May hold one number that a zero does not cancel. */
    factor(shape) {
      const tensor = small(shape);
      if (special !== null) tensor.value[draw.int(0, tensor.numel - 1)] = special;
      return tensor;
    },
    twins(shape) {
      const dropped = Tensor.rand(shape).ge(draw.oneOf([0, 0.03, 0.12, 0.3, 0.5]));
      const values = Tensor.uniform(shape, -1, 1, { dtype });
      if (draw.int(0, 7) === 7) values.value[0] = NaN;
      return [0, SMALLEST[dtype]].map((filler) => values.maskedFill(dropped, filler));
    },
  };
}

function assertSameNumbers(draw, compute, [sparse, dense]) {
  const threads = getNumThreads();
  setNumThreads(draw.oneOf([1, 2, 3]));
  const [got, expected] = [sparse, dense].map((operand) => compute(operand).contiguous().value);
  setNumThreads(threads);
  // Against an infinity, a zero gives NaN where its stand-in gives an infinity.
  const agree = (a, b) => (Number.isFinite(a) ? a === b : !Number.isFinite(b));
  const wrong = expected.findIndex((value, i) => !agree(value, got[i]));
  assert.equal(wrong, -1, `element ${wrong} is ${got[wrong]}, not ${expected[wrong]}`);
}

function productSizes(draw) {
  const rows = draw.oneOf([24, 32, 61, 64, 130, 259]);
  const columns = draw.oneOf([16, 33, 48, 64, 75, 96, 112, 131]);
  return [rows, columns, draw.oneOf([63, 64, 65, 128, 135, 257, rows < 100 ? 790 : 200])];
}

function product(draw) {
  const make = maker(draw);
  const [m, n, k] = productSizes(draw);
  const lefts = draw.flag() ? make.twins([m, k]) : make.twins([k, m]).map((left) => left.t());
  const weight = draw.flag() ? make.factor([n, k]) : make.factor([k, n]).t();
  const bias = draw.maybe(make.small(draw.oneOf([[n], [m, n]])));
  assertSameNumbers(draw, (left) => left.linear(weight, bias), lefts);
}

/** The second use of the weight adds to the first one's gradient inside the product. */
function summedGradient(draw) {
  const make = maker(draw);
  const [outputs, inputs, rows] = productSizes(draw);
  const [x, z] = [make.factor([rows, inputs]), make.small([rows, inputs])];
  const bothUses = (weight) => x.linear(weight).add(z.linear(weight));
  const weight = make.small([outputs, inputs]);
  const gradient = (seed) => autograd.vjp(bothUses, [weight], seed)[1][0];
  assertSameNumbers(draw, gradient, make.twins([rows, outputs]));
}

function convolutionOf(draw, channels, filters) {
  const groups = draw.oneOf([1, 1, 2]);
  const side = draw.oneOf([6, 9, 18]);
  const pair = (most) => [draw.int(1, most), draw.int(1, most)];
  const geometry = [pair(2), [draw.int(0, 2), draw.int(0, 2)], pair(2), groups];
  return {
    xShape: [side > 9 ? 1 : 5, groups * channels, side, side + 1],
    weightShape: [groups * filters, channels, ...pair(3)],
    convolve: (x, weight, bias) => x.conv2d(weight, bias, ...geometry),
  };
}

function convolution(draw) {
  const make = maker(draw);
  const sizes = [draw.oneOf([5, 16, 30, 40]), draw.oneOf([32, 60, 64, 67])];
  const { xShape, weightShape, convolve } = convolutionOf(draw, ...sizes);
  const weight = make.factor(weightShape);
  const bias = draw.maybe(make.small([weightShape[0]]));
  const inputs = make.twins(xShape);
  assertSameNumbers(draw, (x) => convolve(x, weight, bias), inputs);
  const seed = make.factor(convolve(inputs[0], weight).shape);
  const weightGradient = (x) => autograd.vjp((w) => convolve(x, w), [weight], seed)[1][0];
  assertSameNumbers(draw, weightGradient, inputs);
}

function convolutionInputGradient(draw) {
  const make = maker(draw);
  const sizes = [draw.oneOf([32, 60, 67]), draw.oneOf([32, 70])];
  const { xShape, weightShape, convolve } = convolutionOf(draw, ...sizes);
  const [x, weight] = [make.small(xShape), make.factor(weightShape)];
  const gradient = (seed) => autograd.vjp((input) => convolve(input, weight), [x], seed)[1][0];
  assertSameNumbers(draw, gradient, make.twins(convolve(x, weight).shape));
}

module.exports = {
  checks: [product, summedGradient, convolution, convolutionInputGradient].map((check) => ({
    name: check.name,
    run() {
      const paths = pathsOf(() => forAll(check.name, check === product ? 60 : 20, check));
      // OpenBLAS takes the large products, which are those that have enough zeros to skip.
      if (info().blas === "builtin") assert.ok(paths.includes("SPARSE"), "no zeros were skipped");
    },
  })),
};
