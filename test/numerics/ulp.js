"use strict";
// Measures the vectorized float32 functions against float64, which is the C library's.

const { Tensor } = require("../../lib");

const { abs, floor, fround, log2, max } = Math;

/** Every this many float32 bit patterns is tried. ULP_STRIDE=1 tries them all. */
const STRIDE = Number(process.env.ULP_STRIDE ?? 2039);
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
  yield Tensor.linspace(-12, 12, BATCH / 2).clip(low, high);
}

/** The largest error in units in the last place, and where it is. */
function worstError(name, low = -Infinity, high = Infinity) {
  let worst = { ulps: 0, at: NaN };
  for (const x of sweep(low, high)) {
    const [got, want] = [x, x.cast("float64")].map((it) => it[name]().value);
    for (let i = 0; i < got.length; i++) {
      const ulps = ulpError(got[i], want[i]);
      if (ulps > worst.ulps) worst = { ulps, at: x.value[i] };
    }
  }
  return worst;
}

module.exports = { worstError };
