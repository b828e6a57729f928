"use strict";

const { CONFIGURATIONS, testInConfiguration } = require("../support/configurations");

describe("float32 exp, log, tanh, erf and their relatives keep their error bounds", () => {
  for (const configuration of CONFIGURATIONS.filter(({ blas }) => blas === "builtin")) {
    testInConfiguration(configuration, require.resolve("./accuracy-checks"), "checks");
  }
});
