"use strict";

// The smallest problem that needs a hidden layer.

const { Optim, Tensor, manualSeed, nn } = require("catniff-native");

manualSeed(1);

const pairs = [
  [0, 0],
  [0, 1],
  [1, 0],
  [1, 1],
];
const inputs = new Tensor(pairs);
const targets = new Tensor(pairs.map(([a, b]) => [a ^ b]));

// Two hidden units are enough in principle, but often stall in a local minimum.
const model = new nn.Sequential([
  new nn.Linear(2, 8),
  (hidden) => hidden.tanh(),
  new nn.Linear(8, 1),
  (logit) => logit.sigmoid(),
]);
const optimizer = new Optim.Adam(nn.state.getParameters(model), { lr: 0.03 });

for (let step = 1; step <= 500; step++) {
  const loss = model.forward(inputs).sub(targets).square().mean();
  loss.backward();
  optimizer.step();
  optimizer.zeroGrad();
  if (step % 100 === 0) console.log(`step ${step}: loss ${Number(loss.val()).toFixed(5)}`);
}

const predictions = model.forward(inputs).value;
pairs.forEach(([a, b], row) => console.log(`${a} xor ${b} = ${predictions[row].toFixed(2)}`));
