"use strict";

// Finds out what can be compared on this machine.

const os = require("node:os");
const { gpuPeaks, measurePeaks } = require("./peaks");
const { autocastSide, catniffSide, compiledSide, nativeSide, pytorchSide } = require("./sides");
const { causeOf, describeLibrary } = require("./worker-process");

/** @typedef {{ python: string, name?: string, version?: string, failure?: string }} Build */
/**
 * @typedef {object} Setup
 * @property {string} cpu
 * @property {{ simd: string, blas: string, bfloat16: string, threads: number, gpu?: string }} native
 * @property {string} [device]
 * @property {Build[]} builds
 * @property {boolean} compile
 * @property {boolean} compileRival
 * @property {import("./sides").Side[]} rivals
 * @property {import("./peaks").Peaks} [peaks]
 */

/**
 * Names each build that loads after its version and BLAS, as in "2.13 MKL", and numbers any twins.
 * @param {string[]} pythons
 * @param {(python: string) => Promise<{ version: string, blas: string }>} describe
 * @returns {Promise<Build[]>}
 */
async function discoverBuilds(pythons, describe) {
  /** @type {Build[]} */
  const builds = await Promise.all(
    pythons.map((python) =>
      describe(python).then(
        ({ version, blas }) => ({
          python,
          version,
          name: `${version.split(".", 2).join(".")} ${blas}`,
        }),
        (error) => ({ python, failure: causeOf(error.message) }),
      ),
    ),
  );
  return builds.map((build, i) => {
    const alike = builds.slice(0, i).filter(({ name }) => name && name === build.name).length;
    return alike ? { ...build, name: `${build.name} #${alike + 1}` } : build;
  });
}

/**
 * @param {{ pythons: string[], compile: boolean, compileRival: boolean,
 *   catniff?: string, threads?: number, device?: string }} options
 * @param {string} scratchFolder
 * @returns {Promise<Setup>}
 */
async function discoverSetup(options, scratchFolder) {
  const { pythons, compile, compileRival, catniff, threads, device } = options;
  const native = await describeLibrary(nativeSide(threads, undefined, device));

  const sideOf = (/** @type {string} */ python) => pytorchSide(python, native.threads, device);
  const builds = await discoverBuilds(pythons, (python) => describeLibrary(sideOf(python)));
  const rivals = builds.flatMap(({ python, name }) => {
    if (!name) return [];
    const eager = { ...sideOf(python), variant: name };
    return [eager, autocastSide(eager)].flatMap((it) =>
      compileRival ? [it, compiledSide(it)] : it,
    );
  });

  if (catniff !== undefined) {
    const original = catniffSide(catniff);
    await describeLibrary(original).catch((error) => {
      throw new Error(`cannot load catniff from "${catniff}": ${error.message}`);
    });
    rivals.push(original);
  }

  const cpu = os.cpus()[0]?.model.trim() ?? os.arch();
  const peaks = native.gpu ? gpuPeaks(device) : measurePeaks(native.threads, scratchFolder);
  return { cpu, native, device, builds, compile, compileRival, rivals, peaks };
}

/** @param {string} blas */
async function hasGemm(blas) {
  const description = await describeLibrary(nativeSide(1, blas)).catch(() => undefined);
  return description?.blas === blas;
}

/** @param {Setup} setup */
function describeSetup({ cpu, native, builds, compileRival, peaks }) {
  const fma = peaks?.flopsPerSecond
    ? `${Math.round(peaks.flopsPerSecond / 1e9)} GFLOP/s in float32 FMA; `
    : "";
  return [
    `Machine:  ${cpu}, Node ${process.versions.node}, threads ${native.threads}`,
    native.gpu
      ? `Ours:     on ${native.gpu}`
      : `Ours:     SIMD ${native.simd}, GEMM ${native.blas}, bfloat16 ${native.bfloat16}`,
    ...builds.map(({ python, name, version, failure }) =>
      name
        ? `PyTorch:  ${name} (${version}), ${compileRival ? "eager and compiled" : "eager"}, from ${python}`
        : `PyTorch:  not usable from ${python}, so it is left out; see --python. ${failure}`,
    ),
    peaks
      ? `Peaks:    ${fma}GB/s is set against a copy of as many bytes`
      : "Peaks:    not measured, because cc could not compile bench/peaks.c",
    "Columns:  ms is the mean step, speedup is their time over ours, MB is the peak RSS added",
  ].join("\n");
}

module.exports = { describeSetup, discoverBuilds, discoverSetup, hasGemm };
