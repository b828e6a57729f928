"use strict";
// Plain numbers beside integer and float16 tensors, and tensors where a number is expected.

const { Tensor, nn } = require("../../lib");
const functional = require("../../lib/functional");

const of = (dtype) => (values) => new Tensor(values, { dtype });
const [bytes, ints, halves] = ["uint8", "int32", "float16"].map(of);

test.each([
  ["a byte above -1", () => bytes([0, 255]).gt(-1), "uint8", [1, 1]],
  ["a byte equal to 256", () => bytes([0]).eq([256]), "uint8", [0]],
  ["an integer below a fraction", () => ints([16777217]).lt([16777217.5]), "int32", [1]],
  ["the lesser of a byte and 300", () => bytes([200]).minimum(300), "uint8", [200]],
  ["a fractional array", () => ints([1]).mul([0.5]), "float32", [0.5]],
  ["a fractional typed array", () => ints([1]).add(Float64Array.of(0.5)), "float32", [1.5]],
  ["a negative power", () => ints([2]).pow(-2), "float32", [0.25]],
  ["a root", () => ints([9]).pow(0.5), "float32", [3]],
  ["fractional bounds", () => ints([0, 9]).clip(0.5, 1.5), "float32", [0.5, 1.5]],
  ["one bound", () => ints([-1, 9]).clip(0), "int32", [0, 9]],
  ["an infinite fill", () => ints([1, 2]).maskedFill([1, 0], -Infinity), "float32", [-Infinity, 2]],
  ["fractional choices", () => ints([1, 0]).where(0.5, 2), "float32", [0.5, 2]],
  ["a fractional matrix", () => ints([[2]]).matmul([[0.25]]), "float32", [[0.5]]],
  ["fractions to join", () => ints([1]).cat([0.5]), "float32", [1, 0.5]],
  ["fractions to scatter", () => ints([1]).scatterAdd(0, [0], [0.5]), "float32", [1.5]],
  ["a way down between bytes", () => bytes([200]).lerp(bytes([100]), 0.5), "float32", [150]],
  ["a fraction of bits", () => ints([3]).bitwiseAnd(1.5), "int32", [1]],
  ["the mean of a scalar", () => ints(3).mean(), "float32", 3],
  ["a fraction on the left", () => functional.mul(0.5, ints([3])), "float32", [1.5]],
  ["-1 on the left", () => functional.lt(-1, bytes([3])), "int32", [1]],
  ["a fractional factor", () => functional.add(ints([1]), [1], 0.5, 1), "float32", [1.5]],
  [
    "a floor of a float",
    () => new Tensor([1, -1], { dtype: "float64" }).floorDiv(0.1),
    "float64",
    [9, -10],
  ],
  ["a floor by a negative", () => ints([7, -7, 6]).floorDiv(-2), "int32", [-4, 3, -3]],
  [
    "a floor of a large count",
    () => of("uint32")([4294967295]).floorDiv(3),
    "uint32",
    [1431655765],
  ],
  ["a large array", () => halves([0.25]).mul([131072]), "float16", [32768]],
  ["a large number on the left", () => functional.div(131072, halves([4])), "float16", [32768]],
  ["a large matrix", () => halves([[0.25]]).matmul([[131072]]), "float16", [[32768]]],
  ["a large target", () => halves([65504]).l1Loss(65600), "float16", 96],
  ["a large end", () => halves([0]).lerp(131072, 0.25), "float16", [32768]],
  ["a half below a number that it is nearest to", () => halves([2048]).lt(2048.5), "float16", [1]],
])("%s", (_, run, dtype, expected) => {
  const result = run();
  expect([result.dtype, result.val()]).toEqual([dtype, expected]);
});

test("dropout scales integers without rounding", () => {
  Tensor.training = true;
  const kept = ints(Array(100).fill(1)).dropout(0.2).max();
  Tensor.training = false;
  expect(kept.item()).toBe(1.25);
});

test("a tensor of one element is a number where one is needed, and text elsewhere", () => {
  const loss = new Tensor([[0.5]]);
  expect([Math.min(loss, 1), loss * 4, loss >= new Tensor(10)]).toEqual([0.5, 2, false]);
  expect([`${loss}`, "loss " + loss]).toEqual([loss.toString(), `loss ${loss.toString()}`]);
});

test("sizes may be spread, rather than cut down to the first", () => {
  const x = Tensor.zeros([6]);
  const views = [x.reshape(-1, 2), x.view(2, 3).permute(1, 0), new Tensor(1).expand(3, 2)];
  expect(views.map((it) => it.shape)).toEqual(Array(3).fill([3, 2]));
});

test("options that would do nothing are refused", () => {
  expect(() => ints([7]).div(2, { roundingMode: "floor" })).toThrow(/floorDiv/);
  expect(() => Tensor.zeros([1], { dType: "int32" })).toThrow(/use dtype/);
  expect(() => Tensor.empty([1], { name: "x" })).toThrow(/"name" is not an option/);
  expect(Tensor.zeros([1], { name: "x" }).shape).toEqual([1]);
  expect(() => ints([1]).sort(0, "descending")).toThrow(/descending must be true or false/);
});

describe("nn.init on a view", () => {
  test.each([
    [
      "a transposed slice",
      (w) => w.t().slice([[1]]),
      [
        [0, 1],
        [0, 1],
      ],
    ],
    [
      "a chunk",
      (w) => w.chunk(2)[1],
      [
        [0, 0],
        [1, 1],
      ],
    ],
    [
      "a detached tensor",
      (w) => w.detach(),
      [
        [1, 1],
        [1, 1],
      ],
    ],
  ])("writes through %s, whatever the storage", (_, viewOf, expected) => {
    for (const dtype of ["float32", "float16"]) {
      for (const show of [() => {}, (w) => w.value, (w) => (w.value = [0, 0, 0, 0])]) {
        const w = Tensor.zeros([2, 2], { dtype, requiresGrad: true });
        show(w);
        nn.init.ones(viewOf(w));
        expect([w.val(), [...w.value]]).toEqual([expected, expected.flat()]);
      }
    }
  });

  test("leaves alone a tensor that only started from the same numbers", () => {
    const array = new Float32Array(2);
    const [first, second, third] = [new Tensor(array), new Tensor(array), Tensor.zeros([2])];
    third.replace(first);
    nn.init.ones(first);
    expect([second.val(), third.val()]).toEqual([
      [0, 0],
      [0, 0],
    ]);
  });

  test("refuses one that repeats its elements", () => {
    expect(() => nn.init.normal(Tensor.zeros([1]).expand([3]))).toThrow(/repeats its elements/);
  });

  test("reaches an LSTM cell that has already run", () => {
    const [cell, ones] = [new nn.LSTMCell(1, 1), Tensor.ones([1, 1])];
    cell.forward(ones, ones, ones);
    for (const param of nn.state.getParameters(cell)) nn.init.zeros(param.slice([[0]]));
    expect(cell.forward(ones, ones, ones)[1].val()).toEqual([[0.5]]);
  });
});

test.each(["sum", "cumsum"])("a %s of narrow integers never wraps", (op) => {
  const last = (count, value) =>
    Tensor.full([count], value, { dtype: "int16" })[op](0).reshape([-1]).index(-1).val();
  expect(last(2 ** 16, -32768)).toBe(-(2 ** 31));
  expect(() => last(2 ** 16 + 1, -32768)).toThrow(`${op}: a sum of int16 values is -2147516416,`);
  expect(() => last(70_000, 32767)).toThrow("2293690000, which int32 cannot hold");
});
