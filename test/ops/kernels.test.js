"use strict";

const { SIMD_LEVELS, testInConfiguration } = require("../support/configurations");

const CHECKS = require.resolve("./kernel-checks");

describe("kernels other than products are right across vector, tile and chunk boundaries", () => {
  for (const configuration of SIMD_LEVELS) testInConfiguration(configuration, CHECKS, "others");
});

describe("each algorithm of convolution is taken, and is right", () => {
  for (const configuration of SIMD_LEVELS)
    testInConfiguration(configuration, require.resolve("./convolution-checks"), "algorithms");
});

describe("1, 2 and 5 threads give the same bits", () => {
  for (const configuration of SIMD_LEVELS) testInConfiguration(configuration, CHECKS, "threads");
});
