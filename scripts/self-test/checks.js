"use strict";
// The self-test's checks. Sizes are odd, to leave ragged edges after the vector loops and tiles.

const {
  Optim,
  Tensor,
  autocast,
  getNumThreads,
  info,
  linalg,
  setNumThreads,
} = require("../../lib");
const {
  attend,
  convolve,
  descend,
  multiply,
  softmax,
  tabulate,
  transpose,
} = require("./reference");

/**
 * @typedef {import("../../lib/types").Tensor} AnyTensor
 * @typedef {"float32" | "float64"} Real
 * @typedef {(dtype: Real) => [result: AnyTensor, expected: Float64Array]} Trial
 * @typedef {{ name: string, run: () => void }} Check
 */

const TOLERANCES = { float32: 2e-5, float64: 1e-11 };

/**
 * A tensor and its values. They are multiples of 1/128 inside (-1, 1), which bfloat16 holds too.
 * @param {number[]} shape
 * @param {Real} dtype
 * @returns {[AnyTensor, Float64Array]}
 */
function sample(shape, dtype, seed = 1) {
  const count = shape.reduce((product, length) => product * length);
  let state = count + seed;
  const values = tabulate(count, () => {
    state = (state * 48271) % (2 ** 31 - 1);
    return ((state % 255) - 127) / 128;
  });
  return [new Tensor(Array.from(values), { shape, dtype }), values];
}

/**
 * @param {AnyTensor} result
 * @param {ArrayLike<number>} expected
 * @param {number} tolerance
 */
function compare(result, expected, tolerance) {
  const values = result.contiguous().value;
  if (values.length !== expected.length)
    throw new Error(`${values.length} elements, not ${expected.length}`);
  for (let i = 0; i < values.length; i++) {
    if (!(Math.abs(values[i] - expected[i]) <= tolerance * (1 + Math.abs(expected[i]))))
      throw new Error(`element ${i} is ${values[i]}, not ${expected[i]}`);
  }
}

/** @type {(rows: number, inner: number, columns: number) => Trial} */
const product = (rows, inner, columns) => (dtype) => {
  const [[a, left], [b, right]] = [sample([rows, inner], dtype), sample([inner, columns], dtype)];
  return [a.matmul(b), multiply(left, right, inner)];
};

/** @type {(channels: number, stride: number) => Trial} */
const convolution = (channels, stride) => (dtype) => {
  const side = 19;
  const [x, image] = sample([1, channels, side, side], dtype);
  const [weight, filters] = sample([35, channels, 3, 3], dtype);
  // Outputs near 1 leave Winograd's algorithm room for its rounding.
  const scaled = filters.map((value) => value / 8);
  return [x.conv2d(weight.div(8), undefined, stride, 1), convolve(image, scaled, { side, stride })];
};

/** @type {(op: (x: AnyTensor) => AnyTensor, reference: (x: number) => number) => Trial} */
const elementwise = (op, reference) => (dtype) => {
  const [x, values] = sample([1021], dtype);
  return [op(x.mul(8)), values.map((value) => reference(value * 8))];
};

/** @type {Record<string, Trial>} */
const TRIALS = {
  product: product(67, 131, 83),
  "matrix times column": product(67, 131, 1),
  "row times matrix": product(1, 131, 83),
  "product of transposes"(dtype) {
    const [[a, left], [b, right]] = [sample([131, 67], dtype), sample([83, 131], dtype)];
    return [a.t().matmul(b.t()), multiply(transpose(left, 67), transpose(right, 131), 131)];
  },
  "product with many zeros"(dtype) {
    const [[a, left], [b, right]] = [sample([67, 301], dtype), sample([301, 83], dtype)];
    const sparse = left.map((value) => Math.max(value - 0.5, 0));
    return [a.sub(0.5).relu().matmul(b), multiply(sparse, right, 301)];
  },
  convolution: convolution(33, 1),
  "strided convolution": convolution(5, 2),
  exp: elementwise((x) => x.exp(), Math.exp),
  tanh: elementwise((x) => x.tanh(), Math.tanh),
  sin: elementwise((x) => x.sin(), Math.sin),
  floor: elementwise((x) => x.floor(), Math.floor),
  "log of a square root": elementwise(
    (x) => x.add(8).sqrt().log(),
    (x) => Math.log(x + 8) / 2,
  ),
  // Processors disagree on how a negative number converts to an unsigned one.
  "cast to uint8": elementwise(
    (x) => x.cast("uint8"),
    (x) => x & 255,
  ),
  "column sums"(dtype) {
    const [x, values] = sample([131, 83], dtype);
    return [x.sum(0), multiply(new Float64Array(131).fill(1), values, 131)];
  },
  softmax(dtype) {
    const [x, values] = sample([31, 259], dtype);
    // exp overflows float32 here, unless the largest is taken off first.
    const scaled = values.map((value) => value * 128);
    return [x.mul(128).softmax(-1), softmax(scaled, 259)];
  },
  attention(dtype) {
    const [[q, query], [k, key], [v, value]] = [1, 2, 3].map((i) => sample([1, 67, 24], dtype, i));
    return [q.scaledDotProductAttention(k, v, undefined, 0, true), attend(query, key, value, 24)];
  },
  gradient(dtype) {
    const [[x, inputs], [w, weights]] = [sample([37, 21], dtype), sample([21, 19], dtype)];
    w.requiresGrad = true;
    x.matmul(w).tanh().sum().backward();
    const slopes = multiply(inputs, weights, 21).map((sum) => 1 - Math.tanh(sum) ** 2);
    return [/** @type {AnyTensor} */ (w.grad), multiply(transpose(inputs, 21), slopes, 37)];
  },
  Adam(dtype) {
    const [w, weights] = sample([1021], dtype);
    const [lr, steps] = [0.001, 5];
    w.requiresGrad = true;
    const optimizer = new Optim.Adam([w], { lr });
    for (let step = 0; step < steps; step++) {
      optimizer.zeroGrad();
      w.square().sum().backward();
      optimizer.step();
    }
    return [w, weights.map((weight) => descend(weight, { lr, steps }))];
  },
  threads(dtype) {
    const before = getNumThreads();
    // Three divide no work evenly.
    setNumThreads(3);
    try {
      const [sums, expected] = product(263, 31, 257)(dtype);
      return [sums.tanh(), expected.map(Math.tanh)];
    } finally {
      setNumThreads(before);
    }
  },
};

/** @type {Trial} */
function solve(dtype) {
  const [[a, matrix], [x, solution]] = [sample([37, 37], dtype), sample([37, 3], dtype)];
  // A heavy diagonal keeps the system well conditioned.
  const heavy = matrix.map((value, i) => value + (i % 38 === 0 ? 16 : 0));
  const b = new Tensor(Array.from(multiply(heavy, solution, 37)), { shape: x.shape, dtype });
  return [linalg.solve(a.add(Tensor.eye(37).mul(16)), b), solution];
}

/** @type {Trial} */
function svd(dtype) {
  const [a, matrix] = sample([61, 43], dtype);
  const [u, values, vh] = linalg.svd(a, false);
  return [u.mul(values).matmul(vh), matrix];
}

function hasLapack() {
  try {
    linalg.inv([[1]]);
    return true;
  } catch (error) {
    // Any other error is for the checks to report.
    return !/needs LAPACK/.test(/** @type {Error} */ (error).message);
  }
}

/** @type {(name: string, trial: Trial, dtype: Real) => Check} */
const checkOf = (name, trial, dtype) => ({
  name: `${dtype} ${name}`,
  run: () => compare(...trial(dtype), TOLERANCES[dtype]),
});

/** @type {(name: string, trial: Trial) => Check[]} */
const inBothDtypes = (name, trial) => [
  checkOf(name, trial, "float32"),
  checkOf(name, trial, "float64"),
];

/** @type {Trial} */
function narrowWeights(dtype) {
  const [[x, row], [w, weights]] = [sample([1, 131], dtype), sample([131, 83], dtype)];
  return [x.matmul(w.cast("bfloat16")), multiply(row, weights, 131)];
}

/** @type {Trial} */
const narrowProduct = (dtype) => autocast(() => product(131, 131, 131)(dtype));

/** @returns {{ checks: Check[], without: string[] }} The latter is what this machine lacks. */
function listChecks() {
  const checks = Object.entries(TRIALS).flatMap(([name, trial]) => inBothDtypes(name, trial));
  checks.push(checkOf("product with bfloat16 weights", narrowWeights, "float32"));
  const without = [];
  if (info().bfloat16 === "none") without.push("bfloat16 autocast");
  else checks.push(checkOf("product under autocast", narrowProduct, "float32"));
  if (hasLapack())
    checks.push(...inBothDtypes("linalg.solve", solve), ...inBothDtypes("linalg.svd", svd));
  else without.push("linalg");
  return { checks, without };
}

module.exports = { listChecks };
