"use strict";
// Arithmetic with its scalars folded in. Each is one row of the element-wise table, so one pass.

const { callOn } = require("../engine/call");
const { anyNumber } = require("../engine/checks");
const { native } = require("../engine/native");
const { binary } = require("../tensor/methods/math/elementwise");
const { firstOperand } = require("./operands");

/** @import { NativeOp } from "../types/native" */
/** @import { Form } from "./operands" */

/**
 * @param {NativeOp} row
 * @param {[string, string]} names Of its two scalars.
 * @returns {Form}
 */
function unaryForm(row, names) {
  return (op, a, ...scalars) => {
    const [p, q] = names.map((name, i) => anyNumber(op, name, scalars[i]));
    return callOn(op, row, firstOperand(op, a, [], true), p, q);
  };
}

/**
 * @param {string} op
 * @param {NativeOp} row
 * @param {unknown} a
 * @param {unknown} b
 * @param {number} p
 * @param {number} q
 */
function runBinaryRow(op, row, a, b, p, q) {
  return binary(op, row, firstOperand(op, a, [b], true), b, p, q);
}

/**
 * @param {"add" | "sub"} method
 * @returns {Form}
 */
function sumForm(method) {
  return (op, a, b, alpha = 1, beta = 1) => {
    if (alpha === 1 && beta === 1) return firstOperand(op, a, [b], true)[method](b);
    const [p, q] = [anyNumber(op, "alpha", alpha), anyNumber(op, "beta", beta)];
    return runBinaryRow(op, native.weightedSum, a, b, p, method === "add" ? q : -q);
  };
}

/**
 * @param {"mul" | "div"} method
 * @param {NativeOp} row
 * @returns {Form}
 */
function productForm(method, row) {
  return (op, a, b, alpha = 1) => {
    if (alpha === 1) return firstOperand(op, a, [b], true)[method](b);
    return runBinaryRow(op, row, a, b, anyNumber(op, "alpha", alpha), 0);
  };
}

/** @type {Record<string, Form>} */
const fusedForms = {
  add: sumForm("add"),
  sub: sumForm("sub"),
  mul: productForm("mul", native.scaledMul),
  div: productForm("div", native.scaledDiv),
  addMultiplyScalar: unaryForm(native.affine, ["factor", "add"]),
  powerScalar: unaryForm(native.scaledPow, ["power", "factor"]),
  hardSigmoid: unaryForm(native.clippedLine, ["alpha", "beta"]),
  clipBackward(op, value, grad, min, max) {
    const [low, high] = [
      anyNumber(op, "min", min ?? -Infinity),
      anyNumber(op, "max", max ?? Infinity),
    ];
    return runBinaryRow(op, native.clipBackward, value, grad, low, high);
  },
};

module.exports = { fusedForms };
