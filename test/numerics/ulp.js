"use strict";
// Measures the vectorized float32 functions against Math, or else float64, which is the C library's.

const { Tensor } = require("../../lib");

const { abs, floor, fround, log2, max } = Math;

/** Every this many float32 bit patterns is tried. ULP_STRIDE=1 tries them all. */
const STRIDE = Number(process.env.ULP_STRIDE ?? 4093);
const BATCH = 2 ** 20;
const INFINITY_BITS = 0x7f800000;

const spacingAt = (value) => 2 ** (max(floor(log2(abs(value))), -126) - 23);

function ulpError(got, want) {
  if (got === fround(want) || (got !== got && want !== want)) return 0;
  const error = abs(got - want) / spacingAt(want);
  return error === error ? error : Infinity;
}

/** Batches of numbers from low to high: spread over the exponents, then evenly around zero. */
function* sweep(low, high) {
  for (const sign of [1, -1]) {
    for (let start = 0; start < INFINITY_BITS; start += BATCH * STRIDE) {
      const bits = new Uint32Array(Math.min(BATCH, (INFINITY_BITS - start) / STRIDE));
      for (let i = 0; i < bits.length; i++) bits[i] = start + i * STRIDE;
      const values = new Float32Array(bits.buffer);
      yield new Tensor(values).mul(sign).clip(low, high);
    }
  }
  yield Tensor.linspace(-12, 12, BATCH / 4).clip(low, high);
}

/** The largest error in units in the last place, and where it is. */
function worstOf(got, want, ...inputs) {
  let worst = { ulps: 0, at: NaN };
  for (let i = 0; i < got.length; i++) {
    const ulps = ulpError(got[i], want[i]);
    if (ulps > worst.ulps) worst = { ulps, at: inputs.map((values) => values[i]) };
  }
  return worst;
}

const worse = (a, b) => (b.ulps > a.ulps ? b : a);

function reference(name, x) {
  if (!Math[name]) return x.cast("float64")[name]().value;
  const values = Float64Array.from(x.value);
  for (let i = 0; i < values.length; i++) values[i] = Math[name](values[i]);
  return values;
}

function worstError(name, low = -Infinity, high = Infinity) {
  const errorIn = (x) => worstOf(x[name]().value, reference(name, x), x.value);
  return Array.from(sweep(low, high), errorIn).reduce(worse);
}

/** Over every pair of these numbers. */
function worstPairError(name, formula, lefts, rights) {
  const shape = [lefts.length, rights.length];
  const [a, b] = [new Tensor(lefts).unsqueeze(1), new Tensor(rights)];
  const [x, y] = [a, b].map((it) => it.expand(shape).clone().value);
  const want = Float64Array.from(x, (value, i) => formula(value, y[i]));
  const got = a[name](b).value;
  const flipped = got.findIndex(
    (value, i) => value === 0 && Math.sign(1 / value) !== Math.sign(1 / want[i]),
  );
  if (flipped >= 0) return { ulps: Infinity, at: [x[flipped], y[flipped]] };
  return worstOf(got, want, x, y);
}

module.exports = { worstError, worstPairError };
