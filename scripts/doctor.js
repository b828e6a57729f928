"use strict";
// Reports what works on this machine. The exit status is 1 if the library does not load, or fails
// its self-test.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { ROOT } = require("../lib/engine/addon");
const { glibcVersion, platformName } = require("../lib/engine/platform");
const { version } = require("../package.json");
const { LIBRARY: CUDA_LIBRARY, findNvcc } = require("./build-cuda");
const { missingBuildTools } = require("./build-host");
const { selfTest } = require("./self-test");
const { tryLoading } = require("./try-loading");

const LABEL_WIDTH = 16;
const HAS_PLUGINS = process.platform === "linux";
const SELF_TEST_ADVICE =
  "Do not trust results on this machine, and report this output as a bug.\n" +
  "CATNIFF_SIMD=baseline, CATNIFF_BLAS=builtin or CATNIFF_BFLOAT16=none may avoid the fault.";

/**
 * @param {string} label
 * @param {string} text
 */
function print(label, text) {
  const indented = text.replace(/\n\s*/g, `\n${" ".repeat(LABEL_WIDTH)}`);
  console.log(label.padEnd(LABEL_WIDTH) + indented);
}

/** Bun and Deno also claim a version of Node. */
function printRuntime() {
  const { bun, deno, node, napi } = process.versions;
  const [name, release] = bun ? ["Bun", bun] : deno ? ["Deno", deno] : ["Node", node];
  print(name, napi ? `${release} (Node-API ${napi})` : release);
}

function describeSystem() {
  if (process.platform === "win32") return `Windows ${os.release()}`;
  if (process.platform === "darwin") return `macOS (Darwin ${os.release()})`;
  // Bun and Deno give a version of glibc that is not this machine's.
  const glibc = !process.versions.bun && !process.versions.deno && glibcVersion();
  return `${os.type()} ${os.release()}${glibc ? `, glibc ${glibc}` : ""}`;
}

function describePlatform() {
  return [platformName(), describeSystem(), os.cpus()[0]?.model.trim()].filter(Boolean).join(", ");
}

function describeBuildTools() {
  const missing = missingBuildTools();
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
  const advice = "\nOn this processor, large products are faster with OpenBLAS.";
  print("Addon", `loaded from ${path.relative(ROOT, String(addon))}`);
  print("SIMD", simd);
  print("BLAS", blas + (wantsOpenblas ? advice : ""));
  print("bfloat16", bfloat16 === "none" ? "none (autocast keeps float32 on this CPU)" : bfloat16);
  print("Threads", `${threads} (CATNIFF_NUM_THREADS sets the number)`);
}

function describeLinalg() {
  try {
    require("../lib").linalg.inv([[1]]);
    return "available";
  } catch (error) {
    return `unavailable: ${/** @type {Error} */ (error).message.replace("inv: ", "")}`;
  }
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
    const compiler = HAS_PLUGINS ? `\nnvcc is ${findNvcc() ?? "not found"}.` : "";
    return `unavailable: ${reason}${compiler}`;
  }
}

function describeMpi() {
  const { summary, remedy } = require("../lib/distributed/status").mpiStatus();
  return remedy ? `${summary}\n${remedy}` : summary;
}

/** @param {string} reason */
function printNoPlugins(reason) {
  print("CUDA", HAS_PLUGINS ? `${reason}\n${describeCudaFiles()}` : reason);
  print("MPI", reason);
}

print("catniff-native", `${version}, in ${ROOT}`);
printRuntime();
print("Platform", describePlatform());
print("Build tools", describeBuildTools());
print("Settings", describeSettings());

const problem = tryLoading(path.join(ROOT, "lib"));
if (problem) {
  print("Addon", problem.replace(/^catniff-native: /, ""));
  printNoPlugins("unavailable without the addon.");
  process.exitCode = 1;
} else {
  printEngine();
  const { passed, summary } = selfTest();
  if (passed) {
    print("Self-test", summary);
    print("linalg", describeLinalg());
    print("CUDA", describeCuda());
    print("MPI", describeMpi());
  } else {
    print("Self-test", `${summary}\n${SELF_TEST_ADVICE}`);
    // Whatever failed there could end this process too.
    printNoPlugins("not tried, since the self-test failed.");
    process.exitCode = 1;
  }
}
