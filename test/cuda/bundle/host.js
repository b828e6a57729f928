"use strict";
// Finds what the GPU's host has, which may be little more than a driver and PyTorch.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const NVIDIA_LIBRARY = /^lib(cublas|cudnn|nccl|nvrtc).*\.so/;
const TOOLKITS = [process.env.CUDA_HOME, "/usr/local/cuda", "/opt/cuda"].filter(Boolean);

function outputOf(command, args, env) {
  const { stdout, stderr, error } = spawnSync(command, args, { env, encoding: "utf8" });
  return error ? `${command}: ${error.code}` : `${stdout}${stderr}`.trim();
}

const listOf = (folder) =>
  fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? fs.readdirSync(folder) : [];

/** pip keeps NVIDIA's libraries inside its own packages, where the loader does not look. */
function libraryFolders(python) {
  const { stdout } = spawnSync(python, ["-c", "import sys; print(*sys.path, sep='\\n')"], {
    encoding: "utf8",
  });
  const ofPip = (stdout ?? "")
    .split("\n")
    .filter((site) => path.isAbsolute(site))
    .flatMap((site) => [
      ...listOf(path.join(site, "nvidia")).map((name) => path.join(site, "nvidia", name, "lib")),
      path.join(site, "torch", "lib"),
    ]);
  const ofToolkits = TOOLKITS.map((toolkit) => path.join(toolkit, "lib64"));
  return [...ofPip, ...ofToolkits].filter((folder) =>
    listOf(folder).some((name) => NVIDIA_LIBRARY.test(name)),
  );
}

/** Its version, if it can use a GPU. */
function findPytorch(python, env) {
  const script = "import torch; torch.zeros(1, device='cuda'); print(torch.__version__)";
  const { status, stdout } = spawnSync(python, ["-c", script], { env, encoding: "utf8" });
  return status === 0 ? stdout.trim() : undefined;
}

function findSanitizer() {
  const folders = [
    ...(process.env.PATH ?? "").split(path.delimiter),
    ...TOOLKITS.map((toolkit) => path.join(toolkit, "bin")),
  ];
  return folders.map((folder) => path.resolve(folder, "compute-sanitizer")).find(fs.existsSync);
}

/** PyTorch's copies of the libraries come first, so that both sides of a benchmark use the same. */
function inspectHost(python, library) {
  const folders = libraryFolders(python);
  const joined = (...parts) => parts.filter(Boolean).join(path.delimiter);
  const env = {
    ...process.env,
    PATH: joined(path.dirname(process.execPath), process.env.PATH),
    LD_LIBRARY_PATH: joined(...folders, process.env.LD_LIBRARY_PATH),
    CATNIFF_CUDA_LIBRARY: library,
  };
  const entry = JSON.stringify(require.resolve("catniff-native"));
  const device = outputOf(
    process.execPath,
    [
      "-e",
      `try { console.log(require(${entry}).cuda.deviceName()) } catch ({ message }) { console.log(message) }`,
    ],
    env,
  );
  const isEmulated =
    outputOf(process.execPath, ["-p", `require(${entry}).cuda.isEmulated()`], env) === "true";
  const gpus = outputOf(
    "nvidia-smi",
    ["--query-gpu=name,driver_version,memory.total", "--format=csv,noheader"],
    env,
  );
  return {
    env,
    facts: {
      device,
      isEmulated,
      gpus,
      pytorch: findPytorch(python, env),
      libraryFolders: folders,
      sanitizerPath: findSanitizer(),
    },
  };
}

module.exports = { inspectHost };
