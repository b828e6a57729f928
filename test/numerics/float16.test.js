"use strict";

const { Tensor, TypedArray } = require("../../lib");
const { roundToHalf } = require("../support/dtypes");

const INFINITY_BITS = 0x7c00;
const half = { dtype: "float16" };

function halfFromBits(bits) {
  const sign = bits & 0x8000 ? -1 : 1;
  const [exponent, fraction] = [(bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? NaN : sign * Infinity;
  return sign * (exponent ? 1024 + fraction : fraction) * 2 ** (Math.max(exponent, 1) - 25);
}

const ALL = Array.from({ length: 2 ** 16 }, (_, bits) => halfFromBits(bits));
/** Halfway from each finite number to the next. The last is where overflow begins. */
const MIDPOINTS = ALL.slice(0, INFINITY_BITS).map(
  (value, bits) => (value + Math.min(ALL[bits + 1], 65536)) / 2,
);

function expectSame(got, want) {
  expect(got).toHaveLength(want.length);
  const wrong = want.flatMap((value, i) =>
    Object.is(got[i], value) ? [] : { i, value, got: got[i] },
  );
  expect(wrong.slice(0, 5)).toEqual([]);
}

describe.each([
  ["the constructor", 2 ** -40, (values) => new Tensor(values, half)],
  [
    "a cast from float64",
    2 ** -40,
    (values) => new Tensor(values, { dtype: "float64" }).cast("float16"),
  ],
  ["a cast from float32", 2 ** -22, (values) => new Tensor(values).cast("float16")],
])("%s", (_, nudge, convert) => {
  const expectBothSigns = (values, want) => {
    const mirrored = (list) => list.flatMap((value) => [value, -value]);
    expectSame(convert(mirrored(values)).val(), mirrored(want));
  };

  test("keeps all 65,536 values", () => {
    expectSame(convert(ALL).val(), ALL);
  });

  test("rounds ties to even", () => {
    expectBothSigns(
      MIDPOINTS,
      MIDPOINTS.map((_, bits) => ALL[bits + (bits % 2)]),
    );
  });

  // Going through float32 would turn the smaller nudge back into a tie.
  test("rounds once, so a near tie goes to the nearer side", () => {
    expectBothSigns(
      MIDPOINTS.map((tie) => tie * (1 - nudge)),
      ALL.slice(0, INFINITY_BITS),
    );
    expectBothSigns(
      MIDPOINTS.map((tie) => tie * (1 + nudge)),
      ALL.slice(1, INFINITY_BITS + 1),
    );
  });
});

test("arithmetic is correctly rounded", () => {
  const others = ALL.map((_, i) => ALL[(i * 40503 + 77) % ALL.length]);
  const [x, y] = [ALL, others].map((values) => new Tensor(values, half));
  expectSame(
    x.add(y).val(),
    ALL.map((value, i) => roundToHalf(value + others[i])),
  );
  expectSame(
    x.mul(y).val(),
    ALL.map((value, i) => roundToHalf(value * others[i])),
  );
  expectSame(
    x.div(y).val(),
    ALL.map((value, i) => roundToHalf(value / others[i])),
  );
});

test("sums are accumulated in more than half precision", () => {
  const ones = Tensor.ones([5000], half);
  expect([ones.sum().val(), ones.dot(ones).val()]).toEqual([5000, 5000]);
});

test("value is a Float16Array where the runtime has one, and shows every value", () => {
  const { value } = new Tensor(ALL, half);
  expect(value.constructor).toBe(globalThis.Float16Array ?? Float32Array);
  expect(value.constructor).toBe(TypedArray.float16);
  expectSame(value, ALL);
});

test("what is written through value is read in half precision", () => {
  const x = Tensor.zeros([2], half);
  x.value.set([0.1, 2049]);
  expect(x.val()).toEqual([0.0999755859375, 2048]);
  expect(x.cast("float64").val()).toEqual([0.0999755859375, 2048]);
  expect(x.sub(2048).val()[1]).toBe(0);
  expect(x.add(Tensor.zeros([2])).val()).toEqual([0.0999755859375, 2048]);
});
