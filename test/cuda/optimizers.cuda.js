"use strict";
// RMSprop, Adagrad and clipping across devices. samples/generated.js has the rest.

const { Optim, Tensor, clipGradNorm } = require("catniff-native");
const { compareDevices } = require("./compare");

// More parameters than one launch holds, with tails and several chunks.
const shapes = [[9001], [64, 64], [0], [], ...Array.from({ length: 40 }, (_, i) => [i + 1])];

function assignGradients(params) {
  for (const param of params)
    param.grad = Tensor.uniform(param.shape, 0.1, 1, { dtype: param.dtype }).to(param.device);
}

describe.each(["float32", "float64"])("%s", (dtype) => {
  test.each([
    ["RMSprop", {}],
    ["RMSprop", { alpha: 0.8, momentum: 0.9, weightDecay: 0.01 }],
    ["RMSprop", { alpha: 0.9, centered: true, momentum: 0.5 }],
    ["Adagrad", {}],
    ["Adagrad", { lrDecay: 0.2, weightDecay: 0.1, initialAccumulatorValue: 0.5 }],
  ])("%s with %j steps as on the CPU", (name, options) => {
    const run = (...inputs) => {
      const params = inputs.slice(0, -1);
      const optimizer = new Optim[name](params, { lr: 0.05, ...options });
      for (let step = 0; step < 3; step++) {
        assignGradients(params);
        optimizer.step();
      }
      return params.map((param) => param.detach());
    };
    expect(() => compareDevices({ shapes, run }, dtype)).not.toThrow();
  });
});

test("clipping takes gradients on two devices, and reads nothing back", () => {
  const params = ["cuda", "cpu"].map((device) => Tensor.zeros([1], { device }));
  [params[0].grad, params[1].grad] = [new Tensor([3]).to("cuda"), new Tensor([4])];
  expect(clipGradNorm(params, 2.5).val()).toBe(5);
  expect(params.map(({ grad }) => [grad.device, grad.val()[0]])).toEqual([
    ["cuda", expect.closeTo(1.5, 5)],
    ["cpu", expect.closeTo(2, 5)],
  ]);

  // The first read after this throws, so it shows where that read is.
  Tensor.ones([2], { device: "cuda" }).index(new Tensor([5]).to("cuda"));
  const norm = clipGradNorm(params[0], 1);
  expect(() => norm.val()).toThrow(/index 5/);
});
