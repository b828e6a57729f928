"use strict";

const REALS = ["float32", "float64"];
const ALL_DTYPES = ["uint8", "uint16", "uint32", "int8", "int16", "int32", "float16", ...REALS];

function sample(name, shapes, run, options = {}) {
  return { name: `${name} ${JSON.stringify(shapes)}`, shapes, run, ...options };
}

/** Puts NaN and both infinities among numbers that lie in [-2, 2]. */
function withSpecialValues(x) {
  return x
    .maskedFill(x.gt(1.9), NaN)
    .maskedFill(x.lt(-1.8), -Infinity)
    .maskedFill(x.abs().lt(0.1), Infinity);
}

module.exports = { ALL_DTYPES, REALS, sample, withSpecialValues };
