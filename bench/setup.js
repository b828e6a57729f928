"use strict";

// Finds out what can be compared on this machine.

const os = require("node:os");
const { gpuPeaks, measurePeaks } = require("./peaks");
const { catniffSide, nativeSide, pytorchSide } = require("./sides");
const { describeLibrary } = require("./worker-process");

/**
 * @typedef {object} Setup
 * @property {string} cpu
 * @property {{ simd: string, blas: string, threads: number, gpu?: string }} native
 * @property {string} [device]
 * @property {{ version?: string, failure?: string }} pytorch
 * @property {import("./sides").Side[]} rivals
 * @property {import("./peaks").Peaks} [peaks]
 */

/**
 * @param {{ python: string, catniff?: string, threads?: number, device?: string }} options
 * @param {string} scratchFolder
 * @returns {Promise<Setup>}
 */
async function discoverSetup({ python, catniff, threads, device }, scratchFolder) {
  const native = await describeLibrary(nativeSide(threads, undefined, device));

  const torchSide = pytorchSide(python, native.threads, device);
  const pytorch = await describeLibrary(torchSide).catch((error) => ({
    // A Python traceback ends with its cause.
    failure: error.message.split("\n").at(-1),
  }));
  const rivals = pytorch.failure ? [] : [torchSide];

  if (catniff !== undefined) {
    const original = catniffSide(catniff);
    await describeLibrary(original).catch((error) => {
      throw new Error(`cannot load catniff from "${catniff}": ${error.message}`);
    });
    rivals.push(original);
  }

  const cpu = os.cpus()[0]?.model.trim() ?? os.arch();
  const peaks = native.gpu ? gpuPeaks(device) : measurePeaks(native.threads, scratchFolder);
  return { cpu, native, device, pytorch, rivals, peaks };
}

/** @param {string} blas */
async function hasGemm(blas) {
  const description = await describeLibrary(nativeSide(1, blas)).catch(() => undefined);
  return description?.blas === blas;
}

/** @param {Setup} setup */
function describeSetup({ cpu, native, pytorch, peaks }) {
  const fma = peaks?.flopsPerSecond
    ? `${Math.round(peaks.flopsPerSecond / 1e9)} GFLOP/s in float32 FMA; `
    : "";
  return [
    `Machine:  ${cpu}, Node ${process.versions.node}, threads ${native.threads}`,
    native.gpu
      ? `Ours:     on ${native.gpu}`
      : `Ours:     SIMD ${native.simd}, GEMM ${native.blas}`,
    pytorch.failure
      ? `PyTorch:  not usable, so it is left out; see --python. ${pytorch.failure}`
      : `PyTorch:  ${pytorch.version}, eager`,
    peaks
      ? `Peaks:    ${fma}GB/s is set against a copy of as many bytes`
      : "Peaks:    not measured, because cc could not compile bench/peaks.c",
    "Columns:  ms is the mean step, speedup is their time over ours, MB is the peak RSS added",
  ].join("\n");
}

module.exports = { describeSetup, discoverSetup, hasGemm };
