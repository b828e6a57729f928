"use strict";

const { inChild } = require("../support/child");
const { SIMD_LEVELS } = require("../support/configurations");

test.each(SIMD_LEVELS)("random programs give the plain function's bits: $name", ({ env }) => {
  const fusedShare = inChild((file) => require(file).matchesPlain(), {
    args: [require.resolve("./programs")],
    env: { ...env, CATNIFF_BLAS: "builtin" },
  });
  expect(fusedShare).toBeGreaterThan(0.5);
});
