"use strict";
// What the bundle runs, most telling first. A stage gives its commands, which start from the
// package's root, and may add a note to its result.

const path = require("node:path");

const NODE = process.execPath;
const SANITIZER_TOOLS = ["memcheck", "initcheck", "synccheck", "racecheck"];
// With segments, a kernel that overran its tensor would still be inside an allocation.
const SHORT_SET = ["env", "CATNIFF_CUDA_SEGMENTS=0", NODE, "test/cuda/bundle/short-set.js"];

function tests({ quick, isEmulated }) {
  const some = ["-t", "transfers|first sample really"];
  const args = [...(isEmulated ? ["--emulated"] : []), ...(quick ? some : [])];
  return { commands: [[NODE, "test/cuda/run.js", ...args]] };
}

function sanitizer({ sanitizerPath, isEmulated }) {
  if (!sanitizerPath || isEmulated) {
    const reason = isEmulated ? "needs a GPU" : "was not found";
    return { commands: [SHORT_SET], note: `compute-sanitizer ${reason}, so this ran without it` };
  }
  const under = (tool) => [
    sanitizerPath,
    "--tool",
    tool,
    "--error-exitcode",
    "1",
    "--target-processes",
    "all",
  ];
  return { commands: SANITIZER_TOOLS.map((tool) => [...under(tool), ...SHORT_SET]) };
}

/** @param {string} small What stands in for `rows` in a quick run. */
const benchmark =
  (rows, small, ...flags) =>
  ({ name, folder, python, pytorch, quick }) => ({
    note: pytorch ? undefined : "no PyTorch that can use a GPU was found, so ours ran alone",
    commands: [
      [
        ...[NODE, "bench/run.js", "--device", "cuda", "--python", python, "--eager-rival"],
        ...["--json", path.join(folder, `${name}.json`), ...flags],
        ...(quick ? ["--only", small, "--seconds", "0.01"] : ["--only", rows]),
      ],
    ],
  });

const MODELS = "^Twelve models$";
const FULL_SIZE = "^Full-size models$";

const STAGES = {
  tests,
  sanitizer,
  large: benchmark(FULL_SIZE, "^xor"),
  "large-autocast": benchmark(FULL_SIZE, "^xor", "--autocast"),
  kernels: benchmark("^Memory-bound kernels$", "^add 255x257", "--seconds", "1"),
  models: benchmark(MODELS, "^xor", "--seconds", "3"),
  "models-autocast": benchmark(MODELS, "^xor", "--seconds", "3", "--autocast"),
};

module.exports = { STAGES };
