"use strict";

const { Tensor, cuda } = require("catniff-native");
const { emulatedEvents, inChild } = require("./child");
const { gptTrainer } = require("./gpt");

const MB = 2 ** 20;
const SEGMENTS = { CATNIFF_CUDA_SEGMENTS: "" };
const COUNTING = { ...SEGMENTS, CATNIFF_EMULATED_COUNTING: "1" };

test("a request that cannot fit is an error", () => {
  expect(() => Tensor.zeros([2 ** 20, 2 ** 20], { device: "cuda" })).toThrow(
    expect.objectContaining({ code: "ERR_CATNIFF_MEMORY", message: expect.stringMatching(/cuda/) }),
  );
  expect(Tensor.ones([3], { device: "cuda" }).sum().val()).toBe(3);
});

describe.each([
  ["in segments", SEGMENTS],
  ["apart", { CATNIFF_CUDA_SEGMENTS: "0" }],
])("with tensors %s", (_, setting) => {
  test("none overwrites another, and emptyCache returns all that is free", () => {
    const result = inChild(setting, ({ Tensor, cuda }) => {
      const kept = Array(40);
      let [seed, wrong] = [1, 0];
      const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
      for (let turn = 0; turn < 400; turn++) {
        const place = below(kept.length);
        if (kept[place]?.x.to("cpu").value.some((it) => it !== kept[place].turn)) wrong++;
        kept[place]?.x.dispose();
        const values = new Float32Array(below(turn % 8 ? 3000 : 600_000)).fill(turn);
        kept[place] = { turn, x: new Tensor(values).to("cuda") };
      }
      for (const { x } of kept) x.dispose();
      const wasCached = cuda.memoryStats().pooledBytes > 0;
      cuda.emptyCache();
      return { wrong, wasCached, ...cuda.memoryStats() };
    });
    expect(result).toMatchObject({ wrong: 0, wasCached: true, liveBytes: 0, pooledBytes: 0 });
  });

  test("training has the same bits", () => {
    const losses = inChild(setting, () => {
      const step = require("./test/cuda/gpt").gptTrainer("cuda");
      return [step().val(), step().val()];
    });
    const step = gptTrainer("cuda");
    expect(losses).toEqual([step().val(), step().val()]);
  });

  (cuda.isEmulated() ? test : test.skip)("garbage is collected before memory runs out", () => {
    const env = {
      ...setting,
      CATNIFF_EMULATED_COUNTING: "1",
      CATNIFF_EMULATED_MEMORY: String(8192 * MB),
    };
    const result = inChild(env, ({ Tensor }) => {
      const gigabyte = () => Tensor.ones([2 ** 28], { device: "cuda" });
      for (let i = 0; i < 50; i++) gigabyte();
      const kept = [];
      try {
        while (kept.length < 50) kept.push(gigabyte());
      } catch ({ code }) {
        const count = kept.splice(0).length;
        return { code, count, afterwards: Tensor.ones([7 * 2 ** 28], { device: "cuda" }).numel };
      }
    });
    expect(result).toEqual({ code: "ERR_CATNIFF_MEMORY", count: 7, afterwards: 7 * 2 ** 28 });
  });
});

(cuda.isEmulated() ? describe : describe.skip)("the driver", () => {
  const largeAllocations = (action) =>
    emulatedEvents(COUNTING, action)
      .filter(([event, bytes]) => event === "allocate" && bytes >= 256 * MB)
      .map(([, bytes]) => bytes / MB);

  test("is asked for a large block to the next 2 MB", () => {
    const action = ({ Tensor }) => void Tensor.empty([2 ** 34 + 2 ** 25 + 1], { device: "cuda" });
    expect(largeAllocations(action)).toEqual([64 * 1024 + 128 + 2]);
  });

  test("is asked once for memory that is divided and merged again", () => {
    const action = ({ Tensor }) => {
      const empty = (megabytes) => Tensor.empty([megabytes * 2 ** 18], { device: "cuda" });
      empty(1000).dispose();
      const parts = [400, 270, 330].map(empty);
      for (const i of [0, 2, 1]) parts[i].dispose();
      empty(1000);
    };
    expect(largeAllocations(action)).toEqual([1000]);
  });

  test("gets back the huge segments that have been outgrown", () => {
    const held = inChild(COUNTING, ({ Tensor, cuda }) => {
      for (const gigabytes of [1, 2, 3]) Tensor.empty([gigabytes * 2 ** 28], { device: "cuda" });
      const { liveBytes, pooledBytes } = cuda.memoryStats();
      return liveBytes + pooledBytes;
    });
    expect(held).toBe(3072 * MB);
  });

  test("keeps some memory for CUDA's own use", () => {
    const takeNearlyAll = ({ Tensor }) => void Tensor.empty([79.75 * 2 ** 28], { device: "cuda" });
    expect(() => inChild(COUNTING, takeNearlyAll)).toThrow(/cannot allocate/);
  });

  test("gets the cache back when a kernel finds no room to load", () => {
    const sum = inChild({ ...SEGMENTS, CATNIFF_EMULATED_FAULT: "large-kernels" }, ({ Tensor }) => {
      Tensor.empty([600 * 2 ** 18], { device: "cuda" }).dispose();
      return new Tensor([1, 2]).to("cuda").sum().val();
    });
    expect(sum).toBe(3);
  });

  test("pins no more than 256 MB for uploads, however far ahead the script runs", () => {
    const events = emulatedEvents(COUNTING, ({ Tensor }) => {
      const batch = Tensor.zeros([2 ** 23]);
      for (let i = 0; i < 20; i++) batch.to("cuda").dispose();
    });
    const pinned = events.reduce((sum, [event, bytes]) => sum + (event === "pin" ? bytes : 0), 0);
    expect(pinned).toBe(256 * MB);
  });
});
