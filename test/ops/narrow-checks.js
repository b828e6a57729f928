"use strict";
// A product that reads 16-bit weights as they lie is as exact as float32.

const assert = require("node:assert/strict");
const { Tensor } = require("catniff-native");

// Up to 16 rows meet the weights in registers. For more, the GEMM widens them as it packs.
const SIZES = [
  [1, 7, 3],
  [1, 1025, 37],
  [1, 9, 4103],
  [5, 40, 600],
  [16, 2100, 19],
  [3, 300, 1],
  [2, 1, 300],
  [17, 300, 141],
  [50, 33, 5],
];

function check(dtype, [m, k, n]) {
  const narrow = (...shape) => Tensor.randn(shape).cast(dtype);
  const [a, bias] = [Tensor.randn([m, k]), Tensor.randn([m, n])];
  const calls = [
    [narrow(k, n), (b) => a.matmul(b)],
    [narrow(k, n), (b) => a.t().contiguous().t().matmul(b)],
    [narrow(n, k), (b) => a.linear(b, bias)],
    [narrow(n, k + 3).slice([[], [2, k + 2]]), (b) => a.linear(b, bias.index(0))],
    [narrow(3, k, n), (b) => a.matmul(b)],
    [narrow(n, k), (b) => b.mv(a.index(0))],
  ];
  for (const [b, call] of calls) {
    const error = call(b)
      .sub(call(b.cast("float64")))
      .abs()
      .max()
      .val();
    assert.ok(error < 2e-6 * (k + 1), `${call} is off by ${error}`);
  }
}

const checks = ["float16", "bfloat16"].flatMap((dtype) =>
  SIZES.map((sizes) => ({ name: `${dtype} [${sizes}]`, run: () => check(dtype, sizes) })),
);

module.exports = { checks };
