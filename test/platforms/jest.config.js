"use strict";

const { availableParallelism } = require("node:os");

module.exports = {
  ...require("../../jest.config"),
  rootDir: "../..",
  testMatch: ["<rootDir>/test/platforms/*.platform.js"],
  globalSetup: "<rootDir>/test/platforms/install.js",
  globalTeardown: "<rootDir>/test/platforms/clean-up.js",
  // The tests only wait for other programs, one on each core.
  maxWorkers: 1,
  maxConcurrency: availableParallelism(),
  testTimeout: 900_000,
  verbose: true,
};
