"use strict";
// What .to("cuda") says when something is missing.

const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { cuda } = require("catniff-native");
const { LIBRARY } = require("../../scripts/build-cuda");
const { sharedFolder } = require("../support/folders");
const { ROOT, inChild } = require("./child");

function tryDevice(env) {
  return inChild(env, ({ Tensor, cuda }) => {
    const available = cuda.isAvailable();
    try {
      new Tensor([1]).to("cuda");
      return { available };
    } catch ({ code, message }) {
      return { available, code, message };
    }
  });
}

const refusal = (message, available = false, code = "ERR_CATNIFF_DEVICE") => ({
  available,
  code,
  message: expect.stringMatching(message),
});
const NO_DRIVER = /no NVIDIA driver.*nvidia-smi/;
const NO_DEVICE = /no CUDA device.*CUDA_VISIBLE_DEVICES/;

test("the library is not built", () => {
  const result = tryDevice({ CATNIFF_CUDA_LIBRARY: "absent.so" });
  expect(result).toEqual(refusal(/not built.*build-cuda/));
});

const hasCompiler = !spawnSync("cc", ["--version"]).error;

(hasCompiler ? describe : describe.skip)("a library built from another contract", () => {
  const inFolder = sharedFolder();

  test("is refused, even if only a formula differs", () => {
    for (const part of ["scripts/build-abi.js", "src/device"])
      fs.cpSync(path.join(ROOT, part), inFolder(part), { recursive: true });
    const table = inFolder("src/device/elementwise.def");
    fs.writeFileSync(table, fs.readFileSync(table, "utf8").replace("a + b", "a - b"));
    const source = `#include "abi.h"
      const int *catniff_plugin(void) { static const int abi = CN_DEVICE_ABI; return &abi; }`;
    require(inFolder("scripts/build-abi.js")).writeAbi(inFolder("abi.h"));
    execFileSync("cc", ["-shared", "-fPIC", "-I.", "-o", "stale.so", "-xc", "-"], {
      cwd: inFolder("."),
      input: source,
    });
    expect(tryDevice({ CATNIFF_CUDA_LIBRARY: inFolder("stale.so") })).toEqual(
      refusal(/built for interface.*build-cuda/s),
    );
  });
});

test("the workspace setting is not a size", () => {
  const result = tryDevice({ CATNIFF_CUDA_WORKSPACE: "plenty" });
  expect(result).toEqual(refusal(/CATNIFF_CUDA_WORKSPACE/, true, "ERR_CATNIFF_VALUE"));
});

test("the segments setting is not 0 or 1", () => {
  const result = tryDevice({ CATNIFF_CUDA_SEGMENTS: "no" });
  expect(result).toEqual(refusal(/CATNIFF_CUDA_SEGMENTS is "no"/, true, "ERR_CATNIFF_VALUE"));
});

(fs.existsSync(LIBRARY) ? test : test.skip)("nvcc's library, with no GPU to use", () => {
  const hasDriver = ["/dev/nvidiactl", "/dev/dxg"].some(fs.existsSync);
  const result = tryDevice({ CATNIFF_CUDA_LIBRARY: LIBRARY, CUDA_VISIBLE_DEVICES: "" });
  expect(result).toEqual(refusal(hasDriver ? NO_DEVICE : NO_DRIVER));
});

(cuda.isEmulated() ? describe : describe.skip)("emulated faults", () => {
  test.each([
    ["no-driver", refusal(NO_DRIVER)],
    ["old-driver", refusal(/too old: it supports CUDA 11\.4.*Update the driver/)],
    ["no-device", refusal(NO_DEVICE)],
    ["no-cublas", refusal(/cuBLAS could not be loaded.*LD_LIBRARY_PATH/)],
    ["no-kernel-image", refusal(/not built for this GPU.*build-cuda/, true)],
  ])("%s", (fault, expected) => {
    expect(tryDevice({ CATNIFF_EMULATED_FAULT: fault })).toEqual(expected);
  });

  test.each([
    [46, /compute mode/],
    [802, /nvidia-fabricmanager/],
    [803, /Reboot/],
    [804, /"compat" folder/],
    ...[714, 717, 718].map((status) => [status, /restart the process/]),
  ])("error %d has a remedy", (status, remedy) => {
    expect(tryDevice({ CATNIFF_EMULATED_STATUS: String(status) })).toEqual(refusal(remedy));
  });

  test("a machine with one device has no cuda:1", () => {
    const openSecond = ({ Tensor }) => new Tensor([1]).to("cuda:1");
    expect(() => inChild({ CATNIFF_EMULATED_DEVICES: "1" }, openSecond)).toThrow(
      /no device cuda:1/,
    );
  });

  test("a sticky error says to restart, at every later use", () => {
    const messages = inChild({ CATNIFF_EMULATED_FAULT: "crash" }, ({ Tensor, cuda }) => {
      const x = Tensor.ones([2, 2], { device: "cuda" });
      const uses = [() => x.matmul(x).val(), () => x.val(), () => cuda.synchronize()];
      return uses.map((use) => {
        try {
          return use();
        } catch (error) {
          return error.message;
        }
      });
    });
    expect(messages).toEqual(Array(3).fill(expect.stringMatching(/restart the process/)));
  });
});
