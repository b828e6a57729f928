"use strict";
// Kinds of jobs in tiny form, written as they would be in PyTorch. examples/diffusion is another.

const { Optim, Tensor, autograd, data, manualSeed, nn, noGrad } = require("../../lib");
const { cat } = require("../../lib/functional");

beforeEach(() => manualSeed(1));

const mlp = (inputs, outputs, ...middle) =>
  new nn.Sequential([
    new nn.Linear(inputs, 16),
    ...middle,
    new nn.Tanh(),
    new nn.Linear(16, outputs),
  ]);
const valuesIn = (model) => nn.state.getStateDict(model);

/** Gives the last loss as a share of the first. */
function fit(model, steps, lossOf) {
  const optimizer = new Optim.AdamW(model.parameters(), { lr: 0.03 });
  const losses = Array.from({ length: steps }, () => {
    optimizer.zeroGrad();
    const loss = lossOf();
    loss.backward();
    optimizer.step();
    return loss.item();
  });
  return losses.at(-1) / losses[0];
}

test("LoRA trains only its adapters, which then merge into the weights", () => {
  class LoRA extends nn.Module {
    constructor(base, rank) {
      super();
      const [outputs, inputs] = base.weight.shape;
      this.base = base;
      this.down = new nn.Linear(inputs, rank, { bias: false });
      this.up = new nn.Linear(rank, outputs, { bias: false });
      nn.init.zeros_(this.up.weight);
    }

    forward(x) {
      return this.base.forward(x).add(this.up.forward(this.down.forward(x)));
    }
  }
  const model = new nn.MultiheadAttention(8, 2).requiresGrad_(false);
  const [before, x] = [valuesIn(model), Tensor.randn([2, 3, 8])];
  const run = () => model.forward(x, x, x, false)[0];
  for (const [name, layer] of model.namedModules())
    if (layer instanceof nn.Linear) model.setSubmodule(name, new LoRA(layer, 2));
  expect(fit(model, 40, () => run().mseLoss(x))).toBeLessThan(0.5);
  expect(model.oProjection.base.weight.val()).toEqual(before["oProjection.weight"]);

  const tuned = run();
  for (const [name, { base, down, up }] of model.namedChildren()) {
    noGrad(() => base.weight.copy_(base.weight.add(up.weight.matmul(down.weight))));
    model.setSubmodule(name, base);
  }
  expect(run().sub(tuned).abs().max().item()).toBeLessThan(1e-4);
  expect(Object.keys(model.stateDict())).toContain("in_proj_weight");
});

test("transfer learning leaves a frozen body and its statistics alone", () => {
  const create = (classes) => {
    const features = [new nn.Conv2d(1, 4, { kernelSize: 3 }), new nn.BatchNorm(4), new nn.ReLU()];
    const body = new nn.Sequential([...features, new nn.Flatten()]);
    return new nn.Sequential([body, new nn.Linear(16, classes)]);
  };
  const [pretrained, model] = [create(10), create(2)];
  const saved = Object.entries(pretrained.stateDict()).filter(([name]) => name.startsWith("0."));
  const { missing } = model.loadStateDict(Object.fromEntries(saved), { strict: false });
  expect(missing).toHaveLength(2);
  const body = model.train().getSubmodule("0").requiresGrad_(false).eval();
  const [x, y] = [Tensor.randn([6, 1, 4, 4]), Tensor.randint([6], 0, 2)];
  expect(fit(model, 40, () => model.forward(x).crossEntropy(y))).toBeLessThan(0.5);
  expect(valuesIn(body)).toEqual(valuesIn(pretrained.getSubmodule("0")));
});

test("a tabular model embeds its categories, and predicts one row", () => {
  class Tabular extends nn.Module {
    embeddings = [4, 3].map((size) => new nn.Embedding(size, 2, { paddingIdx: 0 }));
    head = mlp(5, 1, new nn.BatchNorm(16), new nn.Dropout(0.05));

    forward({ codes, amounts }) {
      const embedded = codes.unbind(1).map((column, i) => this.embeddings[i].forward(column));
      return this.head.forward(cat([amounts, ...embedded], 1)).squeeze(1);
    }
  }
  const rows = {
    length: 24,
    get: (i) => ({ codes: [i % 4, i % 3], amounts: [i / 24], price: (i % 4) + i / 24 }),
  };
  const [batch] = new data.DataLoader(rows, { batchSize: 24 });
  const model = new Tabular().train();
  expect(fit(model, 80, () => model.forward(batch).mseLoss(batch.price))).toBeLessThan(0.05);
  expect(
    model
      .eval()
      .forward(data.collate([rows.get(14)]))
      .item(),
  ).toBeCloseTo(2.58, 0);
  expect(model.embeddings[0].weight.val()[0]).toEqual([0, 0]);
});

test("a GAN with a gradient penalty moves its samples to the data", () => {
  const [generator, critic] = [mlp(2, 1).train(), mlp(1, 1).train()];
  const [forGenerator, forCritic] = [generator, critic].map(
    (it) => new Optim.Adam(it.parameters(), { lr: 0.01, betas: [0.5, 0.9] }),
  );
  const draw = () => generator.forward(Tensor.randn([32, 2]));
  for (let step = 0; step < 100; step++) {
    const real = Tensor.normal([32, 1], 2, 0.1, { requiresGrad: true });
    const score = critic.requiresGrad_(true).forward(real);
    const [slope] = autograd.grad(score.sum(), [real], { createGraph: true });
    const fakeScore = critic.forward(draw().detach());
    score.neg().softplus().add(fakeScore.softplus()).add(slope.square().mul(5)).mean().backward();
    forCritic.step();
    critic.requiresGrad_(false).forward(draw()).neg().softplus().mean().backward();
    forGenerator.step();
  }
  expect(draw().mean().item()).toBeCloseTo(2, 0);
});

test("Q-learning with a trailing target network finds the values of a corridor", () => {
  const [online, target] = [mlp(3, 2), mlp(3, 2).requiresGrad_(false).eval()];
  const trailing = new Optim.EMA(online, 0.8);
  // Action 1 goes right, and leaving the third cell that way ends the episode with a reward.
  const [states, actions] = [new Tensor([0, 0, 1, 1, 2, 2]), new Tensor([0, 1, 0, 1, 0, 1])];
  const [next, done] = [new Tensor([0, 1, 0, 2, 1, 2]), new Tensor([0, 0, 0, 0, 0, 1])];
  fit(online, 150, () => {
    trailing.update();
    trailing.copyTo(target);
    const future = target.forward(next.oneHot(3)).max(1).mul(done.logicalNot());
    const values = online.forward(states.oneHot(3)).gather(1, actions.unsqueeze(1)).squeeze(1);
    return values.huberLoss(done.add(future.mul(0.5)));
  });
  const best = online.forward(Tensor.eye(3)).max(1).val();
  expect(best).toEqual([0.25, 0.5, 1].map((value) => expect.closeTo(value, 1)));
});
