"use strict";

module.exports = {
  ...require("../../jest.config"),
  rootDir: "../..",
  testMatch: ["<rootDir>/test/models/*.hub.js"],
  testTimeout: 600_000,
  verbose: true,
};
