"use strict";

const { inChild } = require("../support/child");
const { lapackTest } = require("../support/lapack");

// AddressSanitizer reserves terabytes of address space. So do many threads, with malloc's arenas.
const canCap = process.platform === "linux" && !process.env.CATNIFF_SANITIZED;
const capped = { memoryCapMb: 2048, env: { CATNIFF_NUM_THREADS: "2", MALLOC_ARENA_MAX: "2" } };

(canCap ? describe : describe.skip)("under a memory cap", () => {
  test("what is past a limit is refused before it takes any memory", () => {
    const { wrong, peakMb } = inChild(() => {
      const fs = require("node:fs");
      const calls = require("./test/survival/oversized");
      const folder = fs.mkdtempSync(`${require("node:os").tmpdir()}/catniff-limits-`);
      process.chdir(folder);
      const wrong = calls.flatMap(([kind, call]) => {
        try {
          return call() && `${call} succeeded`;
        } catch (error) {
          return error.code === `ERR_CATNIFF_${kind}` ? [] : `${call}: ${error}`;
        }
      });
      fs.rmSync(folder, { recursive: true });
      return { wrong, peakMb: require("./test/support/memory").peakRss() / 2 ** 20 };
    }, capped);
    expect(wrong).toEqual([]);
    expect(peakMb).toBeLessThan(300);
  });

  lapackTest("linalg fails where OpenBLAS would wait for room for ever", () => {
    const outcomes = inChild(
      () => {
        const { Tensor, linalg } = require("catniff-native");
        const matrices = Tensor.randn([4, 200, 200]);
        return [
          [700, matrices.select(0, 0)],
          [80, matrices],
        ].map(([megabytes, a]) => {
          require("./test/support/child").allowMoreMemory(megabytes);
          try {
            return linalg.inv(a).shape;
          } catch ({ code }) {
            return code;
          }
        });
      },
      { env: capped.env },
    );
    expect(outcomes).toEqual([[200, 200], "ERR_CATNIFF_MEMORY"]);
  });

  test("running out is an error, and dropping tensors makes room again", () => {
    const [first, second] = inChild(() => {
      const { Tensor } = require("catniff-native");
      const fill = () => {
        const held = [];
        try {
          for (;;) held.push(Tensor.empty([2 ** 26]));
        } catch ({ code }) {
          return { count: held.length, code };
        }
      };
      return [fill(), fill()];
    }, capped);
    expect([first.code, second.code]).toEqual(["ERR_CATNIFF_MEMORY", "ERR_CATNIFF_MEMORY"]);
    expect(second.count).toBeGreaterThanOrEqual(Math.max(first.count - 1, 1));
  });
});
