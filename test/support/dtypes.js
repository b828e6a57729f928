"use strict";
// The dtypes, stated apart from the library.

const { abs, floor, fround, log2, max, sign } = Math;

/** In order of promotion. */
// prettier-ignore
const DTYPES = ["uint8", "uint16", "uint32", "int8", "int16", "int32", "float16", "bfloat16", "float32", "float64"];
const FLOATS = DTYPES.filter((dtype) => dtype.includes("float"));

/** The nearest float with these bits of fraction and this largest exponent, with ties to even. */
function roundToFloat(value, fractionBits, topExponent) {
  if (Number.isNaN(value)) return value;
  const size = abs(value);
  if (size >= 2 ** topExponent * (2 - 2 ** -(fractionBits + 1))) return sign(value) * Infinity;
  const spacing = 2 ** (max(floor(log2(size)), 1 - topExponent) - fractionBits);
  const below = floor(size / spacing);
  const excess = size / spacing - below;
  const roundsUp = excess > 0.5 || (excess === 0.5 && below % 2 === 1);
  return sign(value) * (roundsUp ? below + 1 : below) * spacing;
}

const roundToHalf = (value) => roundToFloat(value, 10, 15);

/** What a number becomes when it is stored in each dtype. */
const STORE = {
  uint8: (value) => value & 0xff,
  uint16: (value) => value & 0xffff,
  uint32: (value) => value >>> 0,
  int8: (value) => (value << 24) >> 24,
  int16: (value) => (value << 16) >> 16,
  int32: (value) => value | 0,
  float16: roundToHalf,
  bfloat16: (value) => roundToFloat(value, 7, 127),
  float32: fround,
  float64: (value) => value,
};

function promote(dtypes) {
  const last = DTYPES.findLast((dtype) => dtypes.includes(dtype));
  return last === "bfloat16" && dtypes.includes("float16") ? "float32" : last;
}

/** The dtype of a result that need not be whole. */
const real = (dtype) => (FLOATS.includes(dtype) ? dtype : "float32");
/** The dtype of a sum or a product of many elements. */
const total = (dtype) => (/int(8|16)/.test(dtype) ? "int32" : dtype);

module.exports = { DTYPES, FLOATS, STORE, promote, real, total, roundToHalf };
