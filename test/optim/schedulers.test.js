"use strict";
// The schedules that follow PyTorch. scripts/record-training.py records the expected rates.

const { LRScheduler, Optim, Tensor, io } = require("../../lib");
const recorded = require("../fixtures/training.json");
const { failure } = require("../support/errors");
const { assertClose } = require("../support/values");
const { sharedFolder } = require("../support/folders");

const { CosineAnnealingLR, LambdaLR, LinearLR, OneCycleLR, ReduceLROnPlateau, SequentialLR } =
  LRScheduler;

const inFolder = sharedFolder();

function twoGroups(name = "SGD") {
  const params = () => [Tensor.zeros([1], { requiresGrad: true })];
  return new Optim[name]([{ params: params() }, { params: params(), lr: 2 }], { lr: 0.5 });
}

const ratesOf = (optimizer) => optimizer.paramGroups.map((group) => group.lr ?? optimizer.lr);
const momentumOf = (holder) => holder.betas?.[0] ?? holder.momentum ?? 0;

/** Checks the rates, and that the optimizer's own follows the first group's. */
function expectRates(optimizer, step, rates) {
  assertClose(`step ${step}`, [optimizer.lr, ...ratesOf(optimizer)], [rates[0], ...rates]);
}

describe("OneCycleLR", () => {
  test.each(recorded.oneCycle)("matches PyTorch with $name and $options", (testCase) => {
    const optimizer = twoGroups(testCase.name);
    const scheduler = new OneCycleLR(optimizer, testCase.options);
    testCase.steps.forEach(([first, second, ...momenta], step) => {
      if (step > 0) scheduler.step();
      expectRates(optimizer, step, [first, second]);
      const holders = [optimizer, ...optimizer.paramGroups];
      assertClose(`momenta ${step}`, holders.map(momentumOf), [momenta[0], ...momenta]);
    });
    expect(() => scheduler.step()).toThrow(failure("VALUE", /totalSteps is \d+/));
    expect(scheduler.lastEpoch).toBe(scheduler.totalSteps);
  });

  test.each([
    [[1, 10, { divFactor: 4 }]],
    [[1, { epochs: 2, stepsPerEpoch: 5, divFactor: 4 }]],
    [[1, undefined, { totalSteps: 10, divFactor: 4 }]],
    [[{ maxLr: 1, totalSteps: 10, divFactor: 4 }]],
  ])("takes the arguments %j", (args) => {
    const scheduler = new OneCycleLR(twoGroups(), ...args);
    expect([scheduler.optimizer.lr, scheduler.totalSteps]).toEqual([0.25, 10]);
  });

  test("starts at the peak if the rise lasts one step", () => {
    expect(new OneCycleLR(twoGroups(), 3, 10, { pctStart: 0.1 }).optimizer.lr).toBe(3);
  });

  test("leaves the script's betas array, and each group's second beta, alone", () => {
    const betas = Object.freeze([0.5, 0.6]);
    const groups = [{ params: [Tensor.zeros([1])] }, { params: [], betas: [0.1, 0.2] }];
    new OneCycleLR(new Optim.Adam(groups, { betas }), 1, 10);
    expect(groups.flatMap((group) => group.betas)).toEqual([0.95, 0.6, 0.95, 0.2]);
  });
});

describe("LambdaLR", () => {
  const FACTORS = [(epoch) => 0.9 ** epoch, (epoch) => Math.floor(epoch / 3)];

  test("matches PyTorch with a function for each group", () => {
    const scheduler = new LambdaLR(twoGroups(), FACTORS);
    recorded.lambda.forEach((rates, step) => {
      expectRates(scheduler.optimizer, step, rates);
      scheduler.step();
    });
  });

  test("goes on after a given epoch", () => {
    expectRates(new LambdaLR(twoGroups(), FACTORS, 3).optimizer, 4, recorded.lambda[4]);
  });
});

describe("ReduceLROnPlateau", () => {
  test.each(recorded.plateau)("matches PyTorch with $options", ({ options, steps }) => {
    const scheduler = new ReduceLROnPlateau(twoGroups(), options);
    recorded.metrics.forEach((metric, step) => {
      scheduler.step(step % 2 ? metric : new Tensor([metric], { dtype: "float64" }));
      expectRates(scheduler.optimizer, step, steps[step]);
    });
  });

  test("counts NaN as no improvement", () => {
    const scheduler = new ReduceLROnPlateau(twoGroups(), { patience: 0, factor: 0.5 });
    for (const metric of [1, NaN]) scheduler.step(metric);
    expect([scheduler.best, ...ratesOf(scheduler.optimizer)]).toEqual([1, 0.25, 1]);
  });
});

describe("inside SequentialLR", () => {
  test.each([
    ["warmUpThenCosine", (it) => [new LambdaLR(it, (e) => e / 3), new CosineAnnealingLR(it, 7)]],
    ["linearThenOneCycle", (it) => [new LinearLR(it, 0.25, 1, 3), new OneCycleLR(it, [1, 3], 8)]],
  ])("%s matches PyTorch from the first step on", (name, schedulersFor) => {
    const optimizer = twoGroups();
    const sequence = new SequentialLR(optimizer, schedulersFor(optimizer), [3]);
    recorded[name].forEach((rates, step) => {
      sequence.step();
      expectRates(optimizer, step, rates);
    });
  });

  test.each([
    [(it) => new LambdaLR(it, () => 0.5), [0.25, 1]],
    [(it) => new LinearLR(it), [0.5, 2]],
  ])("a later schedule does not set the starting rates", (first, rates) => {
    const optimizer = twoGroups();
    new SequentialLR(optimizer, [first(optimizer), new OneCycleLR(optimizer, 9, 5)], [3]);
    expect(ratesOf(optimizer)).toEqual(rates);
  });

  test("the metric reaches ReduceLROnPlateau", () => {
    const optimizer = twoGroups();
    const plateau = new ReduceLROnPlateau(optimizer, { patience: 0, factor: 0.5 });
    const sequence = new SequentialLR(optimizer, [new LambdaLR(optimizer, () => 2), plateau], [1]);
    for (const metric of [1, 3, 4]) sequence.step(metric);
    expect([plateau.best, ...ratesOf(optimizer)]).toEqual([3, 0.5, 2]);
  });
});

test.each([
  ["RMSprop", (it) => new OneCycleLR(it, [0.1, 0.2], 8)],
  ["Adagrad", (it) => new LambdaLR(it, (epoch) => 1 / (epoch + 1))],
  ["RMSprop", (it) => new ReduceLROnPlateau(it, { patience: 1 })],
  [
    "Adam",
    (it) => new SequentialLR(it, [new LambdaLR(it, Math.exp), new OneCycleLR(it, 1, 8)], [2]),
  ],
])("%s and its schedule resume from a checkpoint, case %#", (name, schedulerFor) => {
  const [original, resumed] = [0, 1].map(() => {
    const optimizer = twoGroups(name);
    const model = optimizer.paramGroups.map((group) => group.params[0]);
    return { model, optimizer, scheduler: schedulerFor(optimizer) };
  });
  const takeSteps = ({ model, optimizer, scheduler }) => {
    for (const metric of [1, 2, 3]) {
      for (const param of model) param.grad = param.add(metric).detach();
      optimizer.step();
      scheduler.step(metric);
    }
    return [ratesOf(optimizer), model.map((param) => param.val())];
  };
  takeSteps(original);
  io.saveCheckpoint(inFolder("checkpoint"), original);
  io.loadCheckpoint(inFolder("checkpoint"), resumed);
  expect(takeSteps(resumed)).toEqual(takeSteps(original));
});

test.each([
  ["TYPE", /paramGroups/, () => new OneCycleLR({}, 1, 10)],
  ["TYPE", /maxLR .* not undefined/, (it) => new OneCycleLR(it, { totalSteps: 5 })],
  ["TYPE", /totalSteps, or both/, (it) => new OneCycleLR(it, 1, { epochs: 2 })],
  ["VALUE", /totalSteps .* not 2.5/, (it) => new OneCycleLR(it, 1, 2.5)],
  ["VALUE", /3 values, .* 2 parameter groups/, (it) => new OneCycleLR(it, [1, 2, 3], 5)],
  ["VALUE", /pctStart .* not 30/, (it) => new OneCycleLR(it, 1, 5, { pctStart: 30 })],
  ["VALUE", /divFactor .* not 0/, (it) => new OneCycleLR(it, 1, 5, { divFactor: 0 })],
  ["VALUE", /"cos" or "linear"/, (it) => new OneCycleLR(it, 1, 5, { annealStrategy: "sin" })],
  ["VALUE", /no momentum/, () => new OneCycleLR(twoGroups("Adagrad"), 1, 5)],
  ["TYPE", /must be a function/, (it) => new LambdaLR(it, 0.5)],
  ["VALUE", /epoch 0 .* not NaN/, (it) => new LambdaLR(it, [() => 3, () => NaN])],
  ["VALUE", /factor must be below 1/, (it) => new ReduceLROnPlateau(it, { factor: 1 })],
  ["VALUE", /"min" or "max"/, (it) => new ReduceLROnPlateau(it, { mode: "least" })],
  ["TYPE", /options must be an object/, (it) => new ReduceLROnPlateau(it, "min")],
  ["TYPE", /metric, not undefined/, (it) => new ReduceLROnPlateau(it).step()],
  ["SHAPE", /\[2\]/, (it) => new ReduceLROnPlateau(it).step(Tensor.ones([2]))],
])("refuses with %s and %s, and changes no rate", (kind, message, attempt) => {
  const optimizer = twoGroups();
  expect(() => attempt(optimizer)).toThrow(failure(kind, message));
  expect(ratesOf(optimizer)).toEqual([0.5, 2]);
});
