"use strict";

const { availableParallelism } = require("node:os");

module.exports = {
  testEnvironment: "node",
  testMatch: ["<rootDir>/test/**/*.test.js"],
  // These compile a C program with cc.
  testPathIgnorePatterns: [
    "/node_modules/",
    ...(process.platform === "win32" ? ["/test/policy/"] : []),
  ],
  // By default Jest leaves a core idle, which on two cores is half of them.
  maxWorkers: Math.min(availableParallelism(), 4),
  testTimeout: 120_000,
  transform: {},
};
