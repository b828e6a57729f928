"use strict";
// One method for each public row of src/device/elementwise.def, and the ops that select by a mask.

const { isRecord, oneOf } = require("../../../engine/checks");
const { isFloat, promote } = require("../../../engine/dtype");
const { failure } = require("../../../engine/errors");
const { native } = require("../../../engine/native");
const { callOn, callOnPair, callWith, loadBeside, operand } = require("../../../engine/call");
const { findHandle, inputOf } = require("../../../engine/handle");
const { isWhole } = require("../../../engine/input");

/** @import { Tensor } from "../../../types" */
/** @import { BinaryName, ElementwiseMethods, UnaryName } from "../../../types/methods" */

/** @type {UnaryName[]} */
// prettier-ignore
const UNARY = [
  "neg", "abs", "sign", "reciprocal", "square", "sqrt", "rsqrt", "deg2rad", "rad2deg",
  "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "erf", "erfc", "erfinv",
  "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh",
  "relu", "selu", "sigmoid", "hardsigmoid", "softplus", "softsign", "silu", "hardswish", "mish",
  "round", "floor", "ceil", "trunc", "frac", "logicalNot", "bitwiseNot",
];

/** @type {BinaryName[]} */
// prettier-ignore
const BINARY = [
  "add", "sub", "mul", "div", "floorDiv", "truncDiv", "pow", "remainder", "maximum", "minimum",
  "copysign", "atan2", "logaddexp", "eq", "ne", "lt", "le", "gt", "ge", "logicalAnd", "logicalOr", "logicalXor",
  "bitwiseAnd", "bitwiseOr", "bitwiseXor", "bitwiseLeftShift", "bitwiseRightShift",
];

const NO_TENSOR = 0;

/**
 * Plain operands reach the kernel unrounded, and a number never becomes a tensor.
 * @param {string} op
 * @param {import("../../../types/native").NativeOp} nativeOp
 * @param {Tensor} tensor
 * @param {unknown} other
 * @param {number} [p] The row's two parameters.
 * @param {number} [q]
 */
function binary(op, nativeOp, tensor, other, p, q) {
  if (typeof other === "number") return callOn(op, nativeOp, tensor, NO_TENSOR, other, p, q);
  if (p === undefined && findHandle(other)) return callOnPair(op, nativeOp, tensor, other);
  const self = inputOf(op, tensor);
  if (findHandle(other))
    return callWith(op, nativeOp, [self, operand(op, self, other)], undefined, p, q);
  const { dtype } = self.layout(op);
  const plain = loadBeside(
    op,
    self,
    other,
    isFloat(dtype) ? promote([dtype, "float32"]) : "float64",
  );
  return callWith(op, nativeOp, [self, plain], isFloat(dtype) || isWhole(other), p, q);
}

/**
 * PyTorch's `alpha` and `rounding_mode` would do nothing here.
 * @param {string} op
 * @param {unknown} extra
 */
function refuseOptions(op, extra) {
  if (!isRecord(extra)) return;
  const advice = op === "div" ? " To round, use floorDiv() or truncDiv()." : "";
  throw failure("TYPE", op, `takes one operand, and no options.${advice}`);
}

/** @type {Omit<ElementwiseMethods, UnaryName | BinaryName> & ThisType<Tensor>} */
const elementwiseMethods = {
  clip(min, max) {
    return callOn("clip", native.clip, this, min ?? -Infinity, max ?? Infinity);
  },
  hardtanh(min = -1, max = 1) {
    return callOn("hardtanh", native.clip, this, min, max);
  },
  relu6() {
    return callOn("relu6", native.clip, this, 0, 6);
  },
  leakyRelu(negativeSlope = 0.01) {
    return callOn("leakyRelu", native.leakyRelu, this, negativeSlope, 0);
  },
  elu(alpha = 1) {
    return callOn("elu", native.elu, this, alpha, 0);
  },
  celu(alpha = 1) {
    return callOn("celu", native.celu, this, alpha, 0);
  },
  gelu(approximate = "none") {
    oneOf("gelu", "approximate", approximate, ["none", "tanh"]);
    return callOn("gelu", approximate === "tanh" ? native.geluTanh : native.gelu, this, 0, 0);
  },
  isNaN() {
    return callOn("isNaN", native.isNaN, this, 0, 0);
  },
  isFinite() {
    return callOn("isFinite", native.isFinite, this, 0, 0);
  },
  lerp(end, weight) {
    const self = inputOf("lerp", this);
    return callWith("lerp", native.lerp, [
      self,
      operand("lerp", self, end),
      operand("lerp", self, weight),
    ]);
  },
  where(x, y) {
    const self = inputOf("where", this);
    return callWith("where", native.where, [
      self,
      operand("where", self, x),
      operand("where", self, y),
    ]);
  },
  maskedFill(mask, value) {
    const op = "maskedFill";
    if (typeof value === "number") return callOnPair(op, native.maskedFill, this, mask, value);
    const self = inputOf(op, this);
    const condition = operand(op, self, this.handleOther(mask));
    return callWith(op, native.where, [condition, operand(op, self, value), self]);
  },
  triu(diagonal = 0) {
    return callOn("triu", native.triu, this, diagonal);
  },
  tril(diagonal = 0) {
    return callOn("tril", native.tril, this, diagonal);
  },
};

for (const name of UNARY) {
  const nativeOp = native[name];
  Object.assign(elementwiseMethods, {
    /** @this {Tensor} */
    [name]() {
      return callOn(name, nativeOp, this, 0, 0);
    },
  });
}

for (const name of BINARY) {
  const nativeOp = native[name];
  Object.assign(elementwiseMethods, {
    /**
     * @this {Tensor}
     * @param {unknown} other
     */
    [name](other) {
      if (arguments.length > 1) refuseOptions(name, arguments[1]);
      return binary(name, nativeOp, this, other);
    },
  });
}

module.exports = { BINARY, UNARY, binary, elementwiseMethods };
