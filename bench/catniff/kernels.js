"use strict";

// Each function sets up its operands and returns the call to time.
// ../pytorch/kernels.py mirrors this file.

const { Tensor } = require("catniff-native");
const { target } = require("./device");
const { seededIntegers, seededUniform } = require("./seeded");

/** @typedef {{ shape: number[] }} Shaped */

const OPERAND_BOUND = 3;

/**
 * A kernel's operand is usually an earlier op's result, so it is cloned out of the script's array.
 * @param {string} name
 * @param {number[]} shape
 */
function operand(name, shape) {
  return seededUniform(name, shape, -OPERAND_BOUND, OPERAND_BOUND).clone();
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
function unary({ shape, op }) {
  const input = operand("input", shape);
  return () => input[op]();
}

/** @param {Shaped} config */
function layerNorm({ shape }) {
  const row = shape.slice(-1);
  const input = operand("input", shape);
  const weight = operand("weight", row);
  const bias = operand("bias", row);
  return () => input.layerNorm(row, weight, bias);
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

module.exports = { add, embeddingBackward, layerNorm, matmul, randn, sum, transposedCopy, unary };
