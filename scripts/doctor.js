"use strict";
// Reports what works on this machine. The exit status is 1 if the library does not load.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { ROOT } = require("../lib/engine/addon");
const { glibcVersion, platformName } = require("../lib/engine/platform");
const { version } = require("../package.json");
const { LIBRARY: CUDA_LIBRARY, findNvcc } = require("./build-cuda");
const { findNodeGyp, missingTools } = require("./node-gyp");
const { tryLoading } = require("./try-loading");

const LABEL_WIDTH = 16;

/**
 * @param {string} label
 * @param {string} text
 */
function print(label, text) {
  const indented = text.replace(/\n\s*/g, `\n${" ".repeat(LABEL_WIDTH)}`);
  console.log(label.padEnd(LABEL_WIDTH) + indented);
}

function describePlatform() {
  const glibc = glibcVersion();
  return [platformName(), glibc && `glibc ${glibc}`, os.cpus()[0]?.model]
    .filter(Boolean)
    .join(", ");
}

function describeBuildTools() {
  const missing = [...(findNodeGyp() ? [] : ["node-gyp"]), ...missingTools()];
  const state = missing.length > 0 ? `missing ${missing.join(", ")}` : "all found";
  return `${state} (needed only to build from source)`;
}

function describeSettings() {
  const settings = Object.entries(process.env).filter(([name]) => name.startsWith("CATNIFF_"));
  return settings.map(([name, value]) => `${name}=${JSON.stringify(value)}`).join("\n") || "none";
}

function printEngine() {
  const { simd, blas, bfloat16, threads } = require("../lib").info();
  const addon = Object.keys(require.cache).find((file) => file.endsWith("catniff.node"));
  const wantsOpenblas = blas === "builtin" && simd === "baseline";
  const advice = "\nWithout AVX2, large products can use OpenBLAS (on Debian, libopenblas-dev).";
  print("Addon", `loaded from ${path.relative(ROOT, String(addon))}`);
  print("SIMD", simd);
  print("BLAS", blas + (wantsOpenblas ? advice : ""));
  print("bfloat16", bfloat16 === "none" ? "none (autocast keeps float32 on this CPU)" : bfloat16);
  print("Threads", `${threads} (CATNIFF_NUM_THREADS sets the number)`);
}

function describeCudaFiles() {
  const library = process.env.CATNIFF_CUDA_LIBRARY || CUDA_LIBRARY;
  const state = fs.existsSync(library) ? "built" : 'not built ("npx catniff-native build-cuda")';
  return `The library is ${state}; nvcc is ${findNvcc() ?? "not found"}.`;
}

function describeCuda() {
  const { cuda } = require("../lib");
  try {
    // Asking for a device that is not there gives the reason and the remedy.
    const length = Math.max(1, cuda.deviceCount());
    return Array.from({ length }, (_, i) => `cuda:${i} is ${cuda.deviceName(i)}`).join("\n");
  } catch (error) {
    const reason = /** @type {Error} */ (error).message.replace("cuda.deviceName: ", "");
    return `unavailable: ${reason}\nnvcc is ${findNvcc() ?? "not found"}.`;
  }
}

function describeMpi() {
  const { summary, remedy } = require("../lib/distributed/status").mpiStatus();
  return remedy ? `${summary}\n${remedy}` : summary;
}

print("catniff-native", `${version}, in ${ROOT}`);
print("Node", `${process.versions.node} (Node-API ${process.versions.napi})`);
print("Platform", describePlatform());
print("Build tools", describeBuildTools());
print("Settings", describeSettings());

const problem = tryLoading(path.join(ROOT, "lib"));
if (problem) {
  print("Addon", problem.replace(/^catniff-native: /, ""));
  print("CUDA", `unavailable without the addon.\n${describeCudaFiles()}`);
  print("MPI", "unavailable without the addon.");
  process.exitCode = 1;
} else {
  printEngine();
  print("CUDA", describeCuda());
  print("MPI", describeMpi());
}
