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
const { checked, native } = require("../engine/native");
const { assignArray, readFlat, readNested, readTyped, sharedArray } = require("../engine/output");
const { deletedGrad } = require("../runtime/grad-barrier");
const { assignDevice } = require("./devices");

/** @import { Tensor } from "../types" */

/** @param {unknown} value */
function spell(value) {
  return Array.isArray(value) ? `[${value.map(show).join(", ")}]` : show(value);
}

/**
 * A property that describes the tensor's memory. Assigning it anything new throws.
 * @param {"shape" | "strides" | "offset" | "numel" | "dtype"} name
 * @param {string} alternative
 * @returns {PropertyDescriptor & ThisType<Tensor>}
 */
function layoutProperty(name, alternative) {
  return {
    get() {
      return handleOf(name, this).layout(name)[name];
    },
    set(value) {
      const given = spell(value);
      if (given === spell(this[name])) return;
      throw failure("TYPE", name, `cannot be changed to ${given}. Use ${alternative}.`);
    },
  };
}

const NEW_VIEW = "new Tensor(t.value, { shape, strides, offset })";

/** @type {PropertyDescriptorMap & ThisType<Tensor>} */
const properties = {
  shape: layoutProperty("shape", "reshape()"),
  strides: layoutProperty("strides", NEW_VIEW),
  offset: layoutProperty("offset", NEW_VIEW),
  numel: layoutProperty("numel", "slice()"),
  dtype: layoutProperty("dtype", "cast()"),
  value: {
    get() {
      const handle = handleOf("value", this);
      if (handle.receipt !== null) handle.receipt.wasRead = true;
      return sharedArray(handle);
    },
    set(value) {
      const handle = handleOf("value", this);
      if (typeof value === "number" && this.shape.length === 0) this.replace(value);
      else assignArray("value", handle, value);
      takeTangents("value", this, null);
    },
  },
  data: {
    get() {
      return this.val();
    },
    // Scripts that kept something of their own under this name still can.
    set(value) {
      Object.defineProperty(this, "data", {
        value,
        writable: true,
        enumerable: true,
        configurable: true,
      });
    },
  },
  device: {
    get() {
      return deviceOf(handleOf("device", this));
    },
    set(name) {
      assignDevice("device", handleOf("device", this), name);
    },
  },
  requiresGrad: {
    get() {
      return handleOf("requiresGrad", this).requiresGrad;
    },
    set(wanted) {
      setRequiresGrad(handleOf("requiresGrad", this), flag("requiresGrad", "its value", wanted));
    },
  },
  grad: deletedGrad,
  gradFn: {
    get() {
      return scriptOf("gradFn", handleOf("gradFn", this)).gradFn;
    },
    set(gradFn) {
      setGradFn(handleOf("gradFn", this), gradFn);
    },
  },
  children: {
    get() {
      return scriptOf("children", handleOf("children", this)).children;
    },
    set(children) {
      setChildren(handleOf("children", this), children);
    },
  },
};

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {import("../types").dtype} dtype
 */
function convert(op, tensor, dtype) {
  const number = dtypeNumber(op, dtype);
  const isSame = dtype === handleOf(op, tensor).layout(op).dtype;
  return isSame ? tensor : callOn(op, native.cast, tensor, number);
}

/** @type {import("../types/methods").StorageMethods & ThisType<Tensor>} */
const storageMethods = {
  val() {
    return readNested("val", inputOf("val", this));
  },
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
  toTypedArray() {
    return readTyped("toTypedArray", inputOf("toTypedArray", this));
  },
  clone() {
    return callOn("clone", native.clone, this);
  },
  detach() {
    return callOn("detach", native.detach, this);
  },
  withGrad(requiresGrad) {
    const leaf = callOn("withGrad", native.detach, this);
    leaf.requiresGrad = flag("withGrad", "requiresGrad", requiresGrad);
    return leaf;
  },
  cast(dtype) {
    return convert("cast", this, dtype);
  },
  toDtype(dtype) {
    return convert("toDtype", this, dtype);
  },
  handleOther(other, forceSameDevice = true) {
    const self = handleOf("handleOther", this);
    const given = findHandle(other);
    if (!given) return resultLike(loadBeside("handleOther", self, other, this.dtype), self);
    if (flag("handleOther", "forceSameDevice", forceSameDevice))
      requireSameDevice("handleOther", self, given);
    return /** @type {Tensor} */ (other);
  },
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
    const { mirror } = source;
    checked("replace", native.replace(self.slot, source.slot));
    self.mirror = mirror;
    takeTangents("replace", this, source.owner);
    return this;
  },
  dispose() {
    handleOf("dispose", this).dispose();
  },
};

module.exports = { properties, storageMethods };
