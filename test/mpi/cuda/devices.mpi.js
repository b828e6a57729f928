"use strict";
// CUDA tensors under mpirun, on the emulation and its stand-in for NCCL.

const fs = require("node:fs");
const path = require("node:path");

const { expectSameTraining } = require("../compare");
const { onRanks } = require("../launch");
const { inTemporaryFolder } = require("../../support/folders");

const SCENARIOS = ["stale gradients", "clipGradNorm", "inside compile()"];

function exercise(_, { init }, device, names, rankWithoutNccl) {
  if (init().rank === rankWithoutNccl) process.env.CATNIFF_EMULATED_FAULT = "no-nccl";
  return {
    ...require("./test/mpi/collective-cases").runCases(device),
    outcomes: require("./test/mpi/scenarios").runScenarios(device, names),
  };
}

const [alone] = onRanks(0, exercise, { args: ["cpu", SCENARIOS] });

test.each([
  ["go through NCCL when each rank has a GPU", 2, "cuda", null, true],
  ["are staged when 3 ranks have 2 GPUs", 3, "cuda", null, false],
  ["are staged when both ranks choose one GPU", 2, "cuda:1", null, false],
  ["are staged when one rank lacks NCCL", 2, "cuda", 1, false],
])("tensors %s", (_, ranks, device, rankWithoutNccl, usesNccl) => {
  inTemporaryFolder((folder) => {
    const log = path.join(folder, "log");
    const results = onRanks(ranks, exercise, {
      args: [device, SCENARIOS, rankWithoutNccl],
      env: { CATNIFF_EMULATED_LOG: log },
    });
    for (const { actual, expected } of results) expect(actual).toEqual(expected);
    for (const [name, { weights }] of Object.entries(alone.outcomes))
      expectSameTraining(
        results.map(({ outcomes }) => outcomes[name].weights),
        weights,
      );
    const calls = [...new Set(fs.readFileSync(log, "utf8").match(/^nccl\w+/gm))].sort();
    expect(calls).toEqual(usesNccl ? ["ncclAllGather", "ncclAllReduce", "ncclBroadcast"] : []);
  });
});

test("a fault in the network is thrown, and no wait hangs", () => {
  const results = onRanks(
    2,
    ({ Tensor, cuda }, { allReduce, init }) => {
      init();
      const sum = allReduce(Tensor.ones([1]).to("cuda"));
      return [() => sum.val(), () => cuda.synchronize()].map((wait) => {
        try {
          return wait();
        } catch ({ code, message }) {
          return `${code} ${message}`;
        }
      });
    },
    { env: { CATNIFF_EMULATED_FAULT: "network" } },
  );
  const fault = expect.stringMatching(/^ERR_CATNIFF_DISTRIBUTED .*NCCL failed.*status 6/);
  expect(results.flat()).toEqual(Array(4).fill(fault));
});

test("ranks on different kinds of device, or on a second GPU, still meet", () => {
  const results = onRanks(2, ({ Tensor }, { allReduce, init }) => {
    const { rank } = init();
    return [rank ? "cpu" : "cuda", "cuda", rank ? "cuda" : "cuda:1", "cuda"].map((device) => {
      const sum = allReduce(new Tensor(1 + rank, { device }));
      return [sum.val(), sum.device === device];
    });
  });
  expect(results.flat()).toEqual(Array(8).fill([3, true]));
});

test('"cuda" is the GPU of the local rank, and every GPU reads back as a name that leads to it', () => {
  const results = onRanks(3, ({ Tensor }, { init }) => {
    const early = Tensor.ones([1], { device: "cuda" });
    init();
    const made = ["cuda", "cuda:0", "cuda:1"].map((device) => Tensor.ones([1], { device }));
    return [early, ...made].map((tensor) => tensor.add(Tensor.ones([1]).to(tensor.device)).device);
  });
  const onFirst = ["cuda", "cuda", "cuda", "cuda:1"];
  expect(results).toEqual([onFirst, ["cuda:0", "cuda", "cuda:0", "cuda"], onFirst]);
});
