"use strict";
// The SIMD level and the GEMM are chosen at load time, so each choice needs a process of its own.

const { inChild } = require("./child");

/** What `info().simd` calls the lowest level. */
const BASELINE = process.arch === "arm64" ? "neon" : "baseline";

const CONFIGURATIONS = [
  { simd: "baseline", blas: "builtin" },
  { simd: "baseline", blas: "openblas" },
  { simd: "avx2", blas: "builtin" },
  { simd: "default", blas: "builtin" },
  { simd: "default", blas: "openblas" },
];
const SIMD_LEVELS = CONFIGURATIONS.filter(({ blas }) => blas === "builtin");

function environmentOf({ simd = "default", blas, bfloat16 }) {
  return {
    CATNIFF_SIMD: simd === "default" ? undefined : simd,
    CATNIFF_BLAS: blas,
    CATNIFF_BFLOAT16: bfloat16,
  };
}

let probed;

/** The SIMD level that this machine gets by default, and whether it has OpenBLAS. */
function machine() {
  probed ??= {
    simd: inChild(() => require("catniff-native").info().simd, { env: environmentOf({}) }),
    hasOpenBlas: inChild(
      () => {
        try {
          require("catniff-native");
          return true;
        } catch (error) {
          if (/openblas/i.test(error.message)) return false;
          throw error;
        }
      },
      { env: environmentOf({ blas: "openblas" }) },
    ),
  };
  return probed;
}

async function runChecks(modulePath, list) {
  const failures = [];
  const checks = require(modulePath)[list];
  for (const { name, run } of checks) {
    try {
      await run();
    } catch (error) {
      failures.push(`${name}: ${error.message}`);
    }
  }
  return { info: require("catniff-native").info(), ran: checks.length, failures };
}

/** Defines a test that runs a module's exported list of `{ name, run }` checks in one configuration. */
function testInConfiguration({ simd, blas, bfloat16 }, modulePath, list) {
  const title = `with ${simd} SIMD and the ${bfloat16 ?? blas} GEMM`;
  if ((simd !== "default" || blas !== "builtin") && process.env.TEST_CONFIGURATIONS !== "all") {
    test.skip(`${title} (set TEST_CONFIGURATIONS=all)`, () => {});
    return;
  }
  if (blas === "openblas" && !machine().hasOpenBlas && process.env.REQUIRE_OPENBLAS !== "1") {
    test.skip(`${title} (OpenBLAS is not installed)`, () => {});
    return;
  }
  if (blas === "openblas" && process.env.CATNIFF_SANITIZED) {
    test.skip(`${title} (the sanitizers cannot see into OpenBLAS)`, () => {});
    return;
  }
  if (simd === "avx2" && machine().simd !== "avx512") {
    test.skip(`${title} (it is the default here, or missing)`, () => {});
    return;
  }
  test(title, () => {
    const env = environmentOf({ simd, blas, bfloat16 });
    const { info, ran, failures } = inChild(runChecks, { args: [modulePath, list], env });
    const level = { default: machine().simd, baseline: BASELINE }[simd] ?? simd;
    expect(info).toMatchObject({ simd: level, blas });
    if (bfloat16) expect(info.bfloat16).toBe(bfloat16);
    expect(failures).toEqual([]);
    expect(ran).toBeGreaterThan(0);
  });
}

module.exports = { BASELINE, CONFIGURATIONS, SIMD_LEVELS, environmentOf, testInConfiguration };
