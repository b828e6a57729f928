"use strict";
// `Tensor.backends`, and moving tensors between devices.
//
// A user's backend is a name on a tensor whose elements are still on the CPU. It may follow
// catniff 0.9.3 (`create` and `transfer`) or 0.4.0 (`to`, and any single ops).

const { failure, show } = require("./errors");
const { checked, native } = require("./native");
const { blankHandle, handleOf, inputOf } = require("./tensor/handle");

/** @import { Backend, Tensor } from "./types" */
/** @import { Handle } from "./tensor/handle" */

const CPU = "cpu";

/** @type {(() => void) | null} */
let firstBackendListener = null;

/** @param {() => void} listener Runs once, when a script first uses a backend of its own. */
function onFirstBackend(listener) {
  firstBackendListener = listener;
}

function noticeBackend() {
  const listener = firstBackendListener;
  firstBackendListener = null;
  listener?.();
}

/** @param {Handle} handle */
function deviceOf(handle) {
  return handle.backendName ?? CPU;
}

/** @param {Handle} handle */
function backendOf(handle) {
  return handle.flavor.Tensor.backends.get(deviceOf(handle));
}

/**
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 */
function relabel(op, handle, name) {
  if (typeof name !== "string")
    throw failure("TYPE", op, `a device is named by a string, not ${show(name)}.`);
  handle.backendName = name === CPU ? null : name;
  if (name !== CPU) noticeBackend();
}

/** @type {Backend} */
const cpuBackend = {
  create(tensor) {
    relabel("to_", handleOf("to_", tensor), CPU);
  },
  transfer(tensor) {
    const source = inputOf("to", tensor);
    if (source.backendName === null) return tensor;
    const view = blankHandle(source.flavor);
    view.open(checked("to", native.expand(view, source.slot, source.layout("to").shape)));
    view.link = source.link && [source.link];
    view.mirror = source.mirror;
    return new source.flavor.Tensor(/** @type {any} */ (view));
  },
};

/** @extends {Map<string, Backend>} */
class Registry extends Map {
  constructor() {
    super();
    super.set(CPU, cpuBackend);
  }

  /**
   * @param {string} name
   * @param {Backend} backend
   */
  set(name, backend) {
    noticeBackend();
    return super.set(name, backend);
  }
}

/**
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 * @returns {Backend}
 */
function registered(op, handle, name) {
  const { backends } = handle.flavor.Tensor;
  // The CPU stays reachable after backends.clear(), as it does in catniff.
  const backend = backends.get(name) ?? (name === CPU ? cpuBackend : undefined);
  if (backend) return backend;
  const known = [...backends.keys()].map(show).join(", ");
  throw failure(
    "DEVICE",
    op,
    `no backend is registered for device ${show(name)}; Tensor.backends has ${known}.`,
  );
}

/**
 * Puts a tensor on a device in place.
 * @param {string} op
 * @param {Handle} handle
 * @param {string} name
 */
function place(op, handle, name) {
  const backend = registered(op, handle, name);
  if (!backend.create && backend.transfer && !backend.to) {
    throw failure("DEVICE", op, `the backend for ${show(name)} has no create().`);
  }
  const previous = handle.backendName;
  relabel(op, handle, name);
  try {
    backend.create?.(handle.owner);
  } catch (error) {
    handle.backendName = previous;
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
  if (handle.flavor.strictDevices || handle.flavor.Tensor.backends.get(name)?.create)
    place(op, handle, name);
  else relabel(op, handle, name);
}

/**
 * Puts an op's result on its operand's backend.
 * @param {Handle} out
 * @param {Handle} source
 */
function inheritDevice(out, source) {
  out.backendName = source.backendName;
  backendOf(out)?.create?.(out.owner);
}

/** @type {import("./types/methods").DeviceMethods & ThisType<Tensor>} */
const deviceMethods = {
  to(device) {
    const backend = registered("to", handleOf("to", this), device);
    const move =
      backend.transfer ?? backend.to ?? (device === CPU ? cpuBackend.transfer : undefined);
    if (move) return move.call(backend, this);
    throw failure(
      "DEVICE",
      "to",
      `the backend for ${show(device)} has neither transfer() nor to().`,
    );
  },
  to_(device) {
    place("to_", handleOf("to_", this), device);
    return this;
  },
};

module.exports = {
  Registry,
  backendOf,
  deviceMethods,
  deviceOf,
  inheritDevice,
  onFirstBackend,
  placeNew,
  relabel,
};
