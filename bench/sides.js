"use strict";

// The libraries under comparison, and how to start a worker for each.

const path = require("node:path");

/**
 * @typedef {"native" | "compiled" | "prebuilt" | "pytorch" | "catniff"} SideId
 * @typedef {object} SideLimits
 * @property {SideId} id
 * @property {number} [maxCheckedSteps]
 * @property {string} [variant] which of PyTorch's builds and modes this is
 * @property {boolean} [mayFail] if it fails or disagrees, the run goes on without it
 * @property {(workload: import("./workloads").Workload) => boolean} [runs] by default, all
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
 * @param {Side} eager
 * @returns {Side} our side with its whole step under compile()
 */
function ourCompiledSide(eager) {
  const job = { ...eager.job, compile: true };
  return {
    ...eager,
    id: "compiled",
    label: "compiled",
    job,
    runs: ({ isModel = false }) => isModel,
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
 * @param {Side} eager
 * @returns {Side} the same build under torch.compile
 */
function compiledSide(eager) {
  return {
    ...eager,
    variant: `${eager.variant}, compiled`,
    job: { ...eager.job, compile: true },
    // A pool of compilers would still be starting, on the same cores, while others are timed.
    env: { ...eager.env, TORCHINDUCTOR_COMPILE_THREADS: "1" },
    mayFail: true,
    runs: (workload) => Boolean(workload.isModel && (eager.runs?.(workload) ?? true)),
  };
}

/**
 * @param {Side} eager
 * @returns {Side} the same build under torch.autocast
 */
function autocastSide(eager) {
  return {
    ...eager,
    variant: `${eager.variant}, autocast`,
    job: { ...eager.job, autocast: true },
    mayFail: true,
    runs: ({ autocast = false }) => autocast,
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
    // Beyond that many FLOPs, one step takes it minutes.
    runs: ({ usesAdditions, flops = 0 }) => !usesAdditions && flops <= 1e10,
  };
}

module.exports = {
  autocastSide,
  catniffSide,
  compiledSide,
  nativeSide,
  ourCompiledSide,
  pytorchSide,
};
