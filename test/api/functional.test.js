"use strict";

const { Tensor, autograd, profile } = require("../../lib");
const F = require("../../lib/functional");
const { FUNCTIONS, OPS } = require("../../lib/engine/ops");
const { forAll } = require("../ops/draw");
const { instantiate, operandsOf, substitute, toTensor } = require("../ops/operands");
const records = require("../ops/records");
const { runNode } = require("../support/child");
const { failure } = require("../support/errors");
const { assertClose, valuesOf } = require("../support/values");

const double = (value) => new Tensor(value, { dtype: "float64" });

describe("the list of functions", () => {
  const TAKE_CALLBACKS = /^(elementWise|reduce|sequential)/;

  test("has every op", () => {
    const names = records.map(({ name }) => name).filter((name) => name in Tensor.prototype);
    expect(names.filter((name) => !(name in F) && !TAKE_CALLBACKS.test(name))).toEqual([]);
  });

  test("names only what exists", () => {
    const isMissing = (name) => {
      try {
        F[name](...Array(OPS[FUNCTIONS[name]].args[0]).fill(double([1])));
      } catch (error) {
        return !error.code?.startsWith("ERR_CATNIFF_");
      }
      return false;
    };
    expect(Object.keys(F).filter(isMissing)).toEqual([]);
  });

  test.each(records.filter(({ name, call }) => name in F && !call))(
    "$name takes its method's arguments, and gives its result",
    ({ name, sample }) =>
      forAll(name, 4, (draw) => {
        const args = sample(draw);
        const arrays = operandsOf(args).map((it) => instantiate(draw, it, { dtype: "float32" }));
        const [self, ...rest] = substitute(
          args,
          arrays.map((array) => toTensor(array)),
        );
        const lists = {
          cat: () => [[self, rest[0]], rest[1]],
          stack: () => [[self, ...rest[0]], rest[1]],
          einsum: () => [rest[0], self, ...rest.slice(1)],
        };
        const got = F[name](...(lists[name]?.() ?? [self, ...rest]));
        expect(JSON.stringify(got)).toBe(JSON.stringify(self[name](...rest)));
      }),
  );

  test("can be imported by name", () => {
    const source = `import * as F from "catniff-native/functional"; console.log(String(Object.keys(F)))`;
    const { stdout } = runNode(["--input-type=module", "-e", source]);
    const imported = stdout.trim().split(",");
    expect(imported.filter((name) => !/^(default|module.exports)$/.test(name))).toEqual(
      Object.keys(F).sort(),
    );
  });
});

test("a function is its method", () => {
  const x = Tensor.randn([2, 3]);
  expect(F.sum(x, 1, true).val()).toEqual(x.sum(1, true).val());
  expect(F.matmul(F.transpose(x, 0, 1), x).val()).toEqual(x.t().matmul(x).val());
  expect(F.clip(double([-2, 2]), undefined, 1).val()).toEqual([-2, 1]);
  expect(F.clamp(double([-2, 2]), 0).val()).toEqual([0, 2]);
  expect([F.fmod(-7, 4), F.power(2, 3), F.negate(2)].map((it) => it.val())).toEqual([-3, 8, -2]);
  expect([F.numel(x), F.numel(5)]).toEqual([6, 1]);
});

test("plain data may stand on either side, and takes the tensor's dtype", () => {
  const x = double([2, 4]).withGrad(true);
  const quotient = F.div(0.1, x);
  quotient.backward();
  expect([quotient.val(), x.grad.val()]).toEqual([
    [0.05, 0.025],
    [-0.025, -0.00625],
  ]);
  expect(F.sub(1, x.cast("int8")).dtype).toBe("int8");
  expect(F.lt(3, x).val()).toEqual([0, 1]);
  expect(F.add(1, 2).toJSON()).toMatchObject({ value: [3], dtype: "float32" });
  expect(F.index([0.5, 1.5], new Tensor([1], { dtype: "int32" })).val()).toEqual([1.5]);
});

describe.each([
  ["addMultiplyScalar", (a) => F.addMultiplyScalar(a, 3, -1), (a) => a * 3 - 1],
  ["powerScalar", (a) => F.powerScalar(a, 1.5, -2), (a) => a ** 1.5 * -2],
  ["powerScalar, squaring", (a) => F.powerScalar(a, 2, 3), (a) => a * a * 3],
  ["hardSigmoid", (a) => F.hardSigmoid(a, 1, -0.5), (a) => Math.min(Math.max(a - 0.5, 0), 1)],
  ["add", (a, b) => F.add(a, b, 2, -3), (a, b) => 2 * a - 3 * b],
  ["add, to a number", (a) => F.add(a, 5, 2, 3), (a) => 2 * a + 15],
  ["subtract", (a, b) => F.subtract(a, b, 2, 3), (a, b) => 2 * a - 3 * b],
  ["multiply", (a, b) => F.multiply(a, b, 0.5), (a, b) => 0.5 * a * b],
  ["divide", (a, b) => F.divide(a, b, 4), (a, b) => (4 * a) / b],
  ["clipBackward", (a, b) => F.clipBackward(a, b, 0.5, 1.5), (a, b) => (a === 1 ? b : 0)],
  [
    "clipBackward, above only",
    (a, b) => F.clipBackward(a, b, null, 1.5),
    (a, b) => (a < 2 ? b : 0),
  ],
])("%s", (_, fused, reference) => {
  const [left, right] = [
    [0.25, 1, 2],
    [3, -0.5],
  ];
  const operands = (dtype) =>
    [new Tensor(left, { dtype }), new Tensor(right, { dtype }).unsqueeze(1)].slice(0, fused.length);

  test.each(["float16", "float32", "float64"])("has the right %s values", (dtype) => {
    const want = right.slice(0, fused.length).flatMap((b) => left.map((a) => reference(a, b)));
    const got = fused(...operands(dtype));
    expect(got.dtype).toBe(dtype);
    assertClose("result", valuesOf(got), want, dtype);
  });

  test("has first and second derivatives in both modes", () => {
    const points = operands("float64");
    const ones = points.map((point) => point.newOnes());
    const squared = (...inputs) =>
      fused(...inputs)
        .square()
        .sum();
    const gradients = (...inputs) => autograd.vjp(squared, inputs, null, { createGraph: true })[1];
    expect([fused, gradients].map((fn) => autograd.gradcheck(fn, points))).toEqual([true, true]);
    const total = gradients(...points).reduce((sum, it) => sum + it.sum().val(), 0);
    expect(autograd.jvp(squared, points, ones)[1].val()).toBeCloseTo(total, 9);
  });

  test("is one pass", () => {
    const inputs = [Tensor.ones([1000]), Tensor.ones([1000])].slice(0, fused.length);
    const { ops } = profile(() => fused(...inputs));
    const traffic = ops.filter(({ bytes }) => bytes > 0).map(({ calls, bytes }) => [calls, bytes]);
    expect(traffic).toEqual([[1, 4000 * (fused.length + 1)]]);
  });
});

test("a function of an expanded tensor is computed once for each distinct element", () => {
  const scalar = new Tensor(0.5, { requiresGrad: true });
  const expanded = scalar.expand([300, 100]);
  const { result, ops } = profile(() => expanded.sin());
  // The scalar in, its sine out and in again, and the result.
  expect(ops.find(({ op }) => op === "sin").bytes).toBe(4 * (3 + 30_000));
  expect([result.isContiguous(), result.value.length]).toEqual([true, 30_000]);
  expect(new Set(result.value)).toEqual(new Set([scalar.sin().val()]));
  result.backward();
  expect(scalar.grad.val() / 30_000).toBeCloseTo(Math.cos(0.5), 5);

  const [rows, columns] = [Tensor.randn([20, 1, 1]), Tensor.randn([30])];
  const stretched = rows.expand([20, 7, 30]);
  expect(stretched.atan2(columns).val()).toEqual(stretched.clone().atan2(columns).val());
});

describe("cat and stack", () => {
  test("join any number of tensors", () => {
    const parts = [double([1]), double([2, 3]), [4]];
    for (const join of [F.cat, F.concat, F.concatenate])
      expect(join(parts).val()).toEqual([1, 2, 3, 4]);
    expect(F.stack([double([1, 2])], 1).val()).toEqual([[1], [2]]);
    expect(F.stack([1, double(2)]).toJSON()).toMatchObject({ value: [1, 2], dtype: "float64" });
  });

  test.each(["cat", "stack"])("%s copies each element once", (name) => {
    const parts = Array(200_000).fill(Tensor.ones([2]));
    const { ops } = profile(() => F[name](parts));
    expect(ops.find(({ op }) => op === name).bytes).toBe(2 * 4 * 400_000);
  });
});

test("nanToNum replaces what is not finite, and passes no gradient there", () => {
  const x = new Tensor([NaN, Infinity, -Infinity, 2], { requiresGrad: true, dtype: "float16" });
  expect(F.nan_to_num(x).val()).toEqual([0, 65504, -65504, 2]);
  expect(F.nanToNum(new Tensor(Infinity)).val()).toBe(3.4028234663852886e38);
  const replaced = F.nanToNum(x, Infinity, 5, -6);
  replaced.backward();
  expect([replaced.val(), x.grad.val()]).toEqual([
    [Infinity, 5, -6, 2],
    [0, 0, 0, 1],
  ]);
});

test.each([
  [true, [1, 1 + 5e-6], 1],
  [false, [1, 1 + 2e-5], 1],
  [true, 100, 110, 0.095, 0],
  [false, 110, 100, 0.095, 0],
  [true, [Infinity, -Infinity], [Infinity, -Infinity]],
  [false, 1, Infinity],
  [false, -Infinity, Infinity],
  [false, NaN, NaN],
  [true, NaN, NaN, 0, 0, true],
  [false, NaN, 1, 0, 0, true],
  [true, [], []],
])("allclose is %s for %j and %j", (want, ...[a, b, ...tolerances]) => {
  expect(F.allclose(double(a), double(b), ...tolerances)).toBe(want);
});

test("allclose does not wrap or truncate integers", () => {
  const bytes = (value) => new Tensor(value, { dtype: "uint8" });
  expect([F.allclose(bytes(1), bytes(2), 0, 1), F.allclose(bytes(1), 1.5)]).toEqual([true, false]);
});

test.each([
  ["TYPE", () => F.exp(), /^exp: takes 1 argument, but got 0/],
  ["TYPE", () => F.exp(1, 2), /takes 1 argument, but got 2/],
  ["TYPE", () => F.maximum(1), /takes 2 arguments/],
  ["TYPE", () => F.add(1, 2, 3, 4, 5), /at most 4/],
  ["TYPE", () => F.add(1, 2, "3"), /alpha must be a number/],
  ["TYPE", () => F.addMultiplyScalar(1, 2), /takes 3/],
  ["TYPE", () => F.hardSigmoid(1, double(1), 0), /alpha must be a number/],
  ["TYPE", () => F.sin("1"), /^sin: .*"1"/],
  ["TYPE", () => F.cat(double([1])), /tensors must be an array/],
  ["VALUE", () => F.stack([]), /no tensors/],
  ["VALUE", () => F.allclose(1, 1, -1), /rtol/],
  ["SHAPE", () => F.allclose([1, 2], [1, 2, 3]), /^allclose: .*\[2\] and \[3\]/],
  ["SHAPE", () => F.multiply([1, 2], [1, 2, 3], 2), /^multiply: .*\[2\] and \[3\]/],
])("refuses bad call %# with %s", (kind, call, message) => {
  expect(call).toThrow(failure(kind, message));
});
