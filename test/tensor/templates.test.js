"use strict";

const { Tensor, manualSeed } = require("../../lib");
const legacy = require("../../lib/compat/v0.4");
const { DTYPES } = require("../support/dtypes");
const { failure } = require("../support/errors");

const summary = (t) => [t.dtype, t.device, t.shape, t.requiresGrad, t.children, t.isContiguous()];

test.each(DTYPES)("each maker gives a fresh %s leaf", (dtype) => {
  const model = Tensor.ones([3, 2], { dtype, requiresGrad: true }).t();
  const bernoulli = { type: "bernoulli", p: 1 };
  const shaped = (shape) => [
    model.newEmpty(shape),
    model.newZeros(shape),
    model.newOnes(shape),
    model.newRandom(bernoulli, shape),
  ];
  for (const made of [...shaped(), Tensor.emptyLike(model), model.newTensor(model)])
    expect(summary(made)).toEqual([dtype, "cpu", [2, 3], false, [], true]);
  for (const made of [...shaped([]), Tensor.empty([], { dtype }), model.newTensor(1)])
    expect(summary(made)).toEqual([dtype, "cpu", [], false, [], true]);
  expect(
    shaped([1])
      .slice(1)
      .map((made) => made.val()),
  ).toEqual([[0], [1], [1]]);
});

test("newTensor copies, even an array that new Tensor would share", () => {
  const data = Float32Array.of(1, 2);
  const made = Tensor.zeros([1]).newTensor(data);
  data[0] = 9;
  expect(made.val()).toEqual([1, 2]);
});

test("the class and a script's backend carry over", () => {
  expect(new legacy.Tensor([1]).newOnes()).toBeInstanceOf(legacy.Tensor);
  const created = [];
  Tensor.backends.set("mine", { create: (tensor) => created.push(tensor) });
  const model = Tensor.zeros([1], { device: "mine" });
  const made = [model.newOnes(), model.newTensor([1])];
  expect(made.map((it) => [it.device, created.includes(it)])).toEqual([
    ["mine", true],
    ["mine", true],
  ]);
});

test.each([
  [{ type: "uniform", low: 2, high: 8 }, 5, Math.sqrt(3)],
  [{ type: "uniform" }, 0.5, Math.sqrt(1 / 12)],
  [{ type: "normal", mean: -1, std: 2 }, -1, 2],
  [{ type: "bernoulli", p: 0.2 }, 0.2, 0.4],
])("newRandom(%j) has that mean and spread, and follows the seed", (distribution, mean, std) => {
  const draw = () => (manualSeed(3), Tensor.zeros([]).newRandom(distribution, [200_000]));
  expect(draw().mean().val()).toBeCloseTo(mean, 1.5);
  expect(draw().std().val()).toBeCloseTo(std, 1.5);
  expect(draw().eq(draw()).all().val()).toBe(1);
});

test.each([
  ["VALUE", undefined, /not undefined/],
  ["VALUE", { type: "poisson" }, /"poisson"/],
  ["VALUE", { type: "uniform", low: 2, high: 1 }, /high must be at least 2, not 1/],
  ["VALUE", { type: "normal", std: -1 }, /std/],
  ["VALUE", { type: "bernoulli", p: 2 }, /p must be from 0 to 1, not 2/],
  ["TYPE", { type: "normal", mean: "0" }, /mean/],
])("newRandom refuses bad distribution %# with %s", (kind, distribution, message) => {
  expect(() => Tensor.zeros([1]).newRandom(distribution)).toThrow(failure(kind, message));
});

test("uniform integers cover low and stay below high, also under zero", () => {
  manualSeed(1);
  const model = Tensor.zeros([200], { dtype: "int32" });
  const drawn = model.newRandom({ type: "uniform", low: -3, high: 0 }).val();
  expect(new Set(drawn)).toEqual(new Set([-3, -2, -1]));
});

test("a parameter that the distribution does not have is refused", () => {
  expect(() => Tensor.zeros([1]).newRandom({ type: "uniform", min: 2, max: 3 })).toThrow(
    /takes low and high, not "min"/,
  );
});

test("sizes or options after the shape are refused", () => {
  const model = Tensor.zeros([1]);
  expect(() => model.newZeros(2, 3)).toThrow(/newZeros: takes nothing after the shape/);
  expect(() => model.newOnes([2], { dtype: "int32" })).toThrow(/nothing after the shape/);
});
