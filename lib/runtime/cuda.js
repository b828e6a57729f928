"use strict";
// The CUDA plugin. Nothing is loaded until a script asks for the GPU.

const fs = require("node:fs");
const path = require("node:path");

const { renameDevice } = require("../engine/devices");
const { failure, show } = require("../engine/errors");
const { checked, native } = require("../engine/native");
const { memoryStatsOf } = require("./system");
const { world } = require("./world");

const DEFAULT_LIBRARY = path.join(__dirname, "..", "..", "build-cuda", "libcatniff_cuda.so");
const BUILD_ADVICE =
  'Build it with "npx catniff-native build-cuda" ("npm run build:cuda" in a checkout), which needs the CUDA Toolkit 12 or 13.';
const DEVICE_NAME = /^cuda(:(0|[1-9]\d*))?$/;

/** @type {Map<number, number>} From a GPU's index to the engine's number for it. */
const opened = new Map();
let loaded = false;
let knownCount = 0;
let tf32Allowed = false;

/** @param {string} op */
function load(op) {
  if (loaded) return;
  if (process.platform !== "linux") {
    const wsl = process.platform === "win32" ? ", or run the program under WSL 2" : "";
    throw failure("DEVICE", op, `this library supports CUDA only on Linux. Use the CPU${wsl}.`);
  }
  const chosen = process.env.CATNIFF_CUDA_LIBRARY;
  const library = chosen ? path.resolve(chosen) : DEFAULT_LIBRARY;
  if (!fs.existsSync(library)) {
    const problem = chosen
      ? `CATNIFF_CUDA_LIBRARY names ${library}, where the CUDA library is not built.`
      : "the CUDA library is not built.";
    throw failure("DEVICE", op, `${problem} ${BUILD_ADVICE}`);
  }
  if (native.loadPlugin(library) !== undefined) {
    throw failure(
      "DEVICE",
      op,
      `cannot load the CUDA library ${library}: ${native.errorMessage()}. ${BUILD_ADVICE}`,
    );
  }
  loaded = true;
}

/**
 * Whether it is "cuda" or "cuda:N".
 * @param {unknown} name
 */
function isCudaName(name) {
  return typeof name === "string" && DEVICE_NAME.test(name);
}

/** @param {string} op */
function countDevices(op) {
  load(op);
  return (knownCount ||= checked(op, native.pluginDeviceCount()));
}

/**
 * The GPU that plain "cuda" means. The ranks on one machine take its GPUs in turn.
 * @param {string} op
 */
function ownIndex(op) {
  return world.localRank % countDevices(op);
}

/** Makes each open GPU read back under a name that leads to it. The local rank decides which. */
function renameGpus() {
  for (const [index, number] of opened)
    renameDevice(number, index === ownIndex("cuda") ? "cuda" : `cuda:${index}`);
}

/**
 * @param {string} op
 * @param {string} name "cuda" or "cuda:N"
 * @returns {number} The engine's number for the device.
 */
function openCuda(op, name) {
  const index = name === "cuda" ? ownIndex(op) : Number(name.slice("cuda:".length));
  const known = opened.get(index);
  if (known !== undefined) return known;
  const count = countDevices(op);
  if (index >= count) {
    throw failure(
      "DEVICE",
      op,
      `there is no device cuda:${index}; this machine has ${count} (cuda:0 to cuda:${count - 1}).`,
    );
  }
  const number = checked(op, native.openPluginDevice(index));
  native.allowTf32(tf32Allowed);
  opened.set(index, number);
  renameGpus();
  return number;
}

/**
 * @param {string} op
 * @param {string | number} device
 */
function openNamed(op, device) {
  const name = typeof device === "number" ? `cuda:${device}` : device;
  if (isCudaName(name)) return openCuda(op, name);
  throw failure("DEVICE", op, `${show(device)} is not "cuda", "cuda:N" or a device's index.`);
}

/** @type {typeof import("../types").cuda} */
const cuda = {
  deviceCount() {
    try {
      return countDevices("cuda.deviceCount");
    } catch {
      // `.to("cuda")` is where a script learns why.
      return 0;
    }
  },
  isAvailable() {
    return cuda.deviceCount() > 0;
  },
  isEmulated() {
    return cuda.isAvailable() && native.pluginIsEmulated() === 1;
  },
  deviceName(device = "cuda") {
    return native.deviceModel(openNamed("cuda.deviceName", device));
  },
  synchronize(device) {
    const op = "cuda.synchronize";
    const numbers = device === undefined ? opened.values() : [openNamed(op, device)];
    for (const number of numbers) checked(op, native.synchronize(number));
  },
  memoryStats(device = "cuda") {
    return memoryStatsOf(openNamed("cuda.memoryStats", device));
  },
  emptyCache() {
    native.emptyPluginPools();
  },
  get allowTf32() {
    return tf32Allowed;
  },
  set allowTf32(allowed) {
    tf32Allowed = Boolean(allowed);
    native.allowTf32(tf32Allowed);
  },
};

module.exports = { cuda, isCudaName, openCuda, renameGpus };
