"use strict";

// Published models here and in transformers or ONNX Runtime, on the same weights and threads. It takes
// --python, --threads, --only, --seconds and --no-compile, as `npm run bench` does. Each Python needs
// transformers, peft and onnxruntime.

const path = require("node:path");
const { getNumThreads } = require("catniff-native");
const { measure } = require("../measure");
const { parseOptions } = require("../options");
const { compiledSide, nativeSide, ourCompiledSide, pytorchSide } = require("../sides");
const { figure } = require("../table");
const { describeLibrary } = require("../worker-process");

/** @import { Side } from "../sides" */
/** @import { Workload } from "../workloads" */

const SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const GPT2 = "openai-community/gpt2";
const MINILM = "sentence-transformers/all-MiniLM-L6-v2";
const MINILM_ONNX = "Xenova/all-MiniLM-L6-v2";
const OUR_WORKER = [process.execPath, path.join(__dirname, "worker.js")];

/** @type {(kind: string, name: string, config: object, more?: object) => Workload} */
function workload(kind, name, config, more) {
  return { kind, name, config, seconds: 30, checkedSteps: 1, tolerance: 1e-3, ...more };
}

const WORKLOADS = [
  ...[SMOL, GPT2].flatMap((model) => [
    workload(
      "tuning",
      `LoRA step, ${model}, 128 tokens, batch 4`,
      { model, batch: 4, length: 128 },
      { isModel: true, checkedSteps: 2 },
    ),
    workload(
      "generation",
      `32 tokens after 16, ${model}`,
      { model, batch: 1, length: 16, count: 32 },
      { tolerance: 0 },
    ),
  ]),
  ...[
    [1, 16],
    [32, 64],
  ].map(([batch, length]) =>
    workload(
      "embedding",
      `MiniLM embeddings, ${length} tokens, batch ${batch}`,
      { model: MINILM, onnx: MINILM_ONNX, batch, length },
      { isModel: true, seconds: 12 },
    ),
  ),
];

/**
 * @param {Workload} workload
 * @param {{ pythons: string[], compile: boolean, threads: number }} options
 * @returns {Side[]}
 */
function sidesFor({ kind }, { pythons, compile, threads }) {
  const ours = { ...nativeSide(threads), command: OUR_WORKER };
  const rivals = pythons.map((python) => ({
    ...pytorchSide(python, threads),
    command: [python, path.join(__dirname, "rival.py")],
    variant: python,
  }));
  if (kind === "embedding")
    return [ours, ourCompiledSide(ours), { ...rivals[0], variant: "ONNX Runtime" }];
  return [ours, ourCompiledSide(ours), ...rivals, ...(compile ? rivals.map(compiledSide) : [])];
}

async function main() {
  const {
    only,
    seconds,
    threads = getNumThreads(),
    ...options
  } = parseOptions(process.argv.slice(2));
  for (const model of [SMOL, GPT2, MINILM].filter((it) => only.test(`Loading ${it}`))) {
    const launch = { label: "loading", command: [...OUR_WORKER, model], job: { threads } };
    // The first run downloads. The second is offline, so that Node's HTTP client is not counted.
    await describeLibrary(launch);
    const offline = { ...launch, env: { HF_HUB_OFFLINE: "1" } };
    const { ms, weightBytes, addedRssBytes } = await describeLibrary(offline);
    const memory = `${figure(addedRssBytes / weightBytes, "x")} its ${figure(weightBytes / 1e6)} MB`;
    console.log(`Loading ${model}: ${figure(ms)} ms, ${memory}`);
  }
  for (const it of WORKLOADS.filter(({ name }) => only.test(name))) {
    const sides = sidesFor(it, { ...options, threads });
    const { timings, failures } = await measure(it, sides, seconds ?? it.seconds);
    const { native, compiled, pytorch: rival } = timings;
    console.log(`${it.name}\n  ${rival?.variant}: ${figure(rival?.ms)} ms`);
    for (const [label, timing] of Object.entries({ ours: native, "ours, compiled": compiled })) {
      if (!timing || !rival) continue;
      console.log(`  ${label}: ${figure(timing.ms)} ms, ${figure(rival.ms / timing.ms, "x")}`);
    }
    for (const { variant, failure } of failures) console.log(`  without ${variant}: ${failure}`);
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
