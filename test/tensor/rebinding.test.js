"use strict";
// A handle caches its tensor's layout and array, until the engine reports that it was rebound.

const { Optim, Tensor } = require("../../lib");
const { findHandle } = require("../../lib/engine/handle");
const { native } = require("../../lib/engine/native");

test("a native call alone brings a handle up to date", () => {
  const target = Tensor.zeros([2, 2]);
  const source = new Tensor([1, 2, 3, 4], { shape: [2, 2], dtype: "int32" }).t();
  const describe = () => [target.dtype, target.strides, [...target.value]];
  expect(describe()).toEqual(["float32", [2, 1], [0, 0, 0, 0]]);
  native.replace(findHandle(target).slot, findHandle(source).slot);
  expect(describe()).toEqual(["int32", [1, 2], [1, 2, 3, 4]]);
});

test.each([1, 63, 64, 65, 200])("a step reports all of %i parameters", (count) => {
  const params = Array.from({ length: count }, () => Tensor.ones([1], { requiresGrad: true }));
  const arrays = params.map((param) => param.value);
  for (const param of params) param.grad = Tensor.ones([1]);
  new Optim.SGD(params, { lr: 3 }).step();
  expect(params.map((param) => param.value[0])).toEqual(new Array(count).fill(-2));
  expect(arrays.map((array) => array[0])).toEqual(new Array(count).fill(1));
});

// A GPU's `.value` is a copy, which this must outdate too.
test("a step in place is reported, and its gradient is not", () => {
  const param = Tensor.ones([2], { requiresGrad: true });
  param.grad = Tensor.ones([2]);
  const layouts = () => [param, param.grad].map((tensor) => findHandle(tensor).layout("test"));
  const before = layouts();
  new Optim.SGD([param]).step();
  expect(layouts().map((layout, i) => layout === before[i])).toEqual([false, true]);
});
