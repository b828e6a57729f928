"use strict";
// Which device a tensor is on.
//
// The engine knows the built-in devices, by number. A user's backend is only a name on a tensor
// whose elements are still on the CPU.

const { native } = require("./native");

/** @import { Handle } from "./handle" */

const CPU = "cpu";
const CPU_NUMBER = 0;

/** @type {string[]} */
const names = [CPU];

/**
 * Replaces the engine's own name for a device.
 * @param {number} deviceNumber
 * @param {string} name
 */
function renameDevice(deviceNumber, name) {
  names[deviceNumber] = name;
}

/** @param {Handle} handle */
function deviceOf(handle) {
  if (handle.backendName !== null) return handle.backendName;
  const { deviceNumber } = handle.layout("device");
  return (names[deviceNumber] ??= native.deviceName(deviceNumber));
}

/** @param {Handle} handle */
function backendOf(handle) {
  return handle.flavor.Tensor.backends.get(deviceOf(handle));
}

/**
 * Puts an op's result on the user's backend that its operand is on.
 * @param {Handle} out
 * @param {Handle} source
 */
function inheritBackend(out, source) {
  const backend = backendOf(source);
  // In 0.4.0, an op that falls back to the CPU leaves its result there.
  if (
    !source.flavor.strictDevices &&
    !backend?.create &&
    !native.sharesStorage(out.slot, source.slot)
  )
    return;
  out.backendName = source.backendName;
  backend?.create?.(out.owner);
}

/**
 * The tensor itself if it is there already, or else a copy.
 * @param {import("../types").Tensor} tensor
 * @param {string} device
 */
function onDevice(tensor, device) {
  return tensor.device === device ? tensor : tensor.to(device);
}

module.exports = { onDevice, CPU, CPU_NUMBER, backendOf, deviceOf, inheritBackend, renameDevice };
