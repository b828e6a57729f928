"use strict";
// Calling a native op: operands in, a Tensor out.

const { CPU_NUMBER, deviceOf, inheritBackend } = require("./devices");
const {
  computeDtype,
  dtypeNumber,
  isFloat,
  isNarrowFloat,
  promote,
  realDtype,
} = require("./dtype");
const { failure } = require("./errors");
const { SAME, blankHandle, findHandle, inputOf } = require("./handle");
const { hooks } = require("./hooks");
const { isWhole, loadData } = require("./input");
const { Link } = require("./link");
const { checked, native } = require("./native");

/** @import { Tensor } from "../types" */
/** @import { NativeOp } from "../types/native" */
/** @import { Handle } from "./handle" */

/**
 * @param {Handle} handle
 * @returns {Tensor}
 */
function wrap(handle) {
  return new handle.flavor.Tensor(/** @type {any} */ (handle));
}

/**
 * @param {string} op
 * @param {Handle} self
 * @param {Handle} other
 */
function requireSameDevice(op, self, other) {
  if (self.backendName === other.backendName || !self.flavor.strictDevices) return;
  const devices = `${deviceOf(self)} and ${deviceOf(other)}`;
  throw failure("DEVICE", op, `operands are on different devices, ${devices}. Move one with to().`);
}

/**
 * Loads plain data onto the same built-in device as `self`.
 * @param {string} op
 * @param {Handle} self
 * @param {unknown} value
 * @param {import("../types").dtype} dtype
 * @param {number[]} [shape]
 */
function loadBeside(op, self, value, dtype, shape) {
  const handle = loadData(op, self.flavor, value, dtype, { shape });
  const { deviceNumber } = self.layout(op);
  if (deviceNumber !== CPU_NUMBER) checked(op, native.transferInPlace(handle.slot, deviceNumber));
  return handle;
}

/**
 * Plain data takes the first operand's dtype, unless that would round it before the op has run.
 * @param {string} op
 * @param {Handle} self
 * @param {unknown} value
 */
function plainOperand(op, self, value) {
  const { dtype } = self.layout(op);
  if (isNarrowFloat(dtype))
    return Object.assign(loadBeside(op, self, value, computeDtype(dtype)), { countsAs: dtype });
  const handle = loadBeside(op, self, value, dtype);
  return isFloat(dtype) || isWhole(value) ? handle : loadBeside(op, self, value, realDtype(dtype));
}

/**
 * Gives a result the dtype that it would have had if no plain operand had been widened.
 * @param {string} op
 * @param {Tensor} result
 * @param {(Handle | null)[]} operands
 * @returns {Tensor}
 */
function narrowed(op, result, operands) {
  const widest = promote(
    operands.flatMap((it) => (it ? [it.countsAs ?? it.layout(op).dtype] : [])),
  );
  if (!isNarrowFloat(widest) || result.dtype !== computeDtype(widest)) return result;
  return callOn(op, native.cast, result, dtypeNumber(op, widest));
}

/** @param {Handle | null} handle */
function isWidened(handle) {
  return handle !== null && handle.countsAs !== null;
}

/**
 * A further operand, which may be plain data.
 * @param {string} op
 * @param {Handle} self
 * @param {unknown} value
 */
function operand(op, self, value) {
  if (findHandle(value) === undefined) return plainOperand(op, self, value);
  const other = inputOf(op, value);
  requireSameDevice(op, self, other);
  return other;
}

/**
 * As in catniff, any falsy value leaves an optional operand out.
 * @param {string} op
 * @param {Handle} self
 * @param {unknown} value
 */
function optionalOperand(op, self, value) {
  return value ? operand(op, self, value) : null;
}

/**
 * Makes the Tensor for an opened handle. It takes its device from the op's first operand.
 * @param {Handle} out
 * @param {Handle} self
 */
function resultLike(out, self) {
  const tensor = wrap(out);
  if (self.mirror !== null && native.sharesStorage(out.slot, self.slot)) out.mirror = self.mirror;
  if (self.backendName !== null) inheritBackend(out, self);
  return tensor;
}

/**
 * @param {Handle} out
 * @param {(Handle | null)[]} operands
 */
function linkTo(out, operands) {
  return new Link(
    out.slot,
    operands.map((handle) => handle && handle.link),
  );
}

/**
 * @param {string} op
 * @param {Handle} out
 * @param {number} code What the native op returned for `out`.
 * @param {(Handle | null)[]} operands
 * @param {import("./hooks").Call | null} [call] Only a tracer needs it.
 * @returns {Tensor}
 */
function finish(op, out, code, operands, call) {
  const self = /** @type {Handle} */ (operands[0]);
  if (checked(op, code) === SAME)
    return (hooks.tracer?.onOp(op, null, operands, call) ?? self).owner;
  out.open(code);
  if (out.requiresGrad) out.link = linkTo(out, operands);
  const result = resultLike(out, self);
  hooks.tracer?.onOp(op, out, operands, call);
  return operands.some(isWidened) ? narrowed(op, result, operands) : result;
}

/**
 * Runs a native op that takes one tensor and up to four more arguments.
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Tensor} tensor
 * @param {unknown} [a]
 * @param {unknown} [b]
 * @param {unknown} [c]
 * @param {unknown} [d]
 */
function callOn(op, nativeOp, tensor, a, b, c, d) {
  const self = inputOf(op, tensor);
  const out = blankHandle(self.flavor);
  const code = nativeOp(out, self.slot, a, b, c, d);
  return finish(op, out, code, [self], hooks.tracer && [nativeOp, a, b, c, d]);
}

/**
 * Runs a native op that takes several tensors and then other arguments.
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {[Handle, ...(Handle | null)[]]} operands
 * @param {unknown[]} rest
 */
function callWith(op, nativeOp, operands, ...rest) {
  const out = blankHandle(operands[0].flavor);
  const slots = operands.map((handle) => (handle === null ? 0 : handle.slot));
  const code = nativeOp(out, ...slots, ...rest);
  return finish(op, out, code, operands, hooks.tracer && [nativeOp, ...rest]);
}

/**
 * Runs a native op that takes two tensors.
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Tensor} tensor
 * @param {unknown} value
 * @param {unknown} [extra]
 */
function callOnPair(op, nativeOp, tensor, value, extra) {
  const self = inputOf(op, tensor);
  const other = operand(op, self, value);
  const out = blankHandle(self.flavor);
  const code = nativeOp(out, self.slot, other.slot, extra);
  return finish(op, out, code, [self, other], hooks.tracer && [nativeOp, extra]);
}

module.exports = {
  callOn,
  callOnPair,
  callWith,
  finish,
  loadBeside,
  operand,
  optionalOperand,
  requireSameDevice,
  resultLike,
  wrap,
};
