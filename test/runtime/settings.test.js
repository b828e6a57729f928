"use strict";

const os = require("node:os");

const { Tensor, getNumThreads, info, setNumThreads } = require("../../lib");
const { inChild } = require("../support/child");
const { BASELINE } = require("../support/configurations");
const { failure } = require("../support/errors");

const UNSET = {
  CATNIFF_SIMD: undefined,
  CATNIFF_BLAS: undefined,
  CATNIFF_BFLOAT16: undefined,
  CATNIFF_NUM_THREADS: undefined,
};

function loadWith(env) {
  const load = () => {
    try {
      return require("catniff-native").info();
    } catch ({ code, message }) {
      return { code, message };
    }
  };
  return inChild(load, { env: { ...UNSET, ...env } });
}

describe("environment variables", () => {
  test("when unset or empty, give no more threads than there are cores", () => {
    const defaults = loadWith({});
    expect(defaults.threads).toBeGreaterThanOrEqual(1);
    expect(defaults.threads).toBeLessThanOrEqual(os.availableParallelism());
    expect(loadWith({ CATNIFF_SIMD: "", CATNIFF_BLAS: "", CATNIFF_NUM_THREADS: "" })).toEqual(
      defaults,
    );
  });

  test("are reported by info()", () => {
    const env = { CATNIFF_SIMD: "baseline", CATNIFF_BLAS: "builtin", CATNIFF_NUM_THREADS: "3" };
    expect(loadWith(env)).toMatchObject({
      simd: BASELINE,
      blas: "builtin",
      bfloat16: "none",
      threads: 3,
    });
  });

  test("choose any SIMD level up to the processor's best, and none above it", () => {
    const levels = [BASELINE, "avx2", "avx512"];
    const best = levels.indexOf(loadWith({}).simd);
    for (const [rank, simd] of levels.entries()) {
      expect(loadWith({ CATNIFF_SIMD: simd })).toMatchObject(
        rank <= best ? { simd } : failure("VALUE", `CATNIFF_SIMD is "${simd}"`),
      );
    }
  });

  test.each([
    ["CATNIFF_SIMD", "avx1024"],
    ["CATNIFF_SIMD", process.arch === "arm64" ? "avx2" : "neon"],
    ["CATNIFF_BLAS", "mkl"],
    ["CATNIFF_BFLOAT16", "on"],
    ...["0", "-2", "1.5", "two", "257", "9".repeat(30)].map((it) => ["CATNIFF_NUM_THREADS", it]),
  ])("%s=%s is refused on loading", (name, value) => {
    expect(loadWith({ [name]: value })).toEqual(failure("VALUE", `${name} is "${value}"`));
  });
});

describe("setNumThreads", () => {
  const original = getNumThreads();
  afterEach(() => setNumThreads(original));

  test("grows and shrinks the pool between ops", () => {
    const x = Tensor.ones([300_000]);
    for (const threads of [1, 7, 2, 16, 1, 3]) {
      setNumThreads(threads);
      expect([getNumThreads(), info().threads]).toEqual([threads, threads]);
      expect(x.mul(threads).sum().val()).toBe(300_000 * threads);
    }
  });

  test.each([
    [0, "VALUE"],
    [-1, "VALUE"],
    [1.5, "VALUE"],
    [NaN, "VALUE"],
    [257, "VALUE"],
    ["2", "TYPE"],
  ])("refuses %p", (count, kind) => {
    expect(() => setNumThreads(count)).toThrow(failure(kind, /^setNumThreads/));
    expect(getNumThreads()).toBe(original);
  });
});
