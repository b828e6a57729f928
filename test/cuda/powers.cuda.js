"use strict";
// CUDA's powers and logarithms may be an ulp low, which the emulation's fault "low-powers" imitates.

const { cuda } = require("catniff-native");
const { inChild } = require("./child");

function compute({ Tensor }, device) {
  const range = (from, to, dtype) => Tensor.arange(from, to, 1, { dtype }).to(device);
  const on = (values, dtype) => new Tensor(values, { dtype }).to(device);
  const table = (dtype, most) =>
    range(-7, 8, dtype)
      .unsqueeze(1)
      .pow(range(0, most, dtype));
  const exact = [table("int32", 12), table("int8", 3)];
  for (const dtype of ["float32", "float64"]) {
    const twos = on([-149, -30, -3, 0, 3, 11, 60, 127], dtype);
    exact.push(table(dtype, 9), on([2], dtype).pow(twos), twos.exp2(), twos.exp2().log2());
    exact.push(
      on([1, 10, 1000, 1e7], dtype).log10(),
      on([0, -0, Infinity], dtype).pow(on([-3], dtype)),
    );
  }
  return {
    exact: exact.map((x) => x.flatten().val().map(String)),
    inexact: on([1.5], "float64")
      .pow(on([2.5], "float64"))
      .val()[0],
  };
}

const expected = inChild({}, compute, "cpu");
const actual = inChild({ CATNIFF_EMULATED_FAULT: "low-powers" }, compute, "cuda");

test("whole powers and their logarithms are exact", () => {
  expect(actual.exact).toEqual(expected.exact);
});

(cuda.isEmulated() ? test : test.skip)("the fault lowers the others", () => {
  expect(actual.inexact).toBe(expected.inexact - 2 * Number.EPSILON);
});
