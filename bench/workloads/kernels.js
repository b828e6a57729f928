"use strict";

// Describes single ops. Byte counts are the least traffic possible: each operand read once and
// the result written once.

/**
 * @typedef {object} MatmulConfig
 * @property {number[]} left the shape as stored, before any transposition
 * @property {number[]} right
 * @property {boolean[]} transposed for the left and the right operand
 * @property {"float32" | "float64"} dtype
 */
/** @typedef {"exp" | "tanh" | "gelu" | "softmax" | "sort"} UnaryOp */

const SECONDS = 1.5;
const FLOAT32_BYTES = 4;
const BFLOAT16_TOLERANCE = 2e-2;
const FLOAT64_TOLERANCE = 1e-10;
// Many standard errors of the mean and variance of a million samples.
const MOMENT_TOLERANCE = 0.03;

/** @param {number[]} shape */
const size = (shape) => shape.reduce((product, length) => product * length, 1);
/** @param {number[]} shape */
const text = (shape) => shape.join("x");

/**
 * @param {string} name
 * @param {string} kind
 * @param {object} config
 * @param {number} [elementsMoved]
 * @returns {import(".").Workload}
 */
function kernel(name, kind, config, elementsMoved) {
  const bytes = elementsMoved && elementsMoved * FLOAT32_BYTES;
  return { name, kind, config, bytes, seconds: SECONDS, checkedSteps: 1 };
}

/**
 * An m by k matrix times a k by n one.
 * @param {number} m
 * @param {number} k
 * @param {number} n
 * @param {{ batch?: number[], layout?: "NN" | "NT" | "TN" | "TT",
 *   dtype?: MatmulConfig["dtype"] }} [options] T in the layout marks a transposed operand
 * @returns {import(".").Workload}
 */
function matmul(m, k, n, { batch = [], layout = "NN", dtype = "float32" } = {}) {
  const transposed = [...layout].map((letter) => letter === "T");
  const left = [...batch, ...(transposed[0] ? [k, m] : [m, k])];
  const right = [...batch, ...(transposed[1] ? [n, k] : [k, n])];
  const name = [
    `matmul ${text([m, k, n])}`,
    ...(batch.length > 0 ? [`batch ${text(batch)}`] : []),
    ...(layout === "NN" ? [] : [layout]),
    ...(dtype === "float32" ? [] : [dtype]),
  ].join(", ");
  return {
    ...kernel(name, "matmul", { left, right, transposed, dtype }),
    flops: 2 * size([...batch, m, k, n]),
    ...(dtype === "float64" && { isFloat64: true, tolerance: FLOAT64_TOLERANCE }),
  };
}

/**
 * Bound by reading the matrix, so it is rated in bytes.
 * @param {number} m
 * @param {number} k
 */
function matrixVector(m, k) {
  const config = { left: [m, k], right: [k], transposed: [false, false], dtype: "float32" };
  return kernel(`matmul ${text([m, k])} by vector`, "matmul", config, m * k + m + k);
}

/**
 * @param {number[]} left
 * @param {number[]} right broadcast to `left`
 */
function add(left, right) {
  const moved = 2 * size(left) + size(right);
  return kernel(`add ${text(left)} + ${text(right)}`, "add", { left, right }, moved);
}

/**
 * @param {UnaryOp} op softmax and sort work along the last dimension
 * @param {number[]} shape
 */
function unary(op, shape) {
  return kernel(`${op} ${text(shape)}`, "unary", { op, shape }, 2 * size(shape));
}

/** @param {number[]} shape */
function layerNorm(shape) {
  return kernel(`layer norm ${text(shape)}`, "layerNorm", { shape }, 2 * size(shape));
}

/** @param {number[]} shape of the logits */
function crossEntropy(shape) {
  return kernel(`cross-entropy ${text(shape)}`, "crossEntropy", { shape }, size(shape));
}

/**
 * @param {import(".").Workload} workload a unary op, a layer norm or a cross-entropy
 * @returns {import(".").Workload}
 */
function inBfloat16({ name, config, bytes = 0, ...rest }) {
  return {
    ...rest,
    name: `${name}, bfloat16`,
    config: { ...config, dtype: "bfloat16" },
    bytes: bytes / 2,
    tolerance: BFLOAT16_TOLERANCE,
  };
}

/**
 * @param {number[]} shape
 * @param {number[]} dims
 */
function sum(shape, dims) {
  const moved = size(shape) + size(shape.filter((_, dim) => !dims.includes(dim)));
  const over = dims.length === shape.length ? "all" : `dim ${dims}`;
  return kernel(`sum ${text(shape)}, ${over}`, "sum", { shape, dims }, moved);
}

/** @param {number[]} shape */
function transposedCopy(shape) {
  return kernel(`transposed copy ${text(shape)}`, "transposedCopy", { shape }, 2 * size(shape));
}

/** @param {{ rows: number, width: number, lookups: number }} config */
function embeddingBackward(config) {
  const { rows, width, lookups } = config;
  const name = `embedding backward ${lookups} of ${text([rows, width])}`;
  return kernel(name, "embeddingBackward", config, (lookups + rows) * width);
}

/**
 * @param {number[]} shape
 * @returns {import(".").Workload}
 */
function randn(shape) {
  const workload = kernel(`randn ${text(shape)}`, "randn", { shape }, size(shape));
  return { ...workload, isRandom: true, tolerance: MOMENT_TOLERANCE };
}

module.exports = {
  add,
  crossEntropy,
  embeddingBackward,
  inBfloat16,
  layerNorm,
  matmul,
  matrixVector,
  randn,
  sum,
  transposedCopy,
  unary,
};
