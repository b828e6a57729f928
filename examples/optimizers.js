"use strict";

// Optimizers, a schedule and parameter groups, each searching the same narrow valley.

const { LRScheduler, Optim, Tensor } = require("catniff-native");

const STEPS = 200;

/**
 * Minimizes (x - 3)^2 + 25 (y + 1)^2 from the origin, and prints where the search ends.
 * @param {string} label
 * @param {(x: Tensor, y: Tensor) => { step(): void }[]} makeSteppers an optimizer, then schedulers
 */
function search(label, makeSteppers) {
  const x = new Tensor(0, { requiresGrad: true });
  const y = new Tensor(0, { requiresGrad: true });
  const steppers = makeSteppers(x, y);
  for (let step = 0; step < STEPS; step++) {
    x.sub(3).square().add(y.add(1).square().mul(25)).backward();
    for (const stepper of steppers) stepper.step();
  }
  console.log(`${label}: x = ${Number(x.val()).toFixed(2)}, y = ${Number(y.val()).toFixed(2)}`);
}

// A rate that suits the steep direction crawls along the shallow one.
search("SGD", (x, y) => [new Optim.SGD([x, y], { lr: 0.005 })]);

search("SGD with momentum", (x, y) => [new Optim.SGD([x, y], { lr: 0.005, momentum: 0.9 })]);

search("SGD with a rate for each group", (x, y) => [
  new Optim.SGD([
    { params: [x], lr: 0.1 },
    { params: [y], lr: 0.005 },
  ]),
]);

search("Adam with cosine annealing", (x, y) => {
  const optimizer = new Optim.Adam([x, y], { lr: 0.2 });
  return [optimizer, new LRScheduler.CosineAnnealingLR(optimizer, STEPS)];
});

// Weight decay pulls the answer toward the origin.
search("AdamW", (x, y) => [new Optim.AdamW([x, y], { lr: 0.1, weightDecay: 0.1 })]);
