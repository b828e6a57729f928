"use strict";

module.exports = {
  ...require("../jest.config"),
  rootDir: "../../..",
  testMatch: ["<rootDir>/test/cuda/bundle/*.bundle.js"],
};
