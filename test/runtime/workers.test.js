"use strict";

const { inChild } = require("../support/child");

/** OpenBLAS does not promise the same bits when threads compete for it. */
const env = { CATNIFF_BLAS: "builtin" };

test("several workers and the main thread train at once, to the same bits", () => {
  const [here, ...there] = inChild(
    async () => {
      const { JOBS, finish } = require("./test/runtime/worker");
      const lib = require("catniff-native");
      const workers = Promise.all([1, 2, 3].map(() => finish("train")));
      for (let round = 0; round < 3; round++) JOBS.train(lib);
      return [JOBS.train(lib), ...(await workers)];
    },
    { env },
  );
  expect(here.at(-1)).toBeLessThan(here[0] / 2);
  expect(there).toEqual([here, here, here]);
});

test.each([
  ["has loaded", true],
  ["has not loaded", false],
])("50 workers in turn, then 4 at once, when the main thread %s the library", (_, loadsFirst) => {
  const run = async (loadsFirst) => {
    const { JOBS, finish } = require("./test/runtime/worker");
    if (loadsFirst) require("catniff-native").Tensor.training = true;
    const threaded = [];
    while (threaded.length < 50) threaded.push(await finish("dropOut", threaded.length));
    threaded.push(...(await Promise.all([50, 51, 52, 53].map((seed) => finish("dropOut", seed)))));

    const lib = require("catniff-native");
    const { training } = lib.Tensor;
    const serial = threaded.map((_, seed) => {
      lib.Tensor.training = false;
      return JOBS.dropOut(lib, seed);
    });
    return { threaded, serial, training };
  };
  const { threaded, serial, training } = inChild(run, { args: [loadsFirst], env });
  expect(threaded).toEqual(serial);
  expect(threaded.map(([, , dropped]) => dropped)).toEqual(threaded.map((_, seed) => seed % 2));
  expect(training).toBe(loadsFirst);
});

test("a worker that is terminated in an op gives its memory back", () => {
  const freedMegabytes = inChild(async () => {
    const { worker } = await require("./test/runtime/worker").start("holdAndMultiply", 400);
    const during = process.memoryUsage.rss();
    await worker.terminate();
    return (during - process.memoryUsage.rss()) / 2 ** 20;
  });
  expect(freedMegabytes).toBeGreaterThan(300);
});

test("a result's buffer outlives the worker that transferred it", () => {
  const total = inChild(async () => {
    const buffer = await require("./test/runtime/worker").finish("transfer");
    const { Tensor } = require("catniff-native");
    return new Tensor(new Float32Array(buffer)).sum().val();
  });
  expect(total).toBe(300_000);
});

describe.each(["multiplyForever", "allocateForever", "stayInBackward"])("during %s", (job) => {
  test("workers can be terminated, and the library still works", () => {
    const terminate = async (job) => {
      const { setTimeout } = require("node:timers/promises");
      const { start } = require("./test/runtime/worker");
      const terminateAfter = async (delay) => {
        const { worker } = await start(job);
        await setTimeout(delay);
        await worker.terminate();
      };
      await Promise.all([0, 20, 70].map(terminateAfter));
      const x = require("catniff-native").Tensor.ones([200, 200]);
      return x.mm(x).mean().val();
    };
    expect(inChild(terminate, { args: [job] })).toBe(200);
  });

  test("the process can exit", () => {
    const exit = async (job) => {
      await require("./test/runtime/worker").start(job);
      setTimeout(() => process.exit(0), 30);
      return "started";
    };
    expect(inChild(exit, { args: [job] })).toBe("started");
  });
});
