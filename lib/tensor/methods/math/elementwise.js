"use strict";
// One method for each public row of src/device/elementwise.def, and the ops that select by a mask.

const { isTakenOver, runOnBackend } = require("../../../compat/dispatch");
const { callOn, callOnPair, callWith, loadBeside, operand } = require("../../../engine/call");
const { isRecord, oneOf } = require("../../../engine/checks");
const { isFloat, promote } = require("../../../engine/dtype");
const { failure } = require("../../../engine/errors");
const { findHandle, inputOf } = require("../../../engine/handle");
const { isWhole } = require("../../../engine/input");
const { native } = require("../../../engine/native");
const { BINARY, UNARY } = require("../../../engine/ops");

/** @import { Tensor } from "../../../types" */
/** @import { Operand } from "../../../types/methods" */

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

/** @satisfies {ThisType<Tensor>} */
const elementwiseMethods = {
  /**
   * A bound that is left out does not apply.
   * @param {number} [min]
   * @param {number} [max]
   */
  clip(min, max) {
    if (isTakenOver("clip", this)) return runOnBackend("clip", this, arguments);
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
  /** @param {string} approximate "none" or "tanh". */
  gelu(approximate = "none") {
    oneOf("gelu", "approximate", approximate, ["none", "tanh"]);
    return callOn("gelu", approximate === "tanh" ? native.geluTanh : native.gelu, this, 0, 0);
  },
  /**
   * @param {Operand} end
   * @param {Operand} weight
   */
  lerp(end, weight) {
    const self = inputOf("lerp", this);
    return callWith("lerp", native.lerp, [
      self,
      operand("lerp", self, end),
      operand("lerp", self, weight),
    ]);
  },
  /**
   * `x` where this tensor is not 0, and `y` elsewhere.
   * @param {Operand} x
   * @param {Operand} y
   */
  where(x, y) {
    const self = inputOf("where", this);
    return callWith("where", native.where, [
      self,
      operand("where", self, x),
      operand("where", self, y),
    ]);
  },
  /**
   * @param {Operand} mask
   * @param {Operand} value
   */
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

/** Their declarations are made from the table, not from these lines. */
const rowMethods = {};

for (const name of UNARY) {
  const nativeOp = native[name];
  Object.assign(rowMethods, {
    /** @this {Tensor} */
    [name]() {
      if (isTakenOver(name, this)) return runOnBackend(name, this, arguments);
      return callOn(name, nativeOp, this, 0, 0);
    },
  });
}

for (const name of BINARY) {
  const nativeOp = native[name];
  Object.assign(rowMethods, {
    /**
     * @this {Tensor}
     * @param {unknown} other
     */
    [name](other) {
      if (isTakenOver(name, this)) return runOnBackend(name, this, arguments);
      if (arguments.length > 1) refuseOptions(name, arguments[1]);
      return binary(name, nativeOp, this, other);
    },
  });
}

module.exports = { binary, elementwiseMethods, rowMethods };
