"use strict";
// Convolutions, pooling and interpolation.

const { callOn, callWith, operand, optionalOperand } = require("../../../engine/call");
const { oneOf } = require("../../../engine/checks");
const { inputOf } = require("../../../engine/handle");
const { native } = require("../../../engine/native");
const { interpolation } = require("./interpolation");

/** @import { Tensor } from "../../../types" */
/** @import { AdaptiveSize, InterpolateOptions, NamedPadding, Operand, Pair, Single } from "../../../types/methods" */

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
 * A convolution's last arguments, as the engine takes them.
 * @param {string} op
 * @param {unknown} stride
 * @param {unknown} padding
 * @param {unknown} dilation
 * @param {number} groups
 */
function geometryOf(op, stride, padding, dilation, groups) {
  if (typeof padding !== "string") return [stride, padding, dilation, groups];
  return [stride, 0, dilation, groups, oneOf(op, "padding", padding, ["same", "valid"]) === "same"];
}

/**
 * A size for one axis may come in a list, as it does for two.
 * @param {unknown} size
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
   * @param {Single | NamedPadding} padding
   * @param {Single} dilation
   */
  conv1d(weight, bias, stride = 1, padding = 0, dilation = 1, groups = 1) {
    const geometry = geometryOf(
      "conv1d",
      single(stride),
      single(padding),
      single(dilation),
      groups,
    );
    return convolve("conv1d", this, weight, bias, geometry);
  },
  /**
   * @param {Operand} weight
   * @param {Operand} [bias]
   * @param {Pair} stride
   * @param {Pair | NamedPadding} padding
   * @param {Pair} dilation
   */
  conv2d(weight, bias, stride = 1, padding = 0, dilation = 1, groups = 1) {
    const geometry = geometryOf("conv2d", stride, padding, dilation, groups);
    return convolve("conv2d", this, weight, bias, geometry);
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
  /**
   * Resizes the axes that follow the batch and the channels, to a `size` or by a `scaleFactor`.
   * @param {InterpolateOptions} options
   */
  interpolate(options) {
    const op = "interpolate";
    const { shape } = inputOf(op, this).layout(op);
    return callOn(op, native.interpolate, this, ...interpolation(op, shape, options));
  },
};

module.exports = { spatialMethods };
