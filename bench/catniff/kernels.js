"use strict";

// Each function sets up its operands and returns the call to time.
// ../pytorch/kernels.py mirrors this file.

const { Tensor } = require("catniff-native");
const { target } = require("./device");
const { seededIntegers, seededUniform } = require("./seeded");

/** @typedef {{ shape: number[], dtype?: "bfloat16" }} Shaped */

const OPERAND_BOUND = 3;

/**
 * A kernel's operand is usually an earlier op's result, so it is cloned out of the script's array.
 * @param {string} name
 * @param {number[]} shape
 * @param {Shaped["dtype"]} [dtype]
 */
function operand(name, shape, dtype) {
  const values = seededUniform(name, shape, -OPERAND_BOUND, OPERAND_BOUND);
  return dtype ? values.cast(dtype) : values.clone();
}

/** @param {import("../workloads/kernels").MatmulConfig} config */
function matmul({ left, right, transposed, dtype }) {
  const [a, b] = [left, right].map((shape, i) => {
    const stored = operand(`operand.${i}`, shape).cast(dtype);
    return transposed[i] ? stored.transpose(-2, -1) : stored;
  });
  return () => a.matmul(b);
}

/** @param {{ left: number[], right: number[] }} config */
function add({ left, right }) {
  const a = operand("left", left);
  const b = operand("right", right);
  return () => a.add(b);
}

/** @param {Shaped & { op: import("../workloads/kernels").UnaryOp }} config */
function unary({ shape, op, dtype }) {
  const input = operand("input", shape, dtype);
  return () => input[op]();
}

/** @param {Shaped} config */
function layerNorm({ shape, dtype }) {
  const row = shape.slice(-1);
  const input = operand("input", shape, dtype);
  const weight = operand("weight", row, dtype);
  const bias = operand("bias", row, dtype);
  return () => input.layerNorm(row, weight, bias);
}

/** @param {Shaped} config */
function crossEntropy({ shape, dtype }) {
  const logits = operand("input", shape, dtype);
  const classes = seededIntegers("classes", [shape[0]], shape[1]);
  return () => logits.crossEntropy(classes);
}

/** @param {Shaped & { dims: number[] }} config */
function sum({ shape, dims }) {
  const input = operand("input", shape);
  return () => input.sum(dims);
}

/** @param {Shaped} config */
function transposedCopy({ shape }) {
  const input = operand("input", shape);
  return () => input.t().contiguous();
}

/**
 * catniff's `backward()` takes no upstream gradient, so a weighted sum supplies one.
 * @param {{ rows: number, width: number, lookups: number }} config
 */
function embeddingBackward({ rows, width, lookups }) {
  const table = operand("table", [rows, width]);
  table.requiresGrad = true;
  const indices = seededIntegers("indices", [lookups], rows);
  const upstream = operand("upstream", [lookups, width]);
  const loss = table.index(indices).mul(upstream).sum();
  return () => {
    loss.backward();
    return /** @type {Tensor} */ (table.grad);
  };
}

/** @param {Shaped} config */
function randn({ shape }) {
  return () => Tensor.randn(shape, target);
}

module.exports = {
  add,
  crossEntropy,
  embeddingBackward,
  layerNorm,
  matmul,
  randn,
  sum,
  transposedCopy,
  unary,
};
