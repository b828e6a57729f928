"use strict";

const { Tensor, nn } = require("catniff-native");
const { namesOf, pathsOf } = require("../support/commands");

const dtype = "bfloat16";
const fromBits = (bits) => new Float32Array(Uint32Array.from(bits).buffer);
const upperHalves = (length, low) => fromBits(Array.from({ length }, (_, i) => (i << 16) | low));
const valuesOf = (x) => x.cast("float32").value;

function expectSame(got, want) {
  expect(want.findIndex((value, i) => !Object.is(got[i], value))).toBe(-1);
}

test.each(["float32", "float64"])(
  "a cast from %s rounds to the nearest, and ties to even",
  (from) => {
    const FINITE = 0x7f80;
    const cast = (values) => valuesOf(new Tensor(values, { dtype: from }).cast(dtype));
    const all = upperHalves(2 ** 16, 0);
    expectSame(cast(all), all);
    const ties = Array.from(upperHalves(FINITE, 0x8000));
    expectSame(
      cast(ties),
      ties.map((_, i) => all[i + (i % 2)]),
    );
    // Going through float32 would turn a nudge of float64's size back into a tie.
    const nudged = (sign) =>
      from === "float32"
        ? upperHalves(FINITE, 0x8000 + sign)
        : ties.map((tie) => tie * (1 + sign * 2 ** -40));
    expectSame(cast(nudged(-1)), all.slice(0, FINITE));
    expectSame(cast(nudged(1)), all.slice(1, FINITE + 1));
  },
);

test("a NaN stays one, whatever its bits", () => {
  const nans = new Tensor(fromBits([0x7fffffff, 0xffffffff, 0x7f800001]));
  expect(nans.cast(dtype).val()).toEqual([NaN, NaN, NaN]);
});

test("it promotes as in PyTorch", () => {
  const others = ["int32", "float16", dtype, "float32", "float64"];
  const sums = others.map((other) =>
    Tensor.ones([1], { dtype }).add(Tensor.ones([1], { dtype: other })),
  );
  expect(sums.map((sum) => sum.dtype)).toEqual([dtype, "float32", dtype, "float32", "float64"]);
});

test("sums are accumulated in float32", () => {
  const ones = Tensor.ones([4096], { dtype });
  expect([ones.sum().val(), ones.dot(ones).val()]).toEqual([4096, 4096]);
});

test("products read the weights as they lie", () => {
  const weight = Tensor.randn([64, 48]).cast(dtype);
  const [row, rows] = [[48], [40, 48]].map((shape) => Tensor.randn(shape));
  for (const run of [() => row.linear(weight), () => rows.linear(weight), () => weight.mv(row)]) {
    expect([namesOf(run), pathsOf(run)]).toEqual([["MATMUL"], expect.arrayContaining(["WIDENED"])]);
  }
});

test("parameters of another dtype stay inside the kernel", () => {
  const [x, weight] = [
    [4, 8],
    [8, 8],
  ].map((shape) => Tensor.randn(shape).cast(dtype));
  const vector = Tensor.randn([8]);
  const norm = new nn.LayerNorm(8);
  const images = x.reshape([1, 8, 2, 2]);
  for (const run of [
    () => x.linear(weight, vector),
    () => x.cast("float32").linear(weight, vector.cast(dtype)),
    () => images.conv2d(weight.reshape([8, 8, 1, 1]), vector),
    () => norm.forward(x),
  ]) {
    expect(namesOf(run).filter((name) => name !== "COPY")).toHaveLength(1);
    expect(run().dtype).toBe("float32");
  }
});
