"use strict";
// Builds what is out of date, if there is a compiler for it, and runs the *.cuda.js tests.
//
//   --emulated   on the CPU, through emulation/, instead of on a GPU
//   --sanitize   with --emulated: under AddressSanitizer
//   --mpi        with --emulated: the tests in ../mpi/cuda/ instead, which run under mpirun
//   --bundle     with --emulated: those in bundle/ instead, on what `npm run bundle:cuda` made
//
// Other arguments go to Jest, so `--emulated -i api` runs api.cuda.js alone.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const {
  BuildError,
  LIBRARY,
  buildCuda,
  buildLibrary,
  findNvcc,
  isUpToDate,
} = require("../../scripts/build-cuda");

const ROOT = path.join(__dirname, "..", "..");
const COMPILER = process.env.CXX || "g++";
// So small that modest convolutions are split into pieces.
const WORKSPACE_BYTES = 256 * 1024;
// The emulation stands between the plugin and these.
const WRAPPED = [
  "dlopen",
  ...["pow", "exp2", "log2", "log10"].flatMap((name) => [name, `${name}f`]),
];
const SUITES = { "--mpi": "../mpi/cuda", "--bundle": "bundle" };

const args = process.argv.slice(2);
const emulated = args.includes("--emulated");
const sanitize = args.includes("--sanitize");
const suite = args.find((arg) => Object.hasOwn(SUITES, arg));
const jestArgs = args.filter((arg) => !["--emulated", "--sanitize", suite].includes(arg));

function isInstalled(program) {
  return !spawnSync(program, ["--version"]).error;
}

function buildEmulation(library) {
  const sanitizer = sanitize ? ["-fsanitize=address", "-g1"] : [];
  const flags = [
    ...["-x", "c++", "-std=c++17", "-fPIC", "-fvisibility=hidden", ...sanitizer],
    ...["-Isrc", "-Icuda", "-Itest/cuda/emulation/include"],
    ...["-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-Wno-unknown-pragmas"],
    ...["-Wno-missing-field-initializers", "-ffp-contract=off", "-fno-strict-aliasing"],
  ];
  // A misaligned access faults on a GPU, so here it traps.
  const pluginFlags = [
    ...["-O1", "-fsanitize=alignment", "-fsanitize-undefined-trap-on-error"],
    "-Dcatniff_plugin=wrapped_plugin",
  ];
  return buildLibrary({
    compiler: COMPILER,
    launcher: isInstalled("ccache") ? "ccache" : undefined,
    folders: ["cuda", "test/cuda/emulation"],
    compileFlags: (source) => [...flags, ...(source.endsWith(".cu") ? pluginFlags : ["-O3"])],
    linkFlags: [
      ...[...sanitizer, "-ldl", "-pthread", "-Wl,-z,nodelete,-Bsymbolic"],
      ...WRAPPED.map((name) => `-Wl,--wrap=${name}`),
    ],
    library,
  });
}

async function prepareLibrary() {
  if (process.env.CATNIFF_CUDA_LIBRARY) return process.env.CATNIFF_CUDA_LIBRARY;
  if (!emulated) {
    const canRefresh = !isUpToDate() && findNvcc();
    if (canRefresh || !fs.existsSync(LIBRARY)) await buildCuda({ strict: true });
    return LIBRARY;
  }
  const folder = path.join(ROOT, "build-cuda-emulated", sanitize ? "sanitized" : "");
  const library = path.join(folder, "libcatniff_cuda_emulated.so");
  if (isInstalled(COMPILER) || !fs.existsSync(library)) await buildEmulation(library);
  return library;
}

function sanitizerEnvironment() {
  const runtime = spawnSync(COMPILER, ["-print-file-name=libasan.so"], { encoding: "utf8" });
  return {
    LD_PRELOAD: runtime.stdout.trim(),
    // ASan's spare stacks do not follow the fibers.
    ASAN_OPTIONS: "detect_leaks=0:detect_stack_use_after_return=0:allocator_may_return_null=1",
  };
}

function runNode(nodeArgs, env) {
  const { status, signal } = spawnSync(process.execPath, nodeArgs, {
    cwd: ROOT,
    env,
    stdio: "inherit",
  });
  if (signal) console.error(`The tests were ended by ${signal}.`);
  return status ?? 1;
}

/** Runs in a child, so that a missing GPU gives one clear message and not a thousand failures. */
function announceDevice(expectEmulated) {
  const { Tensor, cuda } = require("catniff-native");
  try {
    new Tensor([1]).to("cuda");
    if (cuda.isEmulated() !== expectEmulated) throw new Error("This is the wrong kind of library.");
    console.log(`Testing on: ${cuda.deviceName()}`);
  } catch (error) {
    console.error(error.message);
    process.exitCode = 1;
  }
}

async function main() {
  if (sanitize && !emulated) throw new BuildError("--sanitize needs --emulated.");
  if (suite && !emulated) throw new BuildError(`${suite} needs --emulated.`);
  const env = {
    ...process.env,
    ...(sanitize ? sanitizerEnvironment() : {}),
    CATNIFF_CUDA_LIBRARY: await prepareLibrary(),
    // The emulation checks addresses against allocations, so each tensor gets one.
    ...(emulated && { CATNIFF_CUDA_SEGMENTS: "0" }),
  };
  process.exitCode = runNode(["-e", `(${announceDevice})(${emulated})`], env);
  if (process.exitCode) return;
  const config = path.join(__dirname, SUITES[suite] ?? "", "jest.config.js");
  // A GPU has the time to meet the default workspace too.
  for (const workspace of emulated ? [WORKSPACE_BYTES] : ["", WORKSPACE_BYTES]) {
    const jest = [require.resolve("jest/bin/jest"), "--config", config, ...jestArgs];
    const status = runNode(jest, { ...env, CATNIFF_CUDA_WORKSPACE: String(workspace) });
    process.exitCode ||= status;
  }
}

main().catch((error) => {
  console.error(error instanceof BuildError ? error.message : error);
  process.exitCode = 1;
});
