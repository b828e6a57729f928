"use strict";
// BatchNorm's running statistics.

const { Optim, Tensor, nn, tidy } = require("../../lib");

const column = (values, options) =>
  new Tensor(
    values.map((it) => [it]),
    options,
  );

afterEach(() => (Tensor.training = false));

test("stay the same objects, through tidy too", () => {
  const layer = new nn.BatchNorm(1, 1e-5, 0.5);
  const [, , mean, variance] = nn.state.getParameters(layer);
  Tensor.training = true;
  for (let step = 0; step < 2; step++) tidy(() => void layer.forward(column([2, 6])));
  expect(layer.runningMean).toBe(mean);
  expect(layer.runningVar).toBe(variance);
  expect([mean.item(), variance.item(), layer.numBatchesTracked]).toEqual([3, 6.25, 2]);
});

test("are those of the forward pass in a later backward pass", () => {
  const [layer, x] = [new nn.BatchNorm(1, 0), column([3], { requiresGrad: true })];
  const y = layer.forward(x);
  Tensor.training = true;
  layer.forward(column([10, 50]));
  y.backward();
  expect([x.grad.item(), layer.weight.grad.item()]).toEqual([1, 3]);
});

test.each([false, true])("escape weight decay after unfreezing, with training %s", (training) => {
  const layer = new nn.BatchNorm(1);
  const listed = nn.state.getParameters(layer);
  for (const tensor of listed) tensor.requiresGrad = true;
  Tensor.training = training;
  const loss = layer.forward(column([1, 5])).sum();
  const before = [layer.runningMean.val(), layer.runningVar.val()];
  const optimizer = new Optim.AdamW(listed, { lr: 0.5, weightDecay: 0.5 });
  optimizer.zeroGrad(false);
  listed.reduce((total, tensor) => total.add(tensor.square().sum()), loss).backward();
  optimizer.step();
  expect([layer.runningMean.val(), layer.runningVar.val()]).toEqual(before);
  expect(layer.weight.item()).not.toBe(1);
});

test("get no gradient when a script has put its own in their place", () => {
  const layer = new nn.BatchNorm(1);
  layer.runningVar = new Tensor([4], { requiresGrad: true });
  layer.forward(column([1, 5])).backward();
  expect(layer.runningVar.grad).toBeUndefined();
});

test.each([true, false])("are float32 in a float16 layer, with affine %s", (affine) => {
  const layer = new nn.BatchNorm(1, 1e-5, 1, affine, true, "cpu", "float16");
  nn.state.loadStateDict(layer, { runningVar: new Tensor([2], { dtype: "float16" }) });
  expect(layer.runningVar.dtype).toBe("float32");
  const x = column([300, -300], { dtype: "float16", requiresGrad: true });
  for (const [training, expected] of [
    [true, 1],
    [false, Math.SQRT1_2],
  ]) {
    Tensor.training = training;
    const y = layer.forward(x);
    y.backward();
    expect([y.dtype, x.grad.dtype]).toEqual(["float16", "float16"]);
    expect(y.val()[0][0]).toBeCloseTo(expected, 3);
  }
  expect([layer.runningVar.dtype, layer.runningVar.item()]).toEqual(["float32", 180000]);
});

test("of integers are not truncated", () => {
  const layer = new nn.BatchNorm(1, 1e-5, 1);
  Tensor.training = true;
  layer.forward(column([0, 255], { dtype: "uint8" }));
  expect([layer.runningMean.item(), layer.runningVar.item()]).toEqual([127.5, 32512.5]);
});
