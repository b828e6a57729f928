"use strict";
// The error bounds that the docs state for the vectorized float32 functions.

const assert = require("node:assert/strict");

const { Tensor } = require("../../lib");
const { worstError, worstPairError } = require("./ulp");

const ALMOST_ONE = 1 - 2 ** -24;

/** The function, its bound in ulps, and the lowest and highest inputs that the bound covers. */
const BOUNDS = [
  ["exp", 1.1],
  ["expm1", 1.7],
  ["log", 1],
  ["log1p", 1.5],
  ["tanh", 1.5],
  ["erf", 2.6],
  ["erfc", 8.5],
  ["sigmoid", 2.5, -87],
  ["gelu", 10, -4],
  ["gelu", 70, -13],
  ["log2", 1.2],
  ["log10", 1.2],
  ["exp2", 1.2],
  ...["sin", "cos", "acos", "atan", "sinh", "cosh"].map((name) => [name, 1.8]),
  ...["asin", "asinh", "acosh", "atanh", "softplus"].map((name) => [name, 2.6]),
  ["erfinv", 3.5, -ALMOST_ONE, ALMOST_ONE],
  ["tan", 3.5],
  ["mish", 5, -87],
];

const SPECIAL = [NaN, Infinity, -Infinity, 0, -0];
const AT_SPECIAL = {
  exp: [NaN, Infinity, 0, 1, 1],
  expm1: [NaN, Infinity, -1, 0, -0],
  log: [NaN, Infinity, NaN, -Infinity, -Infinity],
  log1p: [NaN, Infinity, NaN, 0, -0],
  tanh: [NaN, 1, -1, 0, -0],
  erf: [NaN, 1, -1, 0, -0],
  erfc: [NaN, 0, 2, 1, 1],
  sigmoid: [NaN, 1, 0, 0.5, 0.5],
  gelu: [NaN, Infinity, NaN, 0, -0],
  mish: [NaN, Infinity, NaN, 0, -0],
  softplus: [NaN, Infinity, 0, Math.fround(Math.LN2), Math.fround(Math.LN2)],
  exp2: [NaN, Infinity, 0, 1, 1],
};

for (const name of "log2 log10 sin cos tan asin acos atan sinh cosh asinh acosh atanh".split(" "))
  AT_SPECIAL[name] = SPECIAL.map((x) => Math.fround(Math[name](x)));

const bounds = BOUNDS.map(([name, bound, low, high]) => ({
  name: `${name} is within ${bound} ulps`,
  run() {
    const { ulps, at } = worstError(name, low, high);
    assert.ok(ulps <= bound, `${ulps} ulps at ${at}`);
    assert.ok(ulps > bound / 2, `the bound is loose: the worst error is ${ulps} ulps`);
  },
}));

// Repeated, so that each value goes through the vector loop and through its remainder.
const repeated = (values) => Array(9).fill(values).flat();

const specials = Object.entries(AT_SPECIAL).map(([name, want]) => ({
  name: `${name} of special values`,
  run: () => assert.deepEqual(new Tensor(repeated(SPECIAL))[name]().val(), repeated(want)),
}));

/** Below these inputs the true result is next to nothing, and may be flushed to zero. */
const tails = [
  ["sigmoid", -87],
  ["gelu", -13],
].map(([name, from]) => ({
  name: `${name} is within 1e-37 below ${from}`,
  run() {
    const x = Tensor.linspace(from - 30, from, 30001).cat([-1e10, -3e38]);
    const error = x.cast("float64")[name]().sub(x[name]()).abs().max().val();
    assert.ok(error < 1e-37, `off by ${error}`);
  },
}));

const withNegatives = (values) => values.flatMap((value) => [value, -value]);
const series = (count, term) => Array.from({ length: count }, (_, i) => term(i));

const EDGES = [NaN, Infinity, 0, 1e-45, 1e-40, 0.5, ALMOST_ONE, 1, 1 + 2 ** -23, 2, 3, 3.4e38];
/** Every size, closely near 1, and the whole numbers whose parity float32 is about to lose. */
const OPERANDS = withNegatives([
  ...EDGES,
  ...series(120, (i) => 1e-44 * 4.87 ** i),
  ...series(80, (i) => 0.4 + i / 57),
  ...series(30, (i) => 1.19 ** i),
  ...series(6, (i) => 2 ** 24 - 3 + i),
]);

const pairs = [
  ["pow", Math.pow, 1],
  ["atan2", Math.atan2, 1.8],
  ["remainder", (x, y) => x % y, 0],
].map(([name, formula, bound]) => ({
  name: `${name} is within ${bound} ulps, and right at the edges`,
  run() {
    const { ulps, at } = worstPairError(name, formula, OPERANDS, OPERANDS);
    assert.ok(ulps <= bound, `${ulps} ulps at ${at}`);
  },
}));

const exactness = [
  {
    name: "a long product is exact, wherever its extreme factors lie",
    run() {
      const product = (factor) => new Tensor(series(203, factor)).prod().item();
      const inBlocks = (i) => (i % 3 === 0 ? -2 : 1);
      assert.equal(product(inBlocks), 2 ** 68);
      // The even factors alone would overflow a double, and the odd ones underflow it.
      const alternating = (i) => (i % 2 ? 2 ** -100 : 2 ** 100);
      assert.equal(product(alternating), 2 ** 100);
      const withOne = (value) => product((i) => (i === 70 ? value : 1));
      assert.deepEqual([0, -Infinity, NaN].map(withOne), [0, -Infinity, NaN]);
    },
  },
  {
    name: "whole powers and logarithms are exact",
    run() {
      const exponents = series(11, (i) => i);
      for (const base of [2, 3, -5, 10]) {
        const powers = exponents.map((exponent) => base ** exponent);
        assert.deepEqual(new Tensor(base).pow(exponents).val(), powers);
      }
      assert.deepEqual(new Tensor(10).pow(exponents).log10().val(), exponents);
      const wide = series(277, (i) => i - 149);
      assert.deepEqual(new Tensor(wide).exp2().log2().val(), wide);
    },
  },
  {
    name: "a power of 0.5 is JavaScript's, not a square root",
    run() {
      const values = [...SPECIAL, -1, 9];
      assert.deepEqual(
        new Tensor(repeated(values)).pow(0.5).val(),
        repeated(values).map((x) => x ** 0.5),
      );
    },
  },
  {
    name: "angles next to multiples of a right angle keep their relative accuracy",
    run() {
      const x = Tensor.arange(1, 2 ** 22, 13, { dtype: "float64" })
        .mul(Math.PI / 2)
        .cast("float32");
      for (const name of ["sin", "cos", "tan"]) {
        const error = x[name]().div(x.cast("float64")[name]()).sub(1).abs().max().val();
        assert.ok(error < 3.5 * 2 ** -23, `${name} is off by ${error}`);
      }
    },
  },
  {
    name: "a huge angle changes neither its neighbours' values nor their gradients",
    run() {
      const ordinary = series(300, (i) => i / 7);
      const [plain, mixed] = [ordinary, ordinary.with(123, 1e30)].map((values) => {
        const x = new Tensor(values, { requiresGrad: true });
        x.sin().mul(x.detach().sign()).sum().backward();
        return [x.sin().val(), x.grad.val()];
      });
      const huge = [Math.sin, Math.cos].map((it) => Math.fround(it(Math.fround(1e30))));
      assert.deepEqual(
        mixed,
        plain.map((values, i) => values.with(123, huge[i])),
      );
    },
  },
];

exports.checks = [...bounds, ...specials, ...tails, ...pairs, ...exactness];
