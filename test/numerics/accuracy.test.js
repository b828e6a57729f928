"use strict";

const { SIMD_LEVELS, testInConfiguration } = require("../support/configurations");

describe("float32 exp, log, tanh, erf and their relatives keep their error bounds", () => {
  for (const configuration of SIMD_LEVELS) {
    testInConfiguration(configuration, require.resolve("./accuracy-checks"), "checks");
  }
});
