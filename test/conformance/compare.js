"use strict";
// Compares what a case produced, as plain data, with what was recorded.

const { inspect } = require("node:util");

const { decode, sampledPositions, sizeOf, weightAt } = require("./numbers");

const { abs, max, sqrt } = Math;
const { isFinite } = Number;
const TOLERANCES = { float32: 1e-5, float64: 1e-11 };

function mismatch(where, got, want) {
  const show = (value) => inspect(value, { maxArrayLength: 8, breakLength: Infinity });
  throw new Error(`${where} is ${show(got)}, expected ${show(want)}`);
}

function toleranceFor(testCase, dtype = "float64") {
  return dtype in TOLERANCES ? (testCase.tol ?? TOLERANCES[dtype]) : 0;
}

function isClose(testCase, got, want, tolerance, scale) {
  if (got === want) return !testCase.signedZero || Object.is(got, want);
  if (!isFinite(got) || !isFinite(want)) return Object.is(got, want);
  return abs(got - want) <= tolerance * (abs(want) + (testCase.relative ? 0 : scale));
}

function sumOverFinite(values, term) {
  return values.reduce((sum, value, i) => (isFinite(value) ? sum + term(value, i) : sum), 0);
}

function compareDigest(testCase, where, values, want, tolerance, scale) {
  const nonFinite = values.length - sumOverFinite(values, () => 1);
  if (nonFinite !== (want.nonFinite ?? 0)) {
    mismatch(`the non-finite count of ${where}`, nonFinite, want.nonFinite ?? 0);
  }
  const digest = sumOverFinite(values, (value, i) => value * weightAt(i));
  const digestScale = sumOverFinite(values, abs) + scale * sqrt(values.length);
  if (!isClose(testCase, digest, want.digest, tolerance, digestScale)) {
    mismatch(`the digest of ${where}`, digest, want.digest);
  }
}

function compareTensor(testCase, where, got, want) {
  if (!got?.data) mismatch(where, got, "a tensor");
  if (got.shape.join() !== want.shape.join()) mismatch(`${where}.shape`, got.shape, want.shape);
  if (want.dtype && got.dtype !== want.dtype) mismatch(`${where}.dtype`, got.dtype, want.dtype);
  const count = sizeOf(want.shape);
  if (got.data.length !== count) mismatch(`the size of ${where}`, got.data.length, count);

  const recorded = want.data.map(decode);
  const scale = max(1, sumOverFinite(recorded, abs) / recorded.length);
  const tolerance = toleranceFor(testCase, want.dtype);
  const sampled = "digest" in want;
  const positions = sampled ? sampledPositions(count) : [...recorded.keys()];
  for (const [i, position] of positions.entries()) {
    if (!isClose(testCase, got.data[position], recorded[i], tolerance, scale)) {
      mismatch(`${where}[${position}]`, got.data[position], recorded[i]);
    }
  }
  if (sampled) compareDigest(testCase, where, got.data, want, tolerance, scale);
}

function compareMembers(testCase, where, got, want) {
  const outline = (value) => `${Array.isArray(value)} ${Object.keys(value).sort()}`;
  if (!got || outline(got) !== outline(want)) mismatch(where, got, want);
  for (const key of Object.keys(want)) compare(testCase, `${where}[${key}]`, got[key], want[key]);
}

/** Throws at the first difference. */
function compare(testCase, where, got, want) {
  if (want?.shape && want.data) {
    compareTensor(testCase, where, got, want);
  } else if (want !== null && typeof want === "object") {
    compareMembers(testCase, where, got, want);
  } else if (typeof got === "number" && typeof decode(want) === "number") {
    if (!isClose(testCase, got, decode(want), toleranceFor(testCase), 1))
      mismatch(where, got, want);
  } else if (got !== want) {
    mismatch(where, got, want);
  }
}

module.exports = { compare };
