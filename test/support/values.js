"use strict";
// Making, reading and comparing lists of numbers.

const { FLOATS, STORE } = require("./dtypes");

const { abs, imul, max } = Math;
const { isFinite } = Number;

const TOLERANCES = { float64: 1e-11, float32: 2e-5, float16: 5e-3, bfloat16: 4e-2 };

/** A repeatable stream of numbers in [0, 1). */
function randomStream(seed) {
  let state = seed;
  return () => {
    state = (state + 0x9e3779b9) | 0;
    let bits = imul(state ^ (state >>> 16), 0x85ebca6b);
    bits = imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** A tensor's elements in row-major order. */
function valuesOf(tensor) {
  return tensor.toJSON().value;
}

/**
 * Throws unless `got` is `want` as stored in `dtype`. Floats may be off by `tolerance`, relative to
 * the value plus the typical magnitude. An integer may fall on either side of a value that is whole
 * but for rounding error.
 */
function assertClose(what, got, want, dtype = "float64", tolerance = TOLERANCES[dtype]) {
  if (got.length !== want.length) {
    throw new Error(`${what} has ${got.length} elements, expected ${want.length}`);
  }
  const store = STORE[dtype];
  const total = want.reduce((sum, value) => (isFinite(value) ? sum + abs(value) : sum), 0);
  const scale = max(1, total / want.length);
  const isNear = FLOATS.includes(dtype)
    ? (a, b) => (isFinite(b) ? abs(a - b) <= tolerance * (abs(b) + scale) : Object.is(a, b))
    : (a, b) => a === store(b + 1e-9) || a === store(b - 1e-9);
  for (let i = 0; i < want.length; i++) {
    if (got[i] !== store(want[i]) && !isNear(got[i], want[i])) {
      throw new Error(`${what}[${i}] is ${got[i]}, expected ${want[i]} as ${dtype}`);
    }
  }
}

module.exports = { assertClose, randomStream, valuesOf };
