"use strict";
// The error bounds that the docs state for the vectorized float32 functions.

const assert = require("node:assert/strict");

const { Tensor } = require("../../lib");
const { worstError } = require("./ulp");

/** The function, its bound in ulps, and the lowest input that the bound covers. */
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
};

const bounds = BOUNDS.map(([name, bound, low]) => ({
  name: `${name} is within ${bound} ulps`,
  run() {
    const { ulps, at } = worstError(name, low);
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

exports.checks = [...bounds, ...specials, ...tails];
