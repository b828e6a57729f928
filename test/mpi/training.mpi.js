"use strict";

const path = require("node:path");

const { expectSameTraining } = require("./compare");
const { onRanks } = require("./launch");
const { inTemporaryFolder } = require("../support/folders");

const runScenarios = () => require("./test/mpi/scenarios").runScenarios("cpu");
const [alone] = onRanks(0, runScenarios);

describe.each([2, 3])("%i ranks match one process on the combined batch", (ranks) => {
  let results;
  beforeAll(() => {
    results = onRanks(ranks, runScenarios);
  });

  test.each(Object.keys(alone))("%s", (name) => {
    const outcomes = results.map((result) => result[name]);
    expectSameTraining(
      outcomes.map((outcome) => outcome.weights),
      alone[name].weights,
    );
    for (const { hasGradient } of outcomes) expect(hasGradient).toEqual(alone[name].hasGradient);
  });
});

test("gradients are averaged once a step, however many functions ask", () => {
  const results = onRanks(2, ({ Optim, Tensor, clipGradNorm, clipGradValue }, distributed) => {
    const { rank } = distributed.init();
    const weight = Tensor.zeros([1], { requiresGrad: true });
    const optimizer = distributed.dataParallel({ weight }, new Optim.SGD([weight], { lr: 1 }));
    weight.mul(2 * rank).backward();
    optimizer.synchronize();
    // A second average would hide this difference between the ranks.
    weight.grad.replace(weight.grad.add(rank));
    clipGradValue([weight], 100);
    clipGradNorm([weight], 100);
    optimizer.step();
    return [
      weight.val(),
      Object.keys(optimizer).join() === Object.keys(new Optim.SGD([weight])).join(),
    ];
  });
  expect(results).toEqual([
    [[-1], true],
    [[-2], true],
  ]);
});

test("built-in methods are left in place, and a script's own step() sees averages too", () => {
  const results = onRanks(2, ({ Optim, Tensor }, distributed) => {
    const { backward } = Tensor.prototype;
    const seen = [];
    class Peeking extends Optim.SGD {
      step() {
        seen.push(this.paramGroups[0].params[0].grad.item());
        super.step();
      }
    }
    const makers = [
      (params) => new Optim.SGD(params, { lr: 1 }),
      (params) => new Proxy(new Optim.SGD(params, { lr: 1 }), {}),
      (params) => new Peeking(params, { lr: 1 }),
      (params) => ({
        params,
        step: () => params[0].replace(params[0].detach().sub(params[0].grad)),
        zeroGrad: () => delete params[0].grad,
      }),
    ];
    const runs = makers.map((make) => {
      const weight = Tensor.zeros([1], { requiresGrad: true });
      const optimizer = make([weight]);
      const { step, zeroGrad } = optimizer;
      distributed.dataParallel({ weight }, optimizer);
      for (let i = 0; i < 2; i++) {
        optimizer.zeroGrad();
        weight.mul(2 * distributed.init().rank).backward();
        optimizer.step();
      }
      return [weight.item(), optimizer.step === step, optimizer.zeroGrad === zeroGrad];
    });
    return { runs, seen, keptBackward: Tensor.prototype.backward === backward };
  });
  const runs = [
    [-2, true, true],
    [-2, true, true],
    [-2, false, true],
    [-2, false, false],
  ];
  expect(results).toEqual(new Array(2).fill({ runs, seen: [1, 1], keptBackward: true }));
});

test("a gradient that is assigned after a skipped step is averaged", () => {
  const results = onRanks(2, ({ Optim, Tensor }, { dataParallel, init }) => {
    const weight = Tensor.zeros([1], { requiresGrad: true });
    const optimizer = dataParallel({ weight }, new Optim.SGD([weight], { lr: 1 }));
    weight.mul(100).backward();
    optimizer.synchronize();
    weight.grad = Tensor.full([1], 2 * init().rank);
    optimizer.step();
    return weight.val();
  });
  expect(results).toEqual([[-1], [-1]]);
});

test("a gradient that is written in place after a script's own zeroGrad() is averaged", () => {
  const results = onRanks(2, ({ Optim, Tensor }, { dataParallel, init }) => {
    const weight = Tensor.zeros([1], { requiresGrad: true });
    const optimizer = new Optim.SGD([weight], { lr: 1 });
    optimizer.zeroGrad = () => weight.grad.value.fill(0);
    dataParallel({ weight }, optimizer);
    weight.mul(100).backward();
    optimizer.synchronize();
    optimizer.zeroGrad();
    weight.grad.value[0] += 2 * init().rank;
    optimizer.step();
    return weight.val();
  });
  expect(results).toEqual([[-1], [-1]]);
});

test("ranks whose learning rates differ do not step", () => {
  const results = onRanks(2, ({ LRScheduler, Optim, Tensor }, { dataParallel, init }) => {
    const weight = Tensor.zeros([1], { requiresGrad: true });
    const optimizer = dataParallel({ weight }, new Optim.SGD([weight], { lr: 1 }));
    const scheduler = new LRScheduler.StepLR(optimizer, 1, 0.5);
    if (init().rank === 0) scheduler.step();
    weight.sum().backward();
    require("node:assert").throws(() => optimizer.step(), /learning rates differ/);
    return weight.val();
  });
  expect(results).toEqual([[0], [0]]);
});

test("a DataLoader shards before the script calls init()", () => {
  const results = onRanks(2, ({ Tensor, data }) => {
    const loader = new data.DataLoader(Tensor.arange(0, 4));
    return [loader.length, ...[...loader].map((batch) => batch.item())];
  });
  expect(results).toEqual([
    [2, 0, 2],
    [2, 1, 3],
  ]);
});

test("gradients of every float dtype and of several buckets are averaged", () => {
  const results = onRanks(3, ({ Optim, Tensor }, { dataParallel, init }) => {
    const kinds = [
      [5e6, "float32"],
      [5e6 + 1, "float32"],
      [0, "float32"],
      [3, "float16"],
      [1, "float64"],
    ];
    const params = kinds.map(([length, dtype]) =>
      Tensor.zeros([length], { dtype, requiresGrad: true }),
    );
    const optimizer = dataParallel({}, new Optim.SGD(params));
    // The float16 gradients would overflow if they were summed as float16.
    for (const [i, param] of params.entries())
      param.grad = Tensor.fullLike(param, 8192 * (i + init().rank));
    optimizer.synchronize();
    return params.map(({ grad }) => [
      grad.dtype,
      grad.value.length,
      ...new Set(grad.numel ? [grad.min().val(), grad.max().val()] : []),
    ]);
  });
  for (const result of results) {
    expect(result).toEqual([
      ["float32", 5e6, 8192],
      ["float32", 5e6 + 1, 2 * 8192],
      ["float32", 0],
      ["float16", 3, 4 * 8192],
      ["float64", 1, 5 * 8192],
    ]);
  }
});

test("batch-norm statistics start as rank 0's, and are then each rank's own", () => {
  const results = onRanks(2, ({ Optim, Tensor, nn }, { dataParallel, init }) => {
    const { rank } = init();
    const norm = new nn.BatchNorm(1, 1e-5, 0.5);
    norm.runningMean.replace(Tensor.full([1], 8 + rank));
    const optimizer = dataParallel(norm, new Optim.SGD(nn.state.getParameters(norm)));
    Tensor.training = true;
    norm
      .forward(new Tensor([[-1], [1]]).add(4 * rank))
      .sum()
      .backward();
    optimizer.step();
    return norm.runningMean.val();
  });
  expect(results).toEqual([[4], [6]]);
});

/** Trains on batches of 6 up to a given step, from the checkpoint if there is one. */
function trainUntil(
  { LRScheduler, Optim, Tensor, clipGradNorm, data, io, manualSeed, nn },
  distributed,
  file,
  lastStep,
) {
  const { rank, worldSize } = distributed.init();
  manualSeed(1);
  const rows = { x: Tensor.randn([24, 3]), y: Tensor.randn([24, 1]) };
  const loader = new data.DataLoader(rows, { batchSize: 6 / worldSize, shuffle: true, seed: 5 });
  manualSeed(rank);
  const model = new nn.Linear(3, 1);
  const params = nn.state.getParameters(model);
  const optimizer = distributed.dataParallel(model, new Optim.Adam(params, { lr: 0.05 }));
  const scheduler = new LRScheduler.StepLR(optimizer, 3, 0.5);
  const parts = { model, optimizer, scheduler, loader };
  let step = require("node:fs").existsSync(file) ? io.loadCheckpoint(file, parts).step : 0;
  for (;;) {
    for (const { x, y } of loader) {
      model.forward(x).sub(y).square().mean().backward();
      clipGradNorm(params, 0.5);
      optimizer.step();
      scheduler.step();
      if (++step < lastStep) continue;
      io.saveCheckpoint(file, { ...parts, meta: { step } });
      return params.flatMap((param) => param.flatten().val());
    }
  }
}

test("a run on a sharded DataLoader resumes mid-epoch at other world sizes", () => {
  inTemporaryFolder((folder) => {
    const train = (ranks, name, lastStep) =>
      onRanks(ranks, trainUntil, { args: [path.join(folder, name), lastStep] });
    const [unbroken] = train(0, "unbroken", 11);
    train(2, "resumed", 3);
    train(0, "resumed", 5);
    expectSameTraining(train(3, "resumed", 11), unbroken);
  });
});

test.each([
  ["different numbers", 1, 2],
  ["the same numbers", 0, 1],
])("ranks that drew %s still do after a resume", (_, step, distinct) => {
  const draw = ({ Optim, Tensor, io, manualSeed }, distributed, file, step, resumes) => {
    manualSeed(7 + step * distributed.init().rank);
    const optimizer = new Optim.SGD([Tensor.zeros([1])]);
    if (resumes) {
      io.loadCheckpoint(file, { optimizer });
    } else {
      Tensor.rand([3]);
      io.saveCheckpoint(file, { optimizer });
    }
    return Tensor.rand([3]).val();
  };
  inTemporaryFolder((folder) => {
    const run = (resumes) => onRanks(2, draw, { args: [path.join(folder, "file"), step, resumes] });
    const unbroken = run(false);
    expect(new Set(unbroken.map(String)).size).toBe(distinct);
    expect(run(true)).toEqual(unbroken);
  });
});

test("ranks shuffle alike without a seed, and cover each row once", () => {
  const results = onRanks(3, ({ Tensor, data }, { init }) => {
    init();
    const loader = new data.DataLoader(
      { x: Tensor.arange(0, 30) },
      { batchSize: 2, shuffle: true },
    );
    return [...loader].flatMap(({ x }) => x.val());
  });
  const rows = Array.from({ length: 30 }, (_, i) => i);
  expect(results.flat()).not.toEqual(rows);
  expect(results.flat().sort((a, b) => a - b)).toEqual(rows);
});
