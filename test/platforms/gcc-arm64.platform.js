"use strict";
// The prebuilt addons come from Clang, but a source build on arm64 Linux is most often GCC's.

const path = require("node:path");

const { writeAbi } = require("../../scripts/build-abi");
const { COMMON_FLAGS, listSources } = require("../../scripts/build-inputs");
const { ROOT } = require("../support/checkout");
const { run } = require("./programs");

const { installed, scratch } = JSON.parse(process.env.INSTALLED);
const { engine, kernels, products } = listSources("posix");
const variant = (bits) => [`-DCN_REAL_BITS=${bits}`, "-DCN_ISA=baseline", ...kernels, ...products];

writeAbi(path.join(scratch, "abi.h"));

test.concurrent.each([
  ["the engine", engine],
  ["the float32 kernels", variant(32)],
  ["the float64 kernels", variant(64)],
])("GCC for arm64 accepts %s without a warning", async (_, sources) => {
  const headers = path.join(installed, "node_modules", "node-api-headers", "include");
  const command = [
    ...["aarch64-linux-gnu-gcc", "-fsyntax-only", "-Wall", "-Wextra", "-Wno-unused-parameter"],
    "-Wno-missing-field-initializers",
    ...[...COMMON_FLAGS, "-D_GNU_SOURCE", "-DNAPI_VERSION=8"],
    ...["-Isrc", `-I${scratch}`, "-isystem", headers, ...sources],
  ];
  expect(await run(command, { cwd: ROOT })).toEqual({ status: 0, stdout: "", stderr: "" });
});
