"use strict";
// Tensor.zeros and its kin.

const { wrap } = require("../../../engine/call");
const { finiteNumber, flag, wholeNumber } = require("../../../engine/checks");
const { CPU_NUMBER, deviceOf } = require("../../../engine/devices");
const { dtypeNumber } = require("../../../engine/dtype");
const { failure, show, showShape } = require("../../../engine/errors");
const { blankHandle, findHandle, handleOf } = require("../../../engine/handle");
const { hooks } = require("../../../engine/hooks");
const { loadData } = require("../../../engine/input");
const { checked, native } = require("../../../engine/native");
const { refuseNearMisses, requireOptions } = require("../../../engine/options");
const { sharedArray } = require("../../../engine/output");
const { nextKey } = require("../../../runtime/random");
const { deviceNumberFor, placeNew } = require("../../devices");

/** @import { Tensor, TensorOptions } from "../../../types" */
/** @import { Operand, Shape } from "../../../types/methods" */
/** @import { NativeOp } from "../../../types/native" */
/** @import { Flavor } from "../../../engine/handle" */

/** @typedef {(shape?: Shape, options?: TensorOptions) => Tensor} FromShape */
/** @typedef {(tensor: Tensor, options?: TensorOptions) => Tensor} FromTensor */
/** @typedef {(shape: Shape, low: number, high: number, options?: TensorOptions) => Tensor} FromRange */

// prettier-ignore
const OPTIONS = [
  "shape", "strides", "offset", "numel", "grad", "requiresGrad", "gradFn", "children", "device",
  "dtype",
];
/** The other ways to make a tensor are catniff's. */
const OWN_MAKERS = /^(empty|new)/;

/**
 * @param {string} op
 * @param {TensorOptions} options
 */
function checkOptions(op, options) {
  (OWN_MAKERS.test(op) ? requireOptions : refuseNearMisses)(op, options, OPTIONS);
}

/**
 * Applies the options that are not about the elements.
 * @param {string} op
 * @param {Tensor} tensor
 * @param {TensorOptions} options
 */
function applyOptions(op, tensor, { numel, grad, requiresGrad, gradFn, children, device }) {
  if (numel != null && numel !== tensor.numel) {
    throw failure(
      "SHAPE",
      op,
      `numel is ${show(numel)}, but shape ${showShape(tensor.shape)} has ${tensor.numel} elements.`,
    );
  }
  tensor.grad = grad;
  if (flag(op, "requiresGrad", requiresGrad)) tensor.requiresGrad = true;
  if (gradFn) tensor.gradFn = gradFn;
  if (children) tensor.children = children;
  if (device != null) placeNew(op, handleOf(op, tensor), device);
  return tensor;
}

/**
 * @param {Flavor} flavor
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {unknown} shape
 * @param {TensorOptions} options
 * @param {unknown[]} rest
 */
function createIn(flavor, op, nativeOp, shape, options, rest, defaultDtype = flavor.dtype) {
  checkOptions(op, options);
  const dtype = options.dtype ?? defaultDtype;
  const rearranged = (options.shape ?? options.strides) !== undefined || Boolean(options.offset);
  const device = rearranged ? CPU_NUMBER : deviceNumberFor(op, flavor, options.device);
  let handle = blankHandle(flavor);
  handle.open(checked(op, nativeOp(handle, shape, dtypeNumber(op, dtype), device, ...rest)));
  hooks.tracer?.onOp(op, handle, [], [nativeOp, shape, ...rest]);
  if (rearranged) {
    const layout = { ...options, shape: options.shape ?? handle.layout(op).shape };
    handle = loadData(op, flavor, sharedArray(handle), dtype, layout);
  }
  return applyOptions(op, wrap(handle), options);
}

/** @param {Flavor} flavor */
function creationStatics(flavor) {
  const integers = flavor.dtype === "float64" ? flavor.dtype : "int32";

  const create = createIn.bind(null, flavor);

  /**
   * @param {string} op
   * @param {NativeOp} nativeOp
   * @param {Tensor} model
   * @param {TensorOptions} options
   * @param {unknown[]} rest
   */
  function createLike(op, nativeOp, model, options, rest) {
    const handle = handleOf(op, model);
    const { shape, dtype } = handle.layout(op);
    checkOptions(op, options);
    return create(
      op,
      nativeOp,
      shape,
      { ...options, device: options.device ?? deviceOf(handle) },
      rest,
      dtype,
    );
  }

  return {
    /**
     * The elements are whatever the memory held.
     * @type {FromShape}
     */
    empty: (shape = [], options = {}) => create("empty", native.empty, shape, options, []),
    /** @type {FromTensor} */
    emptyLike: (model, options = {}) => createLike("emptyLike", native.empty, model, options, []),
    /** @type {(shape: Shape, value: number, options?: TensorOptions) => Tensor} */
    full: (shape, value, options = {}) => create("full", native.full, shape, options, [value]),
    /** @type {FromShape} */
    zeros: (shape = [], options = {}) => create("zeros", native.full, shape, options, [0]),
    /** @type {FromShape} */
    ones: (shape = [], options = {}) => create("ones", native.full, shape, options, [1]),
    /** @type {(tensor: Tensor, value: number, options?: TensorOptions) => Tensor} */
    fullLike: (model, value, options = {}) =>
      createLike("fullLike", native.full, model, options, [value]),
    /** @type {FromTensor} */
    zerosLike: (model, options = {}) => createLike("zerosLike", native.full, model, options, [0]),
    /** @type {FromTensor} */
    onesLike: (model, options = {}) => createLike("onesLike", native.full, model, options, [1]),
    /** @type {(n: number, m?: number, options?: TensorOptions) => Tensor} */
    eye: (n, m = n, options = {}) => create("eye", native.eye, [n, m], options, []),

    /** @type {FromShape} */
    rand: (shape = [], options = {}) =>
      create("rand", native.uniform, shape, options, [...nextKey(), 0, 1]),
    /** @type {FromShape} */
    randn: (shape = [], options = {}) =>
      create("randn", native.normal, shape, options, [...nextKey(), 0, 1]),
    /** @type {FromRange} */
    uniform: (shape, low = 0, high = 1, options = {}) =>
      create("uniform", native.uniform, shape, options, [...nextKey(), low, high]),
    /** @type {(shape: Shape, mean: number, stdDev: number, options?: TensorOptions) => Tensor} */
    normal: (shape, mean = 0, stdDev = 1, options = {}) =>
      create("normal", native.normal, shape, options, [...nextKey(), mean, stdDev]),
    /** @type {FromRange} */
    randint: (shape, low, high, options = {}) =>
      create("randint", native.randint, shape, options, [...nextKey(), low, high], integers),
    /** @type {(n: number, options?: TensorOptions) => Tensor} */
    randperm: (n, options = {}) =>
      create("randperm", native.randperm, [n], options, nextKey(), integers),
    /** @type {FromTensor} */
    randLike: (model, options = {}) =>
      createLike("randLike", native.uniform, model, options, [...nextKey(), 0, 1]),
    /** @type {FromTensor} */
    randnLike: (model, options = {}) =>
      createLike("randnLike", native.normal, model, options, [...nextKey(), 0, 1]),
    /** @type {(tensor: Tensor, low: number, high: number, options?: TensorOptions) => Tensor} */
    randintLike: (model, low, high, options = {}) =>
      createLike("randintLike", native.randint, model, options, [...nextKey(), low, high]),

    /**
     * @param {number} start
     * @param {number} [stop]
     * @param {number} step
     * @param {TensorOptions} options
     */
    arange(start, stop, step = 1, options = {}) {
      const first = stop === undefined ? 0 : finiteNumber("arange", "start", start);
      const end = finiteNumber("arange", "stop", stop ?? start);
      const count = Math.ceil((end - first) / finiteNumber("arange", "step", step));
      if (!(count >= 0 && step !== 0)) {
        throw failure("VALUE", "arange", `steps of ${step} never lead from ${first} to ${end}.`);
      }
      return create("arange", native.sequence, [count], options, [
        first,
        step,
        first + step * (count - 1),
      ]);
    },
    /**
     * @param {number} start
     * @param {number} stop
     * @param {number} steps
     * @param {TensorOptions} options
     */
    linspace(start, stop, steps, options = {}) {
      const distance =
        finiteNumber("linspace", "stop", stop) - finiteNumber("linspace", "start", start);
      const gaps = wholeNumber("linspace", "steps", steps, 1) - 1;
      return create("linspace", native.sequence, [steps], options, [
        start,
        distance / gaps,
        gaps > 0 ? stop : start,
      ]);
    },
    /** @param {Operand} value */
    forceTensor(value) {
      return findHandle(value)
        ? /** @type {Tensor} */ (value)
        : wrap(loadData("forceTensor", flavor, value, flavor.dtype));
    },
  };
}

module.exports = { applyOptions, checkOptions, createIn, creationStatics };
