"use strict";

const { CONFIGURATIONS, testInConfiguration } = require("../support/configurations");

const CHECKS = require.resolve("./kernel-checks");
const BUILTIN = CONFIGURATIONS.filter(({ blas }) => blas === "builtin");

describe("products, convolution and attention are right across block boundaries", () => {
  for (const configuration of CONFIGURATIONS) testInConfiguration(configuration, CHECKS, "gemm");
});

describe("other kernels are right across vector, tile and chunk boundaries", () => {
  for (const configuration of BUILTIN) testInConfiguration(configuration, CHECKS, "others");
});

describe("skipping zeros changes no result", () => {
  const checks = require.resolve("./sparse-checks");
  for (const configuration of BUILTIN) testInConfiguration(configuration, checks, "checks");
});

describe("1, 2 and 5 threads give the same bits", () => {
  for (const configuration of BUILTIN) testInConfiguration(configuration, CHECKS, "threads");
});
