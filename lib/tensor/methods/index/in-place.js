"use strict";
// Methods that write over a tensor's elements, and so over those of every view that shows them.

const { hasTangent, isRecording, visibleLevels } = require("../../../autograd/tracking");
const { anyNumber, requireArray } = require("../../../engine/checks");
const { failure, showShape } = require("../../../engine/errors");
const { findHandle, inputOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");
const { write } = require("../../../engine/writing");
const { indexOperand } = require("./indexing");

/** @import { Tensor } from "../../../types" */
/** @import { Operand } from "../../../types/methods" */
/** @import { Handle } from "../../../engine/handle" */

/**
 * A write is not recorded, so a derivative would go missing without a word.
 * @param {string} op
 * @param {string} role
 * @param {Handle} handle
 */
function refuseDifferentiated(op, role, handle) {
  const isRecorded = handle.requiresGrad && isRecording() && !handle.flavor.Tensor.noGrad;
  if (!isRecorded && !visibleLevels().some((level) => hasTangent(handle, level))) return;
  const subject = `the ${role}, of shape ${showShape(handle.layout(op).shape)},`;
  const problem = isRecorded
    ? "requires a gradient, but writes are not recorded. Write inside noGrad(), or use detach()"
    : "has a tangent, but writes carry none. Use detach()";
  const alternative = "To keep the derivative, build a new tensor with cat, where or scatter";
  throw failure("GRAPH", op, `${subject} ${problem}. ${alternative}.`);
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {unknown} values
 * @param {readonly unknown[]} [indices]
 * @param {unknown} [accumulate]
 */
function writeInto(op, tensor, values, indices, accumulate) {
  const self = inputOf(op, tensor);
  const source = findHandle(values)
    ? inputOf(op, values)
    : loadData(op, self.flavor, values, self.layout(op).dtype);
  refuseDifferentiated(op, "target", self);
  refuseDifferentiated(op, "source", source);
  const places = indices && Array.from(indices, (index) => indexOperand(op, self, index));
  write(op, self, source, places, accumulate);
  return tensor;
}

/**
 * Each returns this tensor. Values may have any dtype and device, and are broadcast.
 * @satisfies {ThisType<Tensor>}
 */
const inPlaceMethods = {
  /** @param {Operand} src */
  copy_(src) {
    return writeInto("copy_", this, src);
  },
  /** @param {number | Tensor} value A number, or a tensor with no dimensions. */
  fill_(value) {
    const shape = findHandle(value)?.layout("fill_").shape;
    if (shape === undefined) anyNumber("fill_", "the value", value);
    else if (shape.length > 0)
      throw failure(
        "SHAPE",
        "fill_",
        `takes one value, not shape ${showShape(shape)}. Use copy_().`,
      );
    return writeInto("fill_", this, value);
  },
  /**
   * With indices `[rows, columns]`, sets `this[rows[i]][columns[i]]` to `values[i]`.
   * @param {readonly Operand[]} indices For the leading dimensions. They broadcast together.
   * @param {Operand} values
   * @param {boolean} accumulate Adds instead. Without it, the last write to a place wins.
   */
  indexPut_(indices, values, accumulate = false) {
    requireArray("indexPut_", "indices", indices);
    return writeInto("indexPut_", this, values, indices, accumulate);
  },
};

module.exports = { inPlaceMethods };
