"use strict";
// Counts what a training step of a full-size model asks of the CUDA runtime, on the emulation with
// no work run. After `npm run test:cuda-emulated`, this prints the counts for each step:
//
//   node test/cuda/counting.js GPT2_SMALL|RESNET_50 [--varying] [--compiled] [--autocast]

const path = require("node:path");
const { emulatedEvents } = require("./child");

const STEPS = 14;
const LIBRARY = path.join(__dirname, "../../build-cuda-emulated/libcatniff_cuda_emulated.so");

/** Runs in the child. Each batch comes from the host, and nothing is disposed. */
function train(library, name, { varying, compiled, autocast, steps }) {
  const { kind, config } = require("./bench/workloads/models")[name];
  const task = require("./bench/catniff/models")[kind](config);
  const lengths = [1, 0.52, 0.93, 0.27, 0.999, 0.71, 0.1, 0.85, 0.38, 0.97, 0.64];
  let count = 0;
  // Text varies in length, and a batch of images in its size.
  const shorten = (x, share) => {
    const part = [0, Math.ceil(share * (config.context ?? config.batch))];
    return x.slice(kind === "gpt2" ? [[0, config.batch], part] : [part]);
  };
  const nextBatch = () => {
    const share = varying ? lengths[count++ % lengths.length] : 1;
    return task.nextBatch().map((x) => shorten(x, share).to("cuda"));
  };
  const prepare = (model) => library.nn.state.moveParameters(model, "cuda");
  const { stepOf } = require("./bench/catniff/step");
  const plain = stepOf({ ...task, nextBatch }, { mixesPrecision: autocast, prepare });
  const step = compiled ? library.compile(plain) : plain;
  const mark = () =>
    require("node:fs").appendFileSync(process.env.CATNIFF_EMULATED_LOG, "step 0\n");
  for (let i = 0; i < steps; i++) {
    mark();
    step();
  }
  mark();
}

/**
 * @param {string} name of a workload that bench/workloads/models.js exports
 * @returns For each step: its `launches`, which include copies and library calls; `allocations` and
 *   frees in the driver; `waits`; the most bytes `held` so far; and the launches `byCommand`.
 */
function countSteps(name, options = {}) {
  const env = {
    CATNIFF_CUDA_LIBRARY: process.env.CATNIFF_CUDA_LIBRARY ?? LIBRARY,
    CATNIFF_EMULATED_COUNTING: "1",
    CATNIFF_CUDA_WORKSPACE: "",
    CATNIFF_CUDA_SEGMENTS: "",
  };
  const steps = [];
  let [bytes, held, command] = [0, 0, ""];
  for (const [event, number] of emulatedEvents(env, train, name, { steps: STEPS, ...options })) {
    if (event === "step")
      steps.push({ launches: 0, allocations: 0, waits: 0, held, byCommand: {} });
    if (event === "allocate") held = Math.max(held, (bytes += number));
    if (event === "free") bytes -= number;
    if (event === event.toUpperCase()) command = event;
    const step = steps.at(-1);
    if (!step) continue;
    step.held = held;
    if (["allocate", "free", "pin"].includes(event)) step.allocations++;
    if (event === "wait") step.waits++;
    if (event !== "launch") continue;
    step.launches++;
    step.byCommand[command] = (step.byCommand[command] ?? 0) + 1;
  }
  return steps.slice(0, -1);
}

if (require.main === module) {
  const [name, ...flags] = process.argv.slice(2);
  const steps = countSteps(name, Object.fromEntries(flags.map((flag) => [flag.slice(2), true])));
  console.table(steps, ["launches", "allocations", "waits", "held"]);
  console.log(steps.at(-1).byCommand);
}

module.exports = { countSteps };
