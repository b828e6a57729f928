"use strict";

const { SIMD_LEVELS, testInConfiguration } = require("../support/configurations");

describe("the vectorized float32 functions keep their error bounds", () => {
  for (const configuration of SIMD_LEVELS) {
    testInConfiguration(configuration, require.resolve("./accuracy-checks"), "checks");
  }
});
