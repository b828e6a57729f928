"use strict";
// What the op's record and PyTorch's recorded answers leave out.

const { Tensor, compile, manualSeed } = require("../../lib");

const randn = (...shape) => Tensor.randn(shape, { dtype: "float64" });
const positions = (x, start, end) => x.slice([[], [start, end]]);
const distance = (a, b) => a.sub(b).abs().max().item();

beforeEach(() => manualSeed(1));
afterEach(() => (Tensor.training = false));

test.each([1, 5, 40])("decoding %d tokens at a time gives what the whole sequence does", (step) => {
  const [query, key, value] = [randn(4, 600, 32), randn(2, 600, 32), randn(2, 600, 8)];
  const mask = Tensor.arange(600).ge(300); // Left padding, for more than a whole segment of keys.
  const whole = query.attention(key, value, { mask, causal: true });
  expect(positions(whole, 0, 300).abs().max().item()).toBe(0);
  for (const end of [40, 300, 302, 600]) {
    const part = positions(query, end - step, end).attention(
      positions(key, 0, end),
      positions(value, 0, end),
      { mask: mask.slice([[0, end]]), causal: true },
    );
    expect(distance(part, positions(whole, end - step, end))).toBeLessThan(1e-14);
  }
});

test.each([1, 9])("%d grouped queries drop what dropout() would, in training only", (queries) => {
  const [query, key, value] = [randn(4, queries, 3), randn(2, 7, 3), randn(2, 7, 3)];
  const repeated = (x) => x.indexSelect(0, [0, 0, 1, 1]);
  const weights = query.matmul(repeated(key).transpose(1, 2)).softmax(-1);
  for (const training of [false, true]) {
    Tensor.training = training;
    manualSeed(2);
    const expected = weights.dropout(0.4).matmul(repeated(value));
    manualSeed(2);
    const actual = query.attention(key, value, { scale: 1, dropout: 0.4 });
    expect(distance(actual, expected)).toBeLessThan(1e-14);
  }
});

test.each([1, 3, 20])("a NaN among %d queries' keys shows, unless it is masked", (queries) => {
  const key = randn(300, 16).add(
    Tensor.zeros([300, 1]).maskedFill(Tensor.arange(300).eq(280).unsqueeze(1), NaN),
  );
  const attend = (mask) => randn(queries, 16).attention(key, randn(300, 2), { mask });
  expect(attend().isNaN().all().item()).toBe(1);
  expect(attend(Tensor.arange(300).lt(280)).isNaN().any().item()).toBe(0);
});

test("the mask and the bias do not change the result's dtype, and the mask gets no gradient", () => {
  const x = Tensor.randn([9, 4], { dtype: "float16", requiresGrad: true });
  const [mask, bias] = [0, 1].map(() => Object.assign(randn(9, 9), { requiresGrad: true }));
  const result = x.attention(x, x, { mask, bias });
  result.sin().sum().backward();
  expect([result.dtype, bias.grad.dtype, mask.grad]).toEqual(["float16", "float64", undefined]);
  expect(x.attention(randn(9, 4), x).dtype).toBe("float64");
  expect(x.cast("int32").attention(x.cast("int8"), x.cast("int8")).dtype).toBe("float32");
});

test("compile keeps the bits of the result and of every gradient", () => {
  const step = (...operands) => {
    const leaves = operands.map((x) => Object.assign(x.detach(), { requiresGrad: true }));
    const [query, key, value, bias] = leaves;
    const result = query.attention(key, value, { bias, causal: true });
    result.sin().sum().backward();
    return [result, ...leaves.map((leaf) => leaf.grad)];
  };
  const operands = [randn(4, 40, 8), randn(2, 50, 8), randn(2, 50, 8), randn(4, 1, 50)];
  const values = (tensors) => tensors.map((x) => x.val());
  expect(values(compile(step)(...operands))).toEqual(values(step(...operands)));
});
