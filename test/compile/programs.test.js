"use strict";

const { SIMD_LEVELS, testInConfiguration } = require("../support/configurations");

describe("random programs give the plain function's bits", () => {
  for (const configuration of SIMD_LEVELS)
    testInConfiguration(configuration, require.resolve("./programs"), "checks");
});
