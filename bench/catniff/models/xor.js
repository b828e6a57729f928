"use strict";

const { Optim, Tensor, nn } = require("catniff-native");
const { target } = require("../device");

/** @returns {import("../step").Task} */
function xor() {
  const hidden = new nn.Linear(2, 3);
  const head = new nn.Linear(3, 1);
  const batch = [
    new Tensor([0, 0, 0, 1, 1, 0, 1, 1], { shape: [4, 2], ...target }),
    new Tensor([0, 1, 1, 0], { shape: [4, 1], ...target }),
  ];
  return {
    model: { hidden, head },
    Optimizer: Optim.Adam,
    nextBatch: () => batch,
    forward: (inputs, targets) =>
      head.forward(hidden.forward(inputs).sigmoid()).sigmoid().sub(targets).square().mean(),
  };
}

module.exports = { xor };
