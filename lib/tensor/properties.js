"use strict";
// A tensor's properties, and the methods that copy it, refill it or end its life.

const { takeTangents } = require("../autograd/forward");
const { setChildren, setGradFn, scriptOf, setRequiresGrad } = require("../autograd/graph");
const { callOn, loadBeside, operand, requireSameDevice, resultLike } = require("../engine/call");
const { flag } = require("../engine/checks");
const { deviceOf } = require("../engine/devices");
const { dtypeNumber } = require("../engine/dtype");
const { failure, show, showShape } = require("../engine/errors");
const { findHandle, handleOf, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { checked, native } = require("../engine/native");
const { assignArray, readFlat, readNested, readTyped, sharedArray } = require("../engine/output");
const { restoreGrad } = require("../runtime/grad-barrier");
const { assignDevice } = require("./devices");

/** @import { dtype, MemoryBuffer, Tensor, TensorValue } from "../types" */
/** @import { Operand } from "../types/methods" */

/** @param {unknown} value */
function spell(value) {
  return Array.isArray(value) ? `[${value.map(show).join(", ")}]` : show(value);
}

/**
 * A property that describes the tensor's memory may be assigned only what it already is.
 * @param {Tensor} tensor
 * @param {"shape" | "strides" | "offset" | "numel" | "dtype"} name
 * @param {unknown} value
 * @param {string} alternative
 */
function refuseChange(tensor, name, value, alternative) {
  const given = spell(value);
  if (given === spell(tensor[name])) return;
  throw failure("TYPE", name, `cannot be changed to ${given}. Use ${alternative}.`);
}

const NEW_VIEW = "new Tensor(t.value, { shape, strides, offset })";

/** @satisfies {ThisType<Tensor>} */
const properties = {
  /** @readonly */
  get shape() {
    return handleOf("shape", this).layout("shape").shape;
  },
  set shape(value) {
    refuseChange(this, "shape", value, "reshape()");
  },
  /** @readonly */
  get strides() {
    return handleOf("strides", this).layout("strides").strides;
  },
  set strides(value) {
    refuseChange(this, "strides", value, NEW_VIEW);
  },
  /** @readonly */
  get offset() {
    return handleOf("offset", this).layout("offset").offset;
  },
  set offset(value) {
    refuseChange(this, "offset", value, NEW_VIEW);
  },
  /** @readonly */
  get numel() {
    return handleOf("numel", this).layout("numel").numel;
  },
  set numel(value) {
    refuseChange(this, "numel", value, "slice()");
  },
  /** @readonly */
  get dtype() {
    return handleOf("dtype", this).layout("dtype").dtype;
  },
  set dtype(value) {
    refuseChange(this, "dtype", value, "cast()");
  },

  /**
   * The whole storage. Writes to it change the tensor. On a GPU, a read-only copy.
   * @accessor
   * @returns {MemoryBuffer}
   */
  get value() {
    const handle = handleOf("value", this);
    if (handle.receipt !== null) handle.receipt.wasRead = true;
    return sharedArray(handle);
  },
  set value(value) {
    const handle = handleOf("value", this);
    if (typeof value === "number" && this.shape.length === 0) this.replace(value);
    else assignArray("value", handle, value);
    takeTangents("value", this, null);
  },
  /** The same as `val()`. */
  get data() {
    return this.val();
  },
  // Scripts that kept something of their own under this name still can.
  set data(value) {
    Object.defineProperty(this, "data", {
      value,
      writable: true,
      enumerable: true,
      configurable: true,
    });
  },
  get device() {
    return deviceOf(handleOf("device", this));
  },
  set device(name) {
    assignDevice("device", handleOf("device", this), name);
  },

  get requiresGrad() {
    return handleOf("requiresGrad", this).requiresGrad;
  },
  set requiresGrad(wanted) {
    setRequiresGrad(handleOf("requiresGrad", this), flag("requiresGrad", "its value", wanted));
  },
  // Each tensor has its own `grad`, so these two are reached only after `delete t.grad`.
  /** @returns {Tensor | undefined} */
  get grad() {
    return undefined;
  },
  set grad(grad) {
    restoreGrad(this, grad);
  },
  /** Reads this tensor's `grad` and adds to its children's. */
  get gradFn() {
    return scriptOf("gradFn", handleOf("gradFn", this)).gradFn;
  },
  set gradFn(gradFn) {
    setGradFn(handleOf("gradFn", this), gradFn);
  },
  get children() {
    return scriptOf("children", handleOf("children", this)).children;
  },
  set children(children) {
    setChildren(handleOf("children", this), children);
  },
};

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {dtype} dtype
 */
function convert(op, tensor, dtype) {
  const number = dtypeNumber(op, dtype);
  const isSame = dtype === handleOf(op, tensor).layout(op).dtype;
  return isSame ? tensor : callOn(op, native.cast, tensor, number);
}

/** @satisfies {ThisType<Tensor>} */
const storageMethods = {
  /**
   * A copy of the elements, as a number or as nested arrays.
   * @returns {TensorValue}
   */
  val() {
    return readNested("val", inputOf("val", this));
  },
  /** The only element. */
  item() {
    const self = inputOf("item", this);
    const { shape, numel } = self.layout("item");
    if (numel === 1) return readFlat("item", self)[0];
    throw failure(
      "SHAPE",
      "item",
      `needs one element, but shape ${showShape(shape)} has ${numel}.`,
    );
  },
  /** A row-major copy of the elements, in the kind of array that `value` has. */
  toTypedArray() {
    return readTyped("toTypedArray", inputOf("toTypedArray", this));
  },
  clone() {
    return callOn("clone", native.clone, this);
  },
  detach() {
    return callOn("detach", native.detach, this);
  },
  /**
   * A new leaf on the same storage.
   * @param {boolean} requiresGrad
   */
  withGrad(requiresGrad) {
    const leaf = callOn("withGrad", native.detach, this);
    leaf.requiresGrad = flag("withGrad", "requiresGrad", requiresGrad);
    return leaf;
  },
  /**
   * A change to an integer dtype leaves the graph.
   * @param {dtype} dtype
   */
  cast(dtype) {
    return convert("cast", this, dtype);
  },
  /**
   * The same as `cast`.
   * @param {dtype} dtype
   */
  toDtype(dtype) {
    return convert("toDtype", this, dtype);
  },
  /** @param {Operand} other */
  handleOther(other, forceSameDevice = true) {
    const self = handleOf("handleOther", this);
    const given = findHandle(other);
    if (!given) return resultLike(loadBeside("handleOther", self, other, this.dtype), self);
    if (flag("handleOther", "forceSameDevice", forceSameDevice))
      requireSameDevice("handleOther", self, given);
    return /** @type {Tensor} */ (other);
  },
  /**
   * Puts this tensor on the other's storage. Earlier views keep the old values.
   * @param {Operand} other
   */
  replace(other, allowShapeMismatch = false) {
    const self = handleOf("replace", this);
    const { shape, dtype } = self.layout("replace");
    let source = findHandle(other)
      ? operand("replace", self, other)
      : loadBeside("replace", self, other, dtype);
    if (
      flag("replace", "allowShapeMismatch", allowShapeMismatch) &&
      String(shape) !== String(source.layout("replace").shape)
    ) {
      source = loadBeside(
        "replace",
        self,
        readFlat("replace", source),
        source.layout("replace").dtype,
        shape,
      );
    }
    hooks.tracer?.beforeReplace("replace", self, source);
    const { mirror } = source;
    checked("replace", native.replace(self.slot, source.slot));
    self.mirror = mirror;
    takeTangents("replace", this, source.owner);
    return this;
  },
  /** Frees the tensor now rather than at a later collection. Using it afterwards throws. */
  dispose() {
    handleOf("dispose", this).dispose();
  },
};

module.exports = { properties, storageMethods };
