"use strict";
// The jobs whose checkpoints release 0.1.0 wrote to test/fixtures/files/version-1, through
// record-checkpoints.js. They use no random numbers and no backward pass.

/** Each job's optimizer and scheduler, for a library's two entry points. */
function makers({ LRScheduler, Optim, Tensor }, old) {
  const { CosineAnnealingLR, LambdaLR, LinearLR, OneCycleLR } = LRScheduler;
  const { ReduceLROnPlateau, SequentialLR, StepLR } = LRScheduler;
  const betas = [0.8, 0.9];
  const groups = ([first, ...rest]) => [
    { params: [first], lr: 0.2, name: "head" },
    { params: rest },
  ];

  class Counting extends Optim.Adam {
    calls = 0;
    last = new Map();

    step() {
      const [param] = this.paramGroups[0].params;
      param.grad = param.grad.add(this.last.get(param) ?? 0).div(++this.calls);
      this.last.set(param, param.grad);
      super.step();
    }
  }

  class Averaging extends Optim.BaseOptimizer {
    lr = 0.1;
    sums = new Map();
    decay = Float64Array.of(1);

    step() {
      this.decay[0] *= 0.9;
      for (const param of this.paramGroups[0].params) {
        const sum = (this.sums.get(param) ?? Tensor.zerosLike(param)).add(param.grad);
        this.sums.set(param, sum);
        param.replace(param.detach().sub(sum.mul(this.lr * this.decay[0])));
      }
    }
  }

  class Halving {
    epoch = 0;

    constructor(optimizer) {
      this.optimizer = optimizer;
    }

    step() {
      if (++this.epoch % 3 === 0) this.optimizer.lr /= 2;
    }
  }

  const together = (optimizers) => ({
    optimizers,
    step: () => optimizers.forEach((it) => it.step()),
  });
  return {
    "sgd-step": [
      (it) => new Optim.SGD(groups(it), { momentum: 0.9 }),
      (it) => new StepLR(it, 2, 0.5),
    ],
    "adam-linear": [
      (it) => new Optim.Adam(groups(it), { betas }),
      (it) => new LinearLR(it, 0.1, 1, 7),
    ],
    "adamw-cosine": [
      (it) => new Optim.AdamW(it, { lr: 0.1 }),
      (it) => new CosineAnnealingLR(it, 9),
    ],
    "adamw-one-cycle": [
      (it) => new Optim.AdamW(groups(it)),
      (it) => new OneCycleLR(it, [0.1, 0.2], 9),
    ],
    "rmsprop-plateau": [
      (it) => new Optim.RMSprop(it, { momentum: 0.5, centered: true }),
      (it) => new ReduceLROnPlateau(it, { patience: 1, cooldown: 1 }),
    ],
    "adagrad-lambda": [
      (it) => new Optim.Adagrad(groups(it), { lrDecay: 0.1 }),
      (it) => new LambdaLR(it, (epoch) => 0.8 ** epoch),
    ],
    sequence: [
      (it) => new Optim.SGD(it, { lr: 0.1 }),
      (it) => {
        const parts = [
          new LambdaLR(it, (e) => e / 2),
          new CosineAnnealingLR(it, 9),
          new Halving(it),
        ];
        return new SequentialLR(it, parts, [2, 5]);
      },
    ],
    "old-sgd": [(it) => new old.Optim.SGD(it, { lr: 0.1, momentum: 0.9 }), (it) => new Halving(it)],
    "old-adam": [(it) => new old.Optim.Adam(it, { lr: 0.1 }), (it) => new Halving(it)],
    subclass: [
      (it) => new Counting(it, { lr: 0.1 }),
      (it) => new (class Decay extends StepLR {})(it, 3),
    ],
    "own-class": [(it) => new Averaging(it), (it) => new Halving(it)],
    nested: [
      (it) => together(it.map((param) => new Optim.Adam([param], { lr: 0.1, betas }))),
      (it) => together(it.optimizers.map((each) => new StepLR(each, 3, 0.5))),
    ],
    float16: [(it) => new Optim.Adam(it, { lr: 0.1, betas }), (it) => new StepLR(it, 9)],
    // The first found its parameters with nn.state, so it had none of the Map's.
    "map-untrained": [(it) => new Optim.Adam(it, { lr: 0.1 }), (it) => new StepLR(it, 9)],
    "map-trained": [(it) => new Optim.Adam(it, { lr: 0.1 }), (it) => new StepLR(it, 9)],
  };
}

/** `trainsMap` says whether the optimizer gets the weight that some models keep in a Map. */
function makeJob(library, old, name, trainsMap = name === "map-trained") {
  const { Tensor, data, nn } = library;
  const dtype = name === "float16" ? "float16" : "float32";
  const weight = (values) => new Tensor(values, { dtype, requiresGrad: true });
  const model = {
    heads: new Map(name.startsWith("map") ? [["price", { weight: weight([5]) }]] : []),
    first: weight([1, -2]),
    second: weight([[3]]),
    norm: new nn.BatchNorm(1, 1e-5, 0.1, false, true, undefined, dtype),
  };
  const params = [model.first, model.second];
  if (trainsMap) params.unshift(model.heads.get("price").weight);
  const [makeOptimizer, makeScheduler] = makers(library, old)[name];
  const optimizer = makeOptimizer(params);
  const loader = new data.DataLoader(Tensor.arange(1, 11, 1, { dtype }), {
    shuffle: true,
    seed: 3,
  });
  const parts = { model, optimizer, scheduler: makeScheduler(optimizer), loader };

  /** Returns the model's values after these steps. */
  function train(steps) {
    for (const sample of loader) {
      for (const param of params) param.grad = param.detach().add(sample.item()).sin();
      Tensor.training = true;
      model.norm.forward(sample.cat(sample.neg().add(1)).reshape([2, 1]));
      Tensor.training = false;
      optimizer.step();
      parts.scheduler.step(1);
      if (--steps === 0) break;
    }
    const tensors = [model.first, model.second, model.norm.runningVar];
    return tensors.flatMap((tensor) => tensor.flatten().val());
  }
  return { parts, train };
}

module.exports = { makeJob, makers };
