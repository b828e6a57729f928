"use strict";
// Tensors of more than 2^31 elements. This takes up to 7 GB, so it needs CATNIFF_LARGE_TESTS=1.

const { Tensor, memoryStats, tidy } = require("../../lib");

const COLUMNS = 2 ** 16;
const ROWS = 2 ** 15 + 2;
const COUNT = ROWS * COLUMNS;

/** The last elements, in row-major order. */
const tail = (tensor, count = 2) =>
  tensor
    .reshape([tensor.numel])
    .slice([[tensor.numel - count]])
    .val();

(process.env.CATNIFF_LARGE_TESTS === "1" ? describe : describe.skip)("past 2^31 elements", () => {
  /** Ones, but for a 7 at the very end. */
  let x;
  beforeAll(() => {
    x = tidy(() =>
      Tensor.ones([COUNT - 1], { dtype: "uint8" })
        .cat([7])
        .view([ROWS, COLUMNS]),
    );
  });
  afterAll(() => x.dispose());

  test.each([
    ["creation", () => [x.numel, ...tail(x)], [COUNT, 1, 7]],
    ["an element-wise op", () => tail(x.add(x)), [2, 14]],
    ["broadcasting", () => tail(x.mul(x.slice([[ROWS - 1]]))), [1, 49]],
    ["a cast", () => tail(x.cast("int8")), [1, 7]],
    ["a copy", () => tail(x.clone()), [1, 7]],
    ["a strided copy", () => tail(x.slice([[0], [1]]).contiguous()), [1, 7]],
    ["whole reductions", () => [x.max().val(), x.mean().val()], [7, 1]],
    ["a reduction of rows", () => tail(x.max(1)), [1, 7]],
    ["a reduction of columns", () => tail(x.sum(0)), [ROWS, ROWS + 6]],
    ["argmax of rows", () => tail(x.argmax(1)), [0, COLUMNS - 1]],
    [
      "a strided slice",
      () =>
        x
          .flatten()
          .slice([[COUNT - 1 - 2 ** 31, COUNT, 2 ** 31]])
          .val(),
      [1, 7],
    ],
    [
      "indices past 2^31",
      () =>
        x
          .flatten()
          .index([2 ** 31, COUNT - 1, -1])
          .val(),
      [1, 7, 7],
    ],
    ["taking every row", () => tail(x.index(Tensor.arange(0, ROWS))), [1, 7]],
    ["padding", () => tail(x.flatten().pad([1, 1]), 3), [1, 7, 0]],
  ])("%s: right, with no wider copy", (_, compute, expected) => {
    expect(tidy(compute)).toEqual(expected);
    expect(memoryStats().peakBytes).toBeLessThan(3 * COUNT);
  });

  test("its sum is exact, and too large for int32", () => {
    expect(() => x.sum()).toThrow(`is ${COUNT + 6}, which int32`);
  });

  test("its array can be shared", () => {
    x.value[COUNT - 2] = 5;
    expect(tail(x)).toEqual([5, 7]);
  });
});
