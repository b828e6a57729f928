"use strict";

const { inChild } = require("../support/child");

/** OpenBLAS does not promise the same bits when threads compete for it. */
const env = { CATNIFF_BLAS: "builtin" };

test("several workers and the main thread train at once, to the same bits", () => {
  const [here, ...there] = inChild(
    async () => {
      const { JOBS, finish } = require("./test/api/worker");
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

test("workers come and go when the main thread never loads the library", () => {
  const [first, ...later] = inChild(
    async () => {
      const { finish } = require("./test/api/worker");
      const alone = await finish("train");
      return [alone, ...(await Promise.all([finish("train"), finish("train")]))];
    },
    { env },
  );
  expect(first).toHaveLength(30);
  expect(later).toEqual([first, first]);
});

test("a result's buffer outlives the worker that transferred it", () => {
  const total = inChild(async () => {
    const buffer = await require("./test/api/worker").finish("transfer");
    const { Tensor } = require("catniff-native");
    return new Tensor(new Float32Array(buffer)).sum().val();
  });
  expect(total).toBe(300_000);
});

describe.each(["multiplyForever", "allocateForever", "stayInBackward"])("during %s", (job) => {
  test("workers can be terminated, and the library still works", () => {
    const terminate = async (job) => {
      const { setTimeout } = require("node:timers/promises");
      const { start } = require("./test/api/worker");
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
      await require("./test/api/worker").start(job);
      setTimeout(() => process.exit(0), 30);
      return "started";
    };
    expect(inChild(exit, { args: [job] })).toBe("started");
  });
});
