"use strict";
// The ops that take a script's function, and so loop in JavaScript.

const { attachRule } = require("../autograd/script-rule");
const { levelBits } = require("../autograd/tracking");
const { callOn, loadBeside, resultLike } = require("../engine/call");
const { normalizeDim, requireFunction } = require("../engine/checks");
const { allocateArray } = require("../engine/dtype");
const { handleOf, inputOf } = require("../engine/handle");
const { sizeOf } = require("../engine/input");
const { native } = require("../engine/native");
const { readFlat } = require("../engine/output");
const { helpers } = require("./helpers");

/** @import { dtype, MemoryBuffer, Tensor } from "../types" */
/** @import { BinaryGradient, Operand, ReduceConfig } from "../types/methods" */

/**
 * @param {string} op
 * @param {Tensor} model
 * @param {MemoryBuffer} values
 * @param {number[]} shape
 * @param {dtype} dtype
 */
function tensorLike(op, model, values, shape, dtype = model.dtype) {
  const self = handleOf(op, model);
  return resultLike(loadBeside(op, self, values, dtype, shape), self);
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {number[]} [shape] Broadcasts to this first.
 */
function valuesOf(op, tensor, shape) {
  return readFlat(op, inputOf(op, shape ? callOn(op, native.expand, tensor, shape) : tensor));
}

/**
 * Puts `out` in the graph, with a function that gives each operand's gradient.
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {(((...tensors: Tensor[]) => Tensor) | undefined)[]} rules Each gets the operands, then
 *   the gradient of `out`. A missing rule means a gradient of zero.
 */
function connect(out, operands, rules) {
  const carriesTangents = levelBits() !== 0;
  if (!carriesTangents && !operands.some((operand) => operand.requiresGrad)) return out;
  for (const rule of rules) if (rule != null) requireFunction("gradFn", "a gradient rule", rule);
  const { Tensor } = handleOf("gradFn", out).flavor;
  return attachRule("gradFn", out, operands, {
    vjp(grad, wanted, saved) {
      const tracked = Tensor.createGraph || levelBits() !== 0 || grad.requiresGrad;
      const seen = tracked ? saved : saved.map((operand) => operand.detach());
      return rules.map((rule, i) => (wanted[i] ? rule?.(...seen, grad) : null));
    },
  });
}

/**
 * Calls `visit` for each element of a dense tensor, with the position that it reduces into.
 * @param {number[]} shape
 * @param {number} dim
 * @param {(index: number, outIndex: number, along: number) => void} visit
 */
function forEachReduced(shape, dim, visit) {
  const inner = sizeOf(shape.slice(dim + 1));
  for (let index = 0, count = sizeOf(shape); index < count; index++) {
    const line = Math.floor(index / inner);
    visit(index, Math.floor(line / shape[dim]) * inner + (index % inner), line % shape[dim]);
  }
}

/**
 * @param {Tensor} tensor
 * @param {number} dim
 * @param {ReduceConfig} config
 */
function reduceOneDim(tensor, dim, config) {
  const { shape, dtype, numel } = tensor;
  const outShape = shape.with(dim, 1);
  const dimSize = shape[dim];
  const originalValue = allocateArray("reduce", dtype, numel);
  originalValue.set(valuesOf("reduce", tensor));
  const outputValue = allocateArray("reduce", dtype, sizeOf(outShape)).fill(config.identity);
  forEachReduced(shape, dim, (index, outIndex) => {
    outputValue[outIndex] = config.operation(outputValue[outIndex], originalValue[index]);
  });
  config.postProcess?.({ values: outputValue, dimSize });

  const derivatives = (/** @type {Tensor} */ model) => {
    const shareCounts = allocateArray(
      "reduce",
      "float64",
      config.needsShareCounts ? outputValue.length : 0,
    );
    if (config.needsShareCounts) {
      forEachReduced(shape, dim, (index, outIndex) => {
        if (originalValue[index] === outputValue[outIndex]) shareCounts[outIndex]++;
      });
    }
    const values = allocateArray("reduce", "float64", numel);
    forEachReduced(shape, dim, (realIndex, outIndex) => {
      values[realIndex] = config.gradientFn({
        outputValue,
        originalValue,
        dimSize,
        shareCounts,
        realIndex,
        outIndex,
      });
    });
    return tensorLike("reduce", model, values, shape);
  };
  return connect(
    tensorLike("reduce", tensor, outputValue.slice(), outShape),
    [tensor],
    [(operand, outGrad) => outGrad.mul(derivatives(operand))],
  );
}

const callbackStatics = {
  /**
   * @param {Tensor} tensor
   * @param {(a: number) => number} op
   */
  elementWiseSelf(tensor, op) {
    requireFunction("elementWiseSelf", "op", op);
    const values = valuesOf("elementWiseSelf", tensor);
    for (let i = 0; i < values.length; i++) values[i] = op(values[i]);
    return tensorLike("elementWiseSelf", tensor, values, tensor.shape);
  },
  /**
   * @param {Tensor} a
   * @param {Tensor} b
   * @param {(a: number, b: number) => number} op
   */
  elementWiseAB(a, b, op) {
    const name = "elementWiseAB";
    requireFunction(name, "op", op);
    const shape = helpers.broadcastShapes(
      handleOf(name, a).layout(name).shape,
      handleOf(name, b).layout(name).shape,
    );
    const values = valuesOf(name, a, shape);
    const others = valuesOf(name, b, shape);
    for (let i = 0; i < values.length; i++) values[i] = op(values[i], others[i]);
    return tensorLike(name, a, values, shape, helpers.getResultDtype(a.dtype, b.dtype));
  },
  /**
   * @param {Tensor} tensor
   * @param {number[] | number | undefined} dims
   * @param {boolean} keepDims
   * @param {ReduceConfig} config
   */
  reduce(tensor, dims, keepDims, config) {
    const rank = handleOf("reduce", tensor).layout("reduce").shape.length;
    requireFunction("reduce", "config.operation", config?.operation);
    if (rank === 0) return tensor;
    const named = dims === undefined ? [...tensor.shape.keys()] : [dims].flat();
    const lastFirst = [...new Set(named.map((dim) => normalizeDim("reduce", dim, rank)))].sort(
      (a, b) => b - a,
    );
    const reduced = lastFirst.reduce((partial, dim) => reduceOneDim(partial, dim, config), tensor);
    return keepDims ? reduced : reduced.squeeze(lastFirst);
  },
  /**
   * @param {Tensor} tensor
   * @param {number} dim
   * @param {boolean} keepDim
   * @param {{ identity: number, isBetter: (value: number, best: number) => boolean }} config
   */
  reduceArg(tensor, dim, keepDim, config) {
    const values = valuesOf("reduceArg", tensor);
    requireFunction("reduceArg", "config.isBetter", config?.isBetter);
    const shape = tensor.shape.length > 0 ? tensor.shape : [1];
    const along = normalizeDim("reduceArg", dim, shape.length);
    const outShape =
      keepDim && tensor.shape.length > 0 ? shape.with(along, 1) : shape.toSpliced(along, 1);
    const best = allocateArray("reduceArg", "float64", sizeOf(outShape)).fill(config.identity);
    const positions = allocateArray("reduceArg", "int32", best.length);
    forEachReduced(shape, along, (index, outIndex, position) => {
      if (!config.isBetter(values[index], best[outIndex])) return;
      best[outIndex] = values[index];
      positions[outIndex] = position;
    });
    return tensorLike("reduceArg", tensor, positions, outShape, "int32");
  },
};

/** @satisfies {ThisType<Tensor>} */
const callbackMethods = {
  /**
   * @param {(a: number) => number} op
   * @param {(self: Tensor, outGrad: Tensor) => Tensor} [thisGrad]
   */
  elementWiseSelfDAG(op, thisGrad) {
    return connect(callbackStatics.elementWiseSelf(this, op), [this], [thisGrad]);
  },
  /**
   * @param {Operand} other
   * @param {(a: number, b: number) => number} op
   * @param {BinaryGradient} [thisGrad]
   * @param {BinaryGradient} [otherGrad]
   */
  elementWiseABDAG(other, op, thisGrad, otherGrad) {
    const operand = this.handleOther(other);
    return connect(
      callbackStatics.elementWiseAB(this, operand, op),
      [this, operand],
      [thisGrad, otherGrad],
    );
  },
};

module.exports = { callbackMethods, callbackStatics };
