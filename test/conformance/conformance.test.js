"use strict";

const lib = require("../../lib");
const { CONFIGURATIONS, testInConfiguration } = require("../support/configurations");
const { checks } = require("./checks");
const { runCase } = require("./harness");

test("no case is missing", () => {
  expect(checks).toHaveLength(2481);
});

describe("conformance", () => {
  for (const { name, run } of checks) test(name, run);
});

describe("every case passes", () => {
  for (const configuration of CONFIGURATIONS) {
    testInConfiguration(configuration, require.resolve("./checks"), "checks");
  }
});

describe("the harness rejects", () => {
  const x = { shape: [2], dtype: "float32", grad: true, data: [1, 2] };
  const out = { shape: [2], dtype: "float32", data: [1, 4] };
  const square = { code: "x.square()", in: { x }, out, grads: { x: [-1.625, 0.25] } };
  const ones = { shape: [99], data: Array(17).fill(1), digest: 1000 };

  test.each([
    ["a wrong value", { out: { ...out, data: [1, 4.001] } }, /result\[1\]/],
    ["a wrong shape", { out: { ...out, shape: [1, 2] } }, /shape/],
    ["a wrong dtype", { out: { ...out, dtype: "float64" } }, /dtype/],
    ["a wrong gradient", { grads: { x: [-1.625, 0.26] } }, /x\.grad\[1\]/],
    ["an unexpected gradient", { grads: { x: null } }, /x\.grad/],
    ["a wrong digest", { code: "Tensor.ones([99])", out: ones }, /digest/],
    ["the wrong zero", { code: "0", out: "-0", signedZero: true }, /result is 0/],
    ["a missing error", { throws: true }, /nothing was thrown/],
    ["a missing method as a refusal", { code: "x.absent()", throws: true }, /not a function/],
    ["a changed input", { code: "x.replace([1, 4])", grads: undefined }, /changed/],
  ])("%s", (_, change, message) => {
    runCase(lib, square);
    expect(() => runCase(lib, { ...square, ...change })).toThrow(message);
  });
});
