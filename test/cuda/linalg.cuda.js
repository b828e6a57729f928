"use strict";
// How linear algebra fails on the device. Its values are among the samples.

const { Tensor, cuda, linalg } = require("catniff-native");
const { failure } = require("../support/errors");
const { testsLapack } = require("../support/lapack");
const { inChild } = require("./child");

const secondIsSingular = () =>
  new Tensor([1, 0, 0, 1, 1, 2, 2, 4], { shape: [2, 2, 2], device: "cuda" });

// The emulation of cuSOLVER calls LAPACK.
(testsLapack || !cuda.isEmulated() ? test : test.skip).each([
  ["inv", /matrix 1 of the batch is singular/],
  ["cholesky", /matrix 1 of the batch is not positive definite/],
])("%s names the matrix that it cannot factor", (name, message) => {
  expect(() => linalg[name](secondIsSingular())).toThrow(failure("VALUE", message));
});

test("NaN never reaches the library", () => {
  expect(() => linalg.svd(secondIsSingular().mul(NaN))).toThrow(failure("VALUE", /NaN/));
});

(cuda.isEmulated() ? test : test.skip)("without cuSOLVER, only linalg fails", () => {
  const outcome = inChild({ CATNIFF_EMULATED_FAULT: "no-cusolver" }, ({ Tensor, linalg }) => {
    const eye = Tensor.eye(2).to("cuda");
    try {
      return linalg.inv(eye);
    } catch ({ code, message }) {
      return [code, message, eye.matmul(eye).sum().item()];
    }
  });
  const message = expect.stringMatching(/cuSOLVER could not be loaded.*LD_LIBRARY_PATH/);
  expect(outcome).toEqual(["ERR_CATNIFF_DEVICE", message, 2]);
});
