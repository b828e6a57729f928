"use strict";

const { CONFIGURATIONS, SIMD_LEVELS, testInConfiguration } = require("../support/configurations");

const CHECKS = require.resolve("./kernel-checks");

describe("products, convolution and attention are right across block boundaries", () => {
  for (const configuration of CONFIGURATIONS) testInConfiguration(configuration, CHECKS, "gemm");
});

describe("skipping zeros changes no result", () => {
  const checks = require.resolve("./sparse-checks");
  for (const configuration of SIMD_LEVELS) testInConfiguration(configuration, checks, "checks");
});

describe("16-bit weights are widened exactly", () => {
  const checks = require.resolve("./narrow-checks");
  for (const configuration of SIMD_LEVELS) testInConfiguration(configuration, checks, "checks");
});
