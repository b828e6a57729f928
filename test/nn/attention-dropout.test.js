"use strict";
// Attention with dropout never makes its weights, yet drops those that dropout() would.

const { Tensor, autograd, manualSeed } = require("../../lib");

beforeEach(() => {
  Tensor.training = true;
});
afterEach(() => {
  Tensor.training = false;
});

function writtenOut(q, k, v, rate, isCausal) {
  const scores = q.matmul(k.transpose(-1, -2)).div(Math.sqrt(q.shape.at(-1)));
  const future = Tensor.ones(scores.shape.slice(-2)).triu(1);
  return (isCausal ? scores.maskedFill(future, -Infinity) : scores)
    .softmax(-1)
    .dropout(rate)
    .matmul(v);
}

const fused = (q, k, v, rate, isCausal) => q.scaledDotProductAttention(k, v, null, rate, isCausal);

const cases = [
  [1, 1],
  [5, 7],
  [33, 31],
  [70, 131],
  [131, 70],
].flatMap((sizes) =>
  [false, true].flatMap((isCausal) =>
    ["float32", "float64"].map((dtype) => [...sizes, isCausal, dtype]),
  ),
);

test.each(cases)("%i queries, %i keys, causal: %s, %s", (queries, keys, isCausal, dtype) => {
  const shapes = [
    [2, 3, queries, 4],
    [2, 3, keys, 4],
    [2, 3, keys, 5],
  ];
  const inputs = shapes.map((shape) => Tensor.randn(shape, { dtype, requiresGrad: true }));
  const tangents = inputs.map((input) => input.detach().cos());
  const [got, expected] = [fused, writtenOut].map((attend) => {
    const f = (q, k, v) => {
      manualSeed(3);
      return attend(q, k, v, 0.3, isCausal);
    };
    const gradients = (options) =>
      autograd.grad(
        f(...inputs)
          .sin()
          .sum(),
        inputs,
        options,
      );
    return [
      ...autograd.jvp(f, inputs, tangents),
      ...gradients(),
      ...gradients({ createGraph: true }),
    ];
  });
  got.forEach((tensor, i) => {
    const error = tensor.sub(expected[i]).abs().max().val();
    expect(error).toBeLessThan(dtype === "float32" ? 2e-4 : 1e-11);
  });
});

test("a rate of 1 drops everything, and one above it is refused", () => {
  const x = Tensor.randn([3, 4]);
  expect(fused(x, x, x, 1).abs().max().val()).toBe(0);
  expect(() => fused(x, x, x, 1.5)).toThrow(/scaledDotProductAttention.*rate.*1\.5/);
});
