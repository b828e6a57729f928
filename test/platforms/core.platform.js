"use strict";
// The numeric core on processors that qemu-user emulates, and on musl, from an x86-64 Linux host.

const fs = require("node:fs");
const path = require("node:path");

const { ROOT, cached, copyCheckout, run, succeed } = require("../support/checkout");
const { TRAINING_PROGRAM, expectToTrain } = require("../support/training");
const { sharedFolder } = require("../support/folders");

const ARM64_COMPILER = "aarch64-linux-gnu-gcc";
// Three threads divide no work evenly. OpenBLAS is not ours to test.
const env = { ...process.env, CATNIFF_NUM_THREADS: "3", CATNIFF_BLAS: "builtin" };

const inFolder = sharedFolder();

/** Builds the addon in a copy of the checkout, and returns that folder. */
function buildWith(compiler, arch, flags = "") {
  const copy = inFolder(compiler);
  copyCheckout(copy);
  succeed([process.execPath, "scripts/build.js", `--arch=${arch}`], {
    cwd: copy,
    env: { ...process.env, CC: cached(compiler), CFLAGS: `-Werror ${flags}` },
  });
  return copy;
}

/** Links the driver with the very objects that make up the addon built in `root`. */
function linkDriver(compiler, root) {
  const objects = path.join(root, "build", "Release", "obj.target");
  const core = succeed([process.execPath, "scripts/list-sources.js", "engine"], {
    cwd: root,
  })
    .trim()
    .split("\n")
    .filter((source) => !source.startsWith("src/binding/"))
    .map((source) => path.join(objects, "catniff", source.replace(/c$/, "o")));
  const filesIn = (folder, extension) =>
    fs
      .readdirSync(folder)
      .filter((name) => name.endsWith(extension))
      .map((name) => path.join(folder, name));

  const driver = inFolder(`driver-${compiler}`);
  succeed([
    ...[compiler, "-std=c11", "-O1", "-Wall", "-Werror", `-I${root}/src`],
    ...filesIn(path.join(__dirname, "driver"), ".c"),
    ...[...core, "-Wl,--start-group", ...filesIn(objects, ".a"), "-Wl,--end-group"],
    ...["-pthread", "-ldl", "-lm", "-o", driver],
  ]);
  return driver;
}

function expectDriverToPass(command, simd = "baseline") {
  const { status, output } = run(command, { env });
  expect(output).toMatch(new RegExp(`^SIMD ${simd}\\n(ok .*\\n){20,}$`));
  expect(status).toBe(0);
}

describe("x86-64 without AVX", () => {
  test.each(["Nehalem", "Opteron_G1"])("the numeric core is right on %s", (model) => {
    const driver = linkDriver("cc", ROOT);
    expectDriverToPass(["qemu-x86_64", "-cpu", `${model},check=off`, driver]);
  });

  test("the addon trains under Node on Nehalem", () => {
    const nehalem = ["qemu-x86_64", "-cpu", "Nehalem", process.execPath, TRAINING_PROGRAM];
    expect(expectToTrain(nehalem, { env }).simd).toBe("baseline");
  });
});

test("x86-64 with AVX2 but no AVX-512: the numeric core is right", () => {
  expectDriverToPass(["qemu-x86_64", "-cpu", "Haswell,check=off", linkDriver("cc", ROOT)], "avx2");
});

test("arm64: the addon builds without a warning, and the numeric core is right", () => {
  const driver = linkDriver(ARM64_COMPILER, buildWith(ARM64_COMPILER, "arm64"));
  const libc = succeed([ARM64_COMPILER, "-print-file-name=libc.so.6"]).trim();
  const libraries = path.join(fs.realpathSync(libc), "..", "..");
  expectDriverToPass(["qemu-aarch64", "-L", libraries, driver]);
});

test("musl: the addon builds without a warning, and the numeric core is right", () => {
  // Only the C library is new here, so the optimizer's minutes are saved.
  const driver = linkDriver("musl-gcc", buildWith("musl-gcc", "x64", "-O1"));
  expectDriverToPass(["env", "CATNIFF_SIMD=baseline", driver]);
});
