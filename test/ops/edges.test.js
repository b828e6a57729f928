"use strict";
// What neither the records nor PyTorch's float64 fixtures show: extremes, and forms of call.

const { Tensor, profile } = require("../../lib");
const legacy = require("../../lib/compat/v0.4");

const leaf = (values, dtype) => new Tensor(values, { dtype, requiresGrad: true });

describe("losses", () => {
  test("sum float16 without overflow", () => {
    const x = Tensor.full([1000], 300, { dtype: "float16" });
    const target = x.mul(Tensor.arange(1000).gt(0).cast("float16"));
    expect(x.mseLoss(target).item()).toBe(90);
    expect(x.l1Loss(0).item()).toBe(300);
  });

  test("take a weight of 0, and leave out one that is false", () => {
    const lossWith = (weight) => new Tensor([0]).binaryCrossEntropy([1], { weight }).item();
    expect([lossWith(0), lossWith(false)]).toEqual([0, 100]);
  });

  test("take integer targets", () => {
    const target = new Tensor([1, 0], { dtype: "uint8" });
    expect(new Tensor([0.5, 0.5]).binaryCrossEntropy(target).item()).toBeCloseTo(Math.LN2, 6);
    expect(new Tensor([0.5, -1]).l1Loss(target).item()).toBe(0.75);
  });

  test.each([{}, { posWeight: 1 }])("keep a tiny loss from float32 logits, with %j", (options) => {
    const x = new Tensor([-30, 30]);
    const loss = x.binaryCrossEntropyWithLogits([0, 1], options);
    expect(loss.item() / Math.exp(-30)).toBeCloseTo(1, 5);
  });

  test.each([
    [false, [0, 1]],
    [true, [-Infinity, 0]],
  ])("klDiv passes over a masked class, with logTarget %s", (logTarget, values) => {
    const [x, target] = [leaf([-Infinity, -2]), leaf(values)];
    const loss = x.klDiv(target, { logTarget, reduction: "sum" });
    loss.backward();
    expect([loss.item(), x.grad.abs().val(), target.grad.val()]).toEqual([2, [0, 1], [0, 3]]);
  });

  test("nllLoss passes over an ignored row, whatever it holds", () => {
    const x = leaf([[-Infinity], [-2]]);
    const loss = x.nllLoss([-100, 0], { weight: [3] });
    loss.backward();
    expect([loss.item(), x.grad.abs().val()]).toEqual([2, [[0], [1]]]);
  });
});

describe("indices", () => {
  test("that are plain keep their precision beside float16", () => {
    const marked = Tensor.zeros([3000], { dtype: "float16" }).scatter(0, [2049], 7);
    expect(marked.argmax().item()).toBe(2049);
    expect(marked.gather(0, [2048, 2049]).val()).toEqual([0, 7]);
    expect(marked.indexSelect(0, [2049]).val()).toEqual([7]);
  });

  test("may be refilled before backward", () => {
    const [x, src] = [leaf([0, 0, 0]), leaf([1, 2])];
    const index = new Tensor([2, 2], { dtype: "int32" });
    const out = x.scatter(0, index, src);
    index.value.fill(0);
    out.sum().backward();
    expect([out.val(), x.grad.val(), src.grad.val()]).toEqual([
      [0, 0, 2],
      [1, 1, 0],
      [0, 1],
    ]);
  });

  test("come from topkWithIndices by position and by name", () => {
    const pair = new Tensor([1, 5, 3]).topkWithIndices(2);
    const [values, indices] = pair;
    expect([values.val(), indices.val()]).toEqual([
      [5, 3],
      [1, 2],
    ]);
    expect(pair.values).toBe(values);
    expect(pair.indices).toBe(indices);
    expect(Object.keys(pair)).toEqual(["0", "1"]);
  });
});

test.each([
  ["flip", []],
  ["roll", 0],
  ["repeat", [1]],
])("%s copies even when nothing moves", (name, argument) => {
  const x = new Tensor([1, 2]);
  x[name](argument).value.fill(0);
  expect(x.val()).toEqual([1, 2]);
});

test.each([5, 60])("the top %i of a row that is in order, or in the opposite order", (k) => {
  const rising = Tensor.arange(3000);
  const last = Array.from({ length: k }, (_, i) => 2999 - i);
  expect(rising.topk(k).val()).toEqual(last);
  expect(rising.flip(0).topk(k).val()).toEqual(last);
  expect(rising.neg().topkWithIndices(k, 0, false).indices.val()).toEqual(last);
});

test("repeat works at the greatest rank", () => {
  const twos = Array(16).fill(2);
  expect(new Tensor([3]).repeat(twos).sum().item()).toBe(3 * 2 ** 16);
});

test.each([
  ["float16", 2, 3000],
  ["float16", 20, 3000],
  ["float32", 3, 1e30],
  ["float32", -3, 1e-30],
])("a %s norm with p = %d takes elements of %d", (dtype, p, size) => {
  const norm = Tensor.full([4], size, { dtype }).norm(p).item();
  expect(norm / size).toBeCloseTo(4 ** (1 / p), 2);
});

describe("Tensor.einsum", () => {
  const x = new Tensor([1, 2], { dtype: "float64" });

  test("takes operands spread, listed or plain", () => {
    const results = [
      Tensor.einsum("i,i", x, x),
      Tensor.einsum("i,i", [x, x]),
      Tensor.einsum("i,i", [1, 2], x),
      Tensor.einsum("i,i", [[1, 2], x]),
      legacy.Tensor.einsum("ij->", [[2], [3]]),
    ];
    expect(results.map((it) => `${it.dtype} ${it.item()}`)).toEqual(Array(5).fill("float64 5"));
  });

  test("never makes an outer product that it could avoid", () => {
    const size = 300;
    const [vector, matrix] = [Tensor.ones([size]), Tensor.ones([size, size])];
    const { result, ops } = profile(() =>
      Tensor.einsum("i,l,ij,jk,kl", vector, vector, matrix, matrix, matrix),
    );
    expect(result.item() / size ** 4).toBeCloseTo(1, 4);
    // Each matrix is read once, and nothing of its size is written.
    expect(ops[0].bytes).toBeLessThan(3.5 * matrix.numel * Float32Array.BYTES_PER_ELEMENT);
  });
});

describe.each(["float32", "float64"])("long, narrow columns of %s", (dtype) => {
  // Small whole numbers, so that any order of addition is exact.
  test.each([
    [127, 3],
    [512, 2],
    [531, 7],
    [1039, 16],
    [2051, 31],
    [70001, 5],
  ])("count each of %d rows of %d once", (rows, columns) => {
    const values = Array.from({ length: 2 * rows * columns }, (_, i) => ((i * 7919) % 11) - 3);
    const x = new Tensor(values, { shape: [2, rows, columns], dtype });
    const totalsOf = (term) => {
      const totals = [Array(columns).fill(0), Array(columns).fill(0)];
      for (const [i, value] of values.entries())
        totals[Math.floor(i / (rows * columns))][i % columns] += term(value);
      return totals;
    };
    expect(x.sum(1).val()).toEqual(totalsOf((value) => value));
    const squares = totalsOf((value) => value * value);
    const norms = new Tensor(squares, { dtype }).sqrt();
    expect(x.norm(2, 1).val()).toEqual(norms.val());
  });
});

test("a third operand that does not broadcast is shown beside the first two together", () => {
  const [a, b, weight] = [[4, 1], [3], [2]].map((shape) => Tensor.ones(shape));
  expect(() => a.lerp(b, weight)).toThrow(/cannot broadcast shapes \[4, 3\] and \[2\]/);
});
