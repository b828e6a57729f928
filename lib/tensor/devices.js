"use strict";
// The built-in devices, and moving tensors between devices.

const { takeTangents } = require("../autograd/forward");
const { Registry, requireCreate, transferOf } = require("../compat/backends");
const { noticeBackend } = require("../compat/dispatch");
const { callOn } = require("../engine/call");
const { requireDeviceName } = require("../engine/checks");
const { CPU, CPU_NUMBER, deviceOf } = require("../engine/devices");
const { failure, show } = require("../engine/errors");
const { findHandle, handleOf, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { isCudaName, openCuda } = require("../runtime/cuda");

/** @import { Backend, Tensor } from "../types" */
/** @import { Flavor, Handle } from "../engine/handle" */

/** A device that the engine itself computes on. */
class BuiltInBackend {
  /** @param {(op: string) => number} open Gives the engine's number for the device. */
  constructor(open) {
    this.open = open;
  }

  /**
   * @param {Tensor} tensor
   * @param {string} op
   */
  create(tensor, op = "to_") {
    const number = this.open(op);
    const handle = inputOf(op, tensor);
    if (handle.layout(op).deviceNumber !== number) {
      checked(op, native.transferInPlace(handle.slot, number));
      takeTangents(op, tensor, tensor);
      if (tensor.grad && findHandle(tensor.grad)) this.create(tensor.grad, op);
    }
    handle.backendName = null;
  }

  /** @param {Tensor} tensor */
  transfer(tensor) {
    const number = this.open("to");
    const handle = handleOf("to", tensor);
    const { backendName } = handle;
    if (backendName === null && handle.layout("to").deviceNumber === number) return tensor;
    // The result is not on the user's backend, so it must not inherit that.
    handle.backendName = null;
    try {
      return callOn("to", native.transfer, tensor, number);
    } finally {
      handle.backendName = backendName;
    }
  }
}

const cpuBackend = new BuiltInBackend(() => CPU_NUMBER);

/** @param {string} name */
function cudaBackend(name) {
  return new BuiltInBackend((op) => openCuda(op, name));
}

/** What `Tensor.backends` starts as. */
function defaultBackends() {
  return new Registry({ [CPU]: cpuBackend, cuda: cudaBackend("cuda") });
}

/**
 * @param {Flavor} flavor
 * @param {string} name
 * @returns {Backend | undefined}
 */
function findBackend({ Tensor: { backends } }, name) {
  // The CPU stays reachable after backends.clear(), as it does in catniff.
  const listed = backends.get(name) ?? (name === CPU ? cpuBackend : undefined);
  if (listed) return listed;
  return isCudaName(name) && backends.get("cuda") instanceof BuiltInBackend
    ? cudaBackend(name)
    : undefined;
}

/**
 * @param {string} op
 * @param {Flavor} flavor
 * @param {string} name
 */
function requireBackend(op, flavor, name) {
  const backend = findBackend(flavor, name);
  if (backend) return backend;
  const known = [...flavor.Tensor.backends.keys()].map(show).join(", ");
  throw failure(
    "DEVICE",
    op,
    `no backend is registered for device ${show(name)}; Tensor.backends has ${known}.`,
  );
}

/**
 * Where the engine should make a tensor that is meant for this device.
 * @param {string} op
 * @param {Flavor} flavor
 * @param {string | undefined} name
 */
function deviceNumberFor(op, flavor, name) {
  const backend = name == null ? undefined : findBackend(flavor, name);
  return backend instanceof BuiltInBackend ? backend.open(op) : CPU_NUMBER;
}

/**
 * What assigning to `device` does: a built-in device takes the tensor, and any other is only noted.
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 */
function assignDevice(op, handle, name) {
  requireDeviceName(op, name);
  const backend = findBackend(handle.flavor, name);
  if (backend instanceof BuiltInBackend) {
    backend.create(handle.owner, op);
    return;
  }
  cpuBackend.create(handle.owner, op);
  if (name !== CPU) handle.backendName = name;
  noticeBackend();
}

/**
 * Puts a tensor on a device in place.
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 */
function place(op, handle, name) {
  const backend = requireBackend(op, handle.flavor, name);
  requireCreate(op, backend, name);
  const previous = deviceOf(handle);
  assignDevice(op, handle, name);
  try {
    if (!(backend instanceof BuiltInBackend)) backend.create?.(handle.owner);
  } catch (error) {
    assignDevice(op, handle, previous);
    throw error;
  }
}

/**
 * Applies a new tensor's `device` option.
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 */
function placeNew(op, handle, name) {
  if (name === CPU) return;
  if (handle.flavor.strictDevices || findBackend(handle.flavor, name)?.create)
    place(op, handle, name);
  else assignDevice(op, handle, name);
}

/** @satisfies {ThisType<Tensor>} */
const deviceMethods = {
  /** @param {string} device */
  to(device) {
    const backend = requireBackend("to", handleOf("to", this).flavor, device);
    const transfer = transferOf(backend);
    if (transfer) return transfer.call(backend, this);
    if (device === CPU) return cpuBackend.transfer(this);
    throw failure(
      "DEVICE",
      "to",
      `the backend for ${show(device)} has neither transfer() nor to().`,
    );
  },
  /** @param {string} device */
  to_(device) {
    place("to_", handleOf("to_", this), device);
    return this;
  },
};

module.exports = { assignDevice, defaultBackends, deviceMethods, deviceNumberFor, placeNew };
