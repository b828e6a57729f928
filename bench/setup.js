"use strict";

// Finds out what can be compared on this machine.

const os = require("node:os");
const { measurePeaks } = require("./peaks");
const { catniffSide, nativeSide, pytorchSide } = require("./sides");
const { describeLibrary } = require("./worker-process");

/**
 * @typedef {object} Setup
 * @property {string} cpu
 * @property {{ simd: string, blas: string, threads: number }} native
 * @property {{ version?: string, failure?: string }} pytorch
 * @property {import("./sides").Side[]} rivals
 * @property {import("./peaks").Peaks} [peaks]
 */

/**
 * @param {{ python: string, catniff?: string, threads?: number }} options
 * @param {string} scratchFolder
 * @returns {Promise<Setup>}
 */
async function discoverSetup({ python, catniff, threads }, scratchFolder) {
  const native = await describeLibrary(nativeSide(threads));

  const torchSide = pytorchSide(python, native.threads);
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
  return { cpu, native, pytorch, rivals, peaks: measurePeaks(native.threads, scratchFolder) };
}

/** @param {string} blas */
async function hasGemm(blas) {
  const description = await describeLibrary(nativeSide(1, blas)).catch(() => undefined);
  return description?.blas === blas;
}

/** @param {Setup} setup */
function describeSetup({ cpu, native, pytorch, peaks }) {
  return [
    `Machine:  ${cpu}, Node ${process.versions.node}, threads ${native.threads}`,
    `Ours:     SIMD ${native.simd}, GEMM ${native.blas}`,
    pytorch.failure
      ? `PyTorch:  not usable, so it is left out; see --python. ${pytorch.failure}`
      : `PyTorch:  ${pytorch.version}, eager`,
    peaks
      ? `Peaks:    ${Math.round(peaks.flopsPerSecond / 1e9)} GFLOP/s in float32 FMA; ` +
        "GB/s is set against a memcpy of as many bytes"
      : "Peaks:    not measured, because cc could not compile bench/peaks.c",
    "Columns:  ms is the mean step, speedup is their time over ours, MB is peak RSS",
  ].join("\n");
}

module.exports = { describeSetup, discoverSetup, hasGemm };
