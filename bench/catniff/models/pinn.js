"use strict";

// A physics-informed net for Burgers' equation, u_t + u u_x = viscosity u_xx, from u = -sin(pi x).

const { Optim, autograd, nn } = require("catniff-native");
const { inputBatches } = require("../batches");

/** @import { Tensor } from "catniff-native" */
/** @typedef {{ points: number, layers: number, width: number }} PinnConfig */

const VISCOSITY = 0.1;

class Pinn {
  /** @param {PinnConfig} config */
  constructor({ layers, width }) {
    this.hidden = Array.from({ length: layers }, (_, i) => new nn.Linear(i ? width : 2, width));
    this.head = new nn.Linear(width, 1);
  }

  /**
   * @param {Tensor} x [points, 1]
   * @param {Tensor} t [points, 1]
   */
  forward(x, t) {
    let state = x.cat(t, 1);
    for (const layer of this.hidden) state = layer.forward(state).tanh();
    // The initial condition holds by construction.
    return this.head.forward(state).mul(t).sub(x.mul(Math.PI).sin());
  }
}

/**
 * @param {PinnConfig} config
 * @returns {import("../step").Task}
 */
function pinn(config) {
  const model = new Pinn(config);
  const nextPoints = inputBatches([config.points, 2]);
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextPoints()],
    forward(points) {
      const [x, t] = points.chunk(2, 1).map((column) => column.withGrad(true));
      const u = model.forward(x, t);
      const [ux, ut] = autograd.grad(u.sum(), [x, t], { createGraph: true });
      const [uxx] = autograd.grad(ux.sum(), [x], { createGraph: true });
      return ut.add(u.mul(ux)).sub(uxx.mul(VISCOSITY)).square().mean();
    },
  };
}

module.exports = { pinn };
