"use strict";

// Gradients: first of a formula, then to fit a line by hand-written gradient descent.

const { Tensor } = require("catniff-native");

// The volume of a cylinder, and how it responds to each measurement.
const radius = new Tensor(2, { requiresGrad: true });
const height = new Tensor(5, { requiresGrad: true });
radius.square().mul(height).mul(Math.PI).backward();
console.log(`dV/dr = ${Number(radius.grad?.val()).toFixed(3)}`); // 2 pi r h
console.log(`dV/dh = ${Number(height.grad?.val()).toFixed(3)}`); // pi r^2

const xs = Tensor.linspace(-1, 1, 21);
const ys = xs.mul(3).sub(0.5);
const slope = new Tensor(0, { requiresGrad: true });
const intercept = new Tensor(0, { requiresGrad: true });
const LEARNING_RATE = 0.3;

for (let step = 0; step < 100; step++) {
  // backward() clears the gradients that it reaches, so there is nothing to zero first.
  xs.mul(slope).add(intercept).sub(ys).square().mean().backward();
  for (const parameter of [slope, intercept]) {
    const gradient = /** @type {Tensor} */ (parameter.grad);
    parameter.replace(parameter.detach().sub(gradient.mul(LEARNING_RATE)));
  }
}
console.log(`slope = ${Number(slope.val()).toFixed(3)}`);
console.log(`intercept = ${Number(intercept.val()).toFixed(3)}`);
