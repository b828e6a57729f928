"use strict";

// The libraries under comparison, and how to start a worker for each.

const path = require("node:path");

/**
 * @typedef {"native" | "pytorch" | "catniff"} SideId
 * @typedef {object} SideLimits
 * @property {SideId} id
 * @property {number} [maxCheckedSteps]
 * @property {number} [maxFlops] larger workloads are left out
 * @typedef {import("./worker-process").Launch & SideLimits} Side
 */

const NODE_WORKER = [process.execPath, path.join(__dirname, "catniff", "worker.js")];
const PYTHON_WORKER = path.join(__dirname, "pytorch", "worker.py");

/**
 * @param {number} [threads] by default, the library's own choice
 * @param {string} [blas] a GEMM to force
 * @param {string} [device]
 * @returns {Side}
 */
function nativeSide(threads, blas, device) {
  return {
    id: "native",
    label: "catniff-native",
    command: NODE_WORKER,
    job: { threads, device },
    env: blas ? { CATNIFF_BLAS: blas } : {},
  };
}

/**
 * @param {string} python
 * @param {number} threads
 * @param {string} [device]
 * @returns {Side}
 */
function pytorchSide(python, threads, device) {
  const count = String(threads);
  return {
    id: "pytorch",
    label: "PyTorch",
    command: [python, PYTHON_WORKER],
    job: { threads, device },
    // Some builds link a BLAS that torch.set_num_threads does not reach.
    env: { OMP_NUM_THREADS: count, MKL_NUM_THREADS: count, OPENBLAS_NUM_THREADS: count },
  };
}

/**
 * @param {string} folder
 * @returns {Side}
 */
function catniffSide(folder) {
  return {
    id: "catniff",
    label: "catniff",
    command: NODE_WORKER,
    job: { library: path.resolve(folder) },
    // Its GELU gradient is wrong, so only the loss before the first update can agree.
    maxCheckedSteps: 1,
    // Beyond this, one step takes it minutes.
    maxFlops: 1e10,
  };
}

module.exports = { catniffSide, nativeSide, pytorchSide };
