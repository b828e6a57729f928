"use strict";

module.exports = {
  ...require("../../jest.config"),
  rootDir: "../..",
  testMatch: ["<rootDir>/test/models/*.hub.js"],
  maxWorkers: 1,
  testTimeout: 600_000,
  verbose: true,
};
