"use strict";
// Convolutions and pooling.

const { callOn, callWith, operand, optionalOperand } = require("../../../engine/call");
const { inputOf } = require("../../../engine/handle");
const { native } = require("../../../engine/native");

/** @import { Tensor } from "../../../types" */
/** @import { AdaptiveSize, Operand, Pair, Single } from "../../../types/methods" */

/**
 * @param {"conv1d" | "conv2d" | "convTranspose2d"} op
 * @param {Tensor} tensor
 * @param {unknown} weight
 * @param {unknown} bias
 * @param {unknown[]} geometry
 */
function convolve(op, tensor, weight, bias, geometry) {
  const self = inputOf(op, tensor);
  return callWith(
    op,
    native[op],
    [self, operand(op, self, weight), optionalOperand(op, self, bias)],
    ...geometry,
  );
}

/**
 * A size for one axis may come in a list, as it does for two.
 * @param {number | [number]} size
 */
function single(size) {
  return Array.isArray(size) && size.length === 1 ? size[0] : size;
}

/**
 * Convolutions and pools also take an input with no batch dimension.
 * @satisfies {ThisType<Tensor>}
 */
const spatialMethods = {
  /**
   * [batch, in, length] with a weight of [out, in / groups, kernel].
   * @param {Operand} weight
   * @param {Operand | null} [bias]
   * @param {Single} stride
   * @param {Single} padding
   * @param {Single} dilation
   */
  conv1d(weight, bias, stride = 1, padding = 0, dilation = 1, groups = 1) {
    const geometry = [single(stride), single(padding), single(dilation), groups];
    return convolve("conv1d", this, weight, bias, geometry);
  },
  /**
   * @param {Operand} weight
   * @param {Operand} [bias]
   * @param {Pair} stride
   * @param {Pair} padding
   * @param {Pair} dilation
   */
  conv2d(weight, bias, stride = 1, padding = 0, dilation = 1, groups = 1) {
    return convolve("conv2d", this, weight, bias, [stride, padding, dilation, groups]);
  },

  /**
   * [batch, in, height, width] with a weight of [in, out / groups, height, width].
   * @param {Operand} weight
   * @param {Operand | null} [bias]
   * @param {Pair} stride
   * @param {Pair} padding
   * @param {Pair} outputPadding
   * @param {Pair} dilation
   */
  convTranspose2d(
    weight,
    bias,
    stride = 1,
    padding = 0,
    outputPadding = 0,
    groups = 1,
    dilation = 1,
  ) {
    const geometry = [stride, padding, outputPadding, groups, dilation];
    return convolve("convTranspose2d", this, weight, bias, geometry);
  },
  /**
   * The stride is the kernel's size by default.
   * @param {Pair} kernelSize
   * @param {Pair | null} [stride]
   * @param {Pair} padding
   * @param {Pair} dilation
   */
  maxPool2d(kernelSize, stride, padding = 0, dilation = 1, ceilMode = false) {
    const windows = [kernelSize, stride ?? kernelSize, padding, ceilMode];
    const self = inputOf("maxPool2d", this);
    return callWith("maxPool2d", native.maxPool2d, [self], ...windows, dilation);
  },
  /**
   * The stride is the kernel's size by default.
   * @param {Pair} kernelSize
   * @param {Pair | null} [stride]
   * @param {Pair} padding
   * @param {number | null} [divisorOverride]
   */
  avgPool2d(
    kernelSize,
    stride,
    padding = 0,
    ceilMode = false,
    countIncludePad = true,
    divisorOverride,
  ) {
    const windows = [kernelSize, stride ?? kernelSize, padding, ceilMode];
    const self = inputOf("avgPool2d", this);
    return callWith(
      "avgPool2d",
      native.avgPool2d,
      [self],
      ...windows,
      countIncludePad,
      divisorOverride,
    );
  },
  /** @param {AdaptiveSize} outputSize */
  adaptiveAvgPool2d(outputSize) {
    const op = "adaptiveAvgPool2d";
    const { shape } = inputOf(op, this).layout(op);
    const sizes =
      Array.isArray(outputSize) && outputSize.length === 2
        ? outputSize.map((size, axis) => (size === null ? (shape.at(axis - 2) ?? 1) : size))
        : outputSize;
    return callOn(op, native.adaptiveAvgPool2d, this, sizes);
  },
};

module.exports = { spatialMethods };
