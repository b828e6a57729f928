"use strict";
// The formulas that the cases were recorded with. Changing one invalidates the cases.

const SPELLED = new Map([
  ["NaN", NaN],
  ["Inf", Infinity],
  ["-Inf", -Infinity],
  ["-0", -0],
]);
const MODULUS = 2 ** 31 - 1;

/** JSON has no NaN, infinities or negative zero, so the cases spell them. */
function decode(value) {
  return SPELLED.has(value) ? SPELLED.get(value) : value;
}

function sizeOf(shape) {
  return shape.reduce((size, length) => size * length, 1);
}

/** Element `i` of the upstream gradient, and of the weights of a digest. */
function weightAt(i) {
  return (((7 * i + 5 * Math.floor(i / 23) + 3) % 23) - 9.5) / 8;
}

/** Where a tensor too large to record in full was sampled. */
function sampledPositions(count) {
  const positions = [0, 1];
  for (let i = 1; i <= 10; i++) positions.push(Math.floor(((i * 0.6180339887) % 1) * count));
  return positions.concat([8, 4, 3, 2, 1].map((fromEnd) => count - fromEnd));
}

/** The Park-Miller generator, less its first two numbers. */
function uniformStream(seed) {
  let state = (seed % (MODULUS - 1)) + 1;
  const next = () => {
    state = (state * 48271) % MODULUS;
    return state / MODULUS;
  };
  next();
  next();
  return next;
}

function inputValues({ shape, dtype, data, seed, range, whole }) {
  if (data) return data.map(decode);
  const [low, high] = range;
  const next = uniformStream(seed);
  const round = whole || dtype?.includes("int") ? Math.floor : Math.fround;
  return Array.from({ length: sizeOf(shape) }, () => round(low + (high - low) * next()));
}

/** New values for one entry of a state dict. Variances stay positive. */
function seededWeights(key, values, seed) {
  let hash = seed;
  for (let i = 0; i < key.length; i++) hash = (hash * 31 + key.charCodeAt(i)) % 1000003;
  const next = uniformStream(hash);
  const low = key.endsWith("Var") ? 0.5 : -0.5;
  const refill = (entry) => (Array.isArray(entry) ? entry.map(refill) : Math.fround(low + next()));
  return refill(values);
}

module.exports = { decode, inputValues, sampledPositions, seededWeights, sizeOf, weightAt };
