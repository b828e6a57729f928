"use strict";
// Builds the addon for any platform, on any platform, with Zig's C compiler.

const { execFile, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { promisify } = require("node:util");

const { ROOT } = require("../lib/engine/addon");
const { writeAbi } = require("./build-abi");
const { COMMON_FLAGS, FEATURES, listSources } = require("./build-inputs");

/** @typedef {{ name: string, sources: string[], flags: string[] }} Part */

const FOLDER = "build-targets";
const ZIG = process.env.ZIG || "zig";

/**
 * Zig's name for each platform, with the oldest system that the addon is to load on.
 * @type {Record<string, string>}
 */
const TARGETS = {
  "linux-x64": "x86_64-linux-gnu.2.28",
  "linux-arm64": "aarch64-linux-gnu.2.28",
  "linux-x64-musl": "x86_64-linux-musl",
  "linux-arm64-musl": "aarch64-linux-musl",
  "darwin-x64": "x86_64-macos.11.0",
  "darwin-arm64": "aarch64-macos.11.0",
  "win32-x64": "x86_64-windows-gnu",
};

/** @type {Record<string, string[]>} */
const LINK_FLAGS = {
  // The pool's threads outlive any worker that loaded the addon, so it must stay mapped.
  linux: ["-Wl,-z,nodelete", "-lm", "-ldl", "-lpthread"],
  // Without room after the header, `codesign` would write its entry over the first function.
  darwin: ["-Wl,-undefined,dynamic_lookup", "-Wl,-headerpad,0x1000"],
  win32: [],
};

function hasZig() {
  return spawnSync(ZIG, ["version"]).status === 0;
}

/** @param {string} platform */
function checkTarget(platform) {
  if (Object.hasOwn(TARGETS, platform)) return;
  const known = Object.keys(TARGETS).join(", ");
  const advice = platform === "win32-arm64" ? " On Windows on Arm, use the x64 build of Node." : "";
  throw new Error(
    `There is no target ${JSON.stringify(platform)}. The targets are ${known}.${advice}`,
  );
}

/**
 * Zig also takes its tuning from the base: under v3 it would split every 32-byte load. What v3 has
 * beyond our features is taken away, since nothing checks for it at run time.
 * @param {string[]} features
 */
function x86With(features) {
  return `-mcpu=x86_64_v3-bmi-bmi2-lzcnt-movbe+${features.join("+")}`;
}

/**
 * The engine, and the same variants of the kernels as in binding.gyp.
 * @param {string} platform
 * @returns {Part[]}
 */
function partsOf(platform) {
  const { engine, products, kernels } = listSources(/^win32/.test(platform) ? "windows" : "posix");
  const all = [...products, ...kernels];
  // Kernels call only standard C, so musl can have glibc's, straight from Zig's cache.
  const kernelTarget = TARGETS[platform.replace("-musl", "")];
  /** @type {(bits: number, isa: string, sources: string[], ...flags: string[]) => Part} */
  const variant = (bits, isa, sources, ...flags) => ({
    name: `f${bits}-${isa}`,
    sources,
    flags: ["-target", kernelTarget, `-DCN_REAL_BITS=${bits}`, `-DCN_ISA=${isa}`, ...flags],
  });
  /** @type {(...flags: string[]) => Part} */
  const once = (...flags) => ({
    name: "engine",
    sources: engine,
    flags: ["-target", TARGETS[platform], ...flags],
  });
  if (platform.includes("arm64"))
    return [variant(32, "baseline", all), variant(64, "baseline", all), once()];

  // Without evex512, no function may use 512-bit vectors, not even one that asks for them.
  const [avx2, avx512] = [x86With(FEATURES.avx2), x86With([...FEATURES.avx512, "evex512"])];
  return [
    variant(32, "avx512", all, avx512),
    variant(32, "avx2", all, avx2),
    variant(64, "avx2", all, avx2),
    variant(64, "avx512", products, avx512),
    variant(32, "baseline", all),
    variant(64, "baseline", products),
    variant(64, "baseline", kernels, "-Xclang", "-O1"),
    once("-mcpu=x86_64+evex512"),
  ];
}

/** @param {string[]} args */
async function runCompiler(args) {
  const { stderr } = await promisify(execFile)(ZIG, ["cc", ...args], { cwd: ROOT });
  process.stderr.write(stderr);
}

/**
 * Runs the compiler on every core, and starts no more after a failure.
 * @param {string[][]} commands
 */
async function runAll(commands) {
  const waiting = [...commands];
  const work = async () => {
    try {
      for (let command; (command = waiting.shift());) await runCompiler(command);
    } finally {
      waiting.length = 0;
    }
  };
  await Promise.all(Array.from({ length: os.availableParallelism() }, work));
}

/**
 * Zig keeps a cache, so only what has changed is compiled again. CFLAGS applies.
 * @param {string} platform A key of TARGETS.
 * @returns {Promise<string>} The addon's file, in build-targets/.
 */
async function buildWithZig(platform) {
  checkTarget(platform);
  if (!hasZig()) {
    throw new Error(
      `Zig does not run as "${ZIG}". Put Zig 0.15 (ziglang.org) on PATH, or name its program in ZIG.`,
    );
  }
  const [system] = platform.split("-");
  const folder = `${FOLDER}/${platform}`;
  fs.rmSync(path.join(ROOT, folder), { recursive: true, force: true });
  fs.mkdirSync(path.join(ROOT, folder), { recursive: true });
  writeAbi(path.join(ROOT, FOLDER, "abi.h"));

  const compile = [
    ...["-c", ...COMMON_FLAGS, "-fPIC", "-g0", "-fno-stack-protector", "-fomit-frame-pointer"],
    // Zig turns -O3 into -O2, under which some loops are not vectorized.
    ...["-Xclang", "-O3"],
    ...["-Wall", "-Wextra", "-Wno-unused-parameter", "-Wno-missing-field-initializers"],
    ...["-D_GNU_SOURCE", "-DNAPI_VERSION=8", "-DBUILDING_NODE_EXTENSION", "-Isrc", `-I${FOLDER}`],
    ...["-isystem", path.join(require.resolve("node-api-headers"), "..", "include")],
    ...(process.env.CFLAGS?.match(/\S+/g) ?? []),
  ];
  const units = partsOf(platform).flatMap(({ name, sources, flags }) =>
    sources.map((source) => {
      const object = `${folder}/${name}-${source.replaceAll("/", "-")}.o`;
      return { object, command: [...compile, ...flags, source, "-o", object] };
    }),
  );
  await runAll(units.map(({ command }) => command));

  // The objects' names are more than a command line holds on Windows.
  const objects = `${folder}/objects.rsp`;
  fs.writeFileSync(path.join(ROOT, objects), units.map(({ object }) => object).join("\n"));
  const addon = `${folder}/catniff.node`;
  // The linker strips, since stripping afterwards would break the signature that it gives a Mac's.
  const link = ["-target", TARGETS[platform], "-shared", "-O3", "-s", `@${objects}`];
  await runCompiler([...link, ...LINK_FLAGS[system], "-o", addon]);
  return path.join(ROOT, addon);
}

module.exports = { TARGETS, buildWithZig, checkTarget };
