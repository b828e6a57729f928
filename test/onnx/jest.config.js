"use strict";

module.exports = {
  ...require("../../jest.config"),
  rootDir: "../..",
  testMatch: ["<rootDir>/test/onnx/*.onnx.js"],
};
