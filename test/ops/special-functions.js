"use strict";
// The error function and its relatives in float64, which JavaScript lacks.

const { PI, abs, exp, sqrt } = Math;

const SERIES_LIMIT = 2;

function erfBySeries(x) {
  let total = 0;
  for (let n = 0, term = x; total + term !== total; term *= (2 * x * x) / (2 * ++n + 1)) {
    total += term;
  }
  return (2 / sqrt(PI)) * exp(-x * x) * total;
}

function erfcByContinuedFraction(x) {
  let tail = x;
  for (let n = 80; n > 0; n--) tail = x + n / 2 / tail;
  return exp(-x * x) / sqrt(PI) / tail;
}

function erfc(x) {
  if (abs(x) < SERIES_LIMIT) return 1 - erfBySeries(x);
  return x < 0 ? 2 - erfcByContinuedFraction(-x) : erfcByContinuedFraction(x);
}

function erf(x) {
  return abs(x) < SERIES_LIMIT ? erfBySeries(x) : 1 - erfc(x);
}

/** By Newton's method. */
function erfinv(y) {
  let x = 0;
  for (let i = 0; i < 12; i++) x -= ((erf(x) - y) * sqrt(PI) * exp(x * x)) / 2;
  return x;
}

module.exports = { erf, erfc, erfinv };
