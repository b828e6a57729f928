"use strict";
// Training loops that must end with the same weights at any world size. They run inside a rank.
//
// Each sample of a batch goes through a shared trunk and then through one of several experts, so a
// rank's share of the batch leaves some experts without a gradient. The last is never used.

const {
  LRScheduler,
  Optim,
  Tensor,
  autograd,
  clipGradNorm,
  clipGradValue,
  compile,
  manualSeed,
  nn,
  tidy,
} = require("catniff-native");
const { dataParallel, init } = require("catniff-native/distributed");

const BATCH = 6;
const STEPS = 6;
const EXPERTS = 4;

const everyExpert = (batch, sample) => sample % (EXPERTS - 1);
/** Expert 1 gets one sample of each batch, and expert 2 one of every other batch. */
const rareExperts = (batch, sample) => {
  if (sample === batch % BATCH) return 1;
  return sample === (batch + 3) % BATCH && batch % 2 === 0 ? 2 : 0;
};

class Run {
  constructor(
    device,
    route,
    makeOptimizer = (params) => new Optim.SGD(params, { lr: 0.1, momentum: 0.5 }),
  ) {
    // Ranks start from different weights.
    manualSeed(init().rank);
    this.device = device;
    this.route = route;
    this.model = {
      trunk: new nn.Linear(3, 5),
      experts: Array.from({ length: EXPERTS }, () => new nn.Linear(5, 1)),
      scale: Tensor.rand([5], { dtype: "float64", requiresGrad: true }),
      buffer: Tensor.rand([5]),
    };
    nn.state.moveParameters(this.model, device);
    this.params = nn.state.getParameters(this.model).filter((tensor) => tensor.requiresGrad);
    this.optimizer = dataParallel(this.model, makeOptimizer(this.params));
  }

  /** The mean over this rank's share of a batch. */
  loss(batch) {
    const { rank, worldSize } = init();
    const { trunk, experts, scale, buffer } = this.model;
    const share = BATCH / worldSize;
    const losses = Array.from({ length: share }, (_, i) => {
      const sample = rank * share + i;
      const features = [1, 2, 3].map((k) => Math.sin(k * (batch * BATCH + sample + 1)));
      const hidden = trunk.forward(new Tensor([features], { device: this.device })).tanh();
      const mixed = hidden.mul(scale).cast("float32").add(buffer);
      return experts[this.route(batch, sample)].forward(mixed).sub(Math.cos(sample)).square().sum();
    });
    return losses.reduce((a, b) => a.add(b)).div(share);
  }

  /** It gives another result on a rank's own gradients than on their average. */
  clipByHand() {
    for (const param of this.params) if (param.grad) param.grad = param.grad.clip(-0.1, 0.1);
  }
}

/** Each takes one step. Those with no zeroGrad() leave old gradients on unused experts. */
const STEP_KINDS = {
  plain(run, step) {
    run.optimizer.zeroGrad();
    run.loss(step).backward();
    run.optimizer.step();
  },
  "zeros instead of no gradients"(run, step) {
    run.optimizer.zeroGrad(false);
    run.loss(step).backward();
    run.optimizer.step();
  },
  "stale gradients"(run, step) {
    run.loss(step).backward();
    run.optimizer.step();
  },
  "inside tidy()"(run, step) {
    tidy(() => STEP_KINDS["stale gradients"](run, step));
  },
  accumulation(run, step) {
    run.optimizer.zeroGrad();
    for (let i = 0; i < 3; i++) run.loss(3 * step + i).backward({ zeroGrad: false });
    run.optimizer.step();
  },
  "accumulation onto stale gradients"(run, step) {
    for (let i = 0; i < 3; i++) run.loss(3 * step + i).backward({ zeroGrad: i === 0 });
    run.optimizer.step();
  },
  "accumulation after synchronize()"(run, step) {
    run.loss(2 * step).backward();
    run.optimizer.synchronize();
    run.clipByHand();
    run.loss(2 * step + 1).backward({ zeroGrad: false });
    run.optimizer.step();
  },
  clipGradNorm(run, step) {
    run.loss(step).backward();
    clipGradNorm(run.params, 0.2);
    run.optimizer.step();
  },
  "inside compile()"(run, step) {
    run.compiled ??= compile(STEP_KINDS.clipGradNorm);
    run.compiled(run, step);
  },
  "clipGradValue on some parameters"(run, step) {
    run.loss(step).backward();
    clipGradValue(run.params.slice(0, 4), 0.05);
    run.optimizer.step();
  },
  "clipping by hand"(run, step) {
    run.loss(step).backward();
    run.optimizer.synchronize();
    run.clipByHand();
    run.optimizer.step();
  },
  "a step skipped after clipping"(run, step) {
    run.loss(step).backward();
    clipGradNorm(run.params, 0.2);
    if (step % 3 !== 1) run.optimizer.step();
  },
  "a step skipped without averaging"(run, step) {
    run.loss(step).backward();
    if (step % 3 !== 1) run.optimizer.step();
  },
  "one rank synchronizing more often"(run, step) {
    run.loss(step).backward();
    if (init().rank === 0) run.optimizer.synchronize();
    if (init().rank === 0) run.optimizer.synchronize();
    run.optimizer.step();
  },
  "gradients assigned by the script"(run, step) {
    const gradients = autograd.grad(run.loss(step), run.params, { allowUnused: true });
    for (const [i, param] of run.params.entries()) param.grad = gradients[i];
    run.optimizer.synchronize();
    if (step % 3 !== 1) run.optimizer.step();
  },
};

function outcomeOf({ model, params }) {
  return {
    weights: nn.state.getParameters(model).flatMap((tensor) => tensor.flatten().val()),
    hasGradient: params.map((param) => Boolean(param.grad)),
  };
}

function withSchedulers(device) {
  let before;
  const run = new Run(device, everyExpert, (params) => {
    const optimizer = new Optim.AdamW(params, { lr: 0.05 });
    before = new LRScheduler.StepLR(optimizer, 1, 0.5);
    return optimizer;
  });
  const after = new LRScheduler.CosineAnnealingLR(run.optimizer, STEPS);
  for (let step = 0; step < STEPS; step++) {
    STEP_KINDS.plain(run, step);
    (step < STEPS / 2 ? before : after).step();
  }
  return outcomeOf(run);
}

/** @returns {Record<string, { weights: number[], hasGradient: boolean[] }>} */
function runScenarios(device, names = Object.keys(STEP_KINDS)) {
  const outcomes = { "AdamW with schedulers": withSchedulers(device) };
  for (const name of names) {
    const run = new Run(device, rareExperts);
    for (let step = 0; step < STEPS; step++) STEP_KINDS[name](run, step);
    outcomes[name] = outcomeOf(run);
  }
  return outcomes;
}

module.exports = { runScenarios };
