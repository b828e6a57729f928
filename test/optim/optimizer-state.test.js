"use strict";
// State dicts, resumed schedules, Proxies, and arguments that would do nothing.

const { LRScheduler, Optim, Tensor, clipGradNorm, io } = require("../../lib");
const old = require("../../lib/compat/v0.4");
const { failure } = require("../support/errors");
const { sharedFolder } = require("../support/folders");

const { CosineAnnealingLR, LambdaLR, LinearLR, OneCycleLR } = LRScheduler;
const { ReduceLROnPlateau, SequentialLR, StepLR } = LRScheduler;

const inFolder = sharedFolder();
const weight = (dtype) => new Tensor([1, -2], { dtype, requiresGrad: true });
const mapsOf = (optimizer) => Object.values(optimizer).filter((value) => value instanceof Map);

/** Wraps all that is read through it, anew each time, as the least careful reactive library does. */
function deepProxy(target) {
  const wrap = (value) => (typeof value === "object" && value !== null ? deepProxy(value) : value);
  return new Proxy(target, {
    get(object, key, receiver) {
      const value = Reflect.get(object, key, object instanceof Map ? object : receiver);
      if (Object.isFrozen(value)) return value;
      const isMapMethod = object instanceof Map && typeof value === "function";
      return isMapMethod ? (...args) => wrap(value.apply(object, args)) : wrap(value);
    },
  });
}

function takeSteps(optimizer, param, count) {
  for (let i = 0; i < count; i++) {
    param.grad = param.detach().sin();
    optimizer.step();
  }
  return param.val();
}

describe.each([
  ["SGD", (it) => new Optim.SGD(it, { lr: 0.1, momentum: 0.9 })],
  ["Adam", (it) => new Optim.Adam(it, { lr: 0.1 })],
  ["AdamW", (it) => new Optim.AdamW([{ params: it, lr: 0.1, betas: [0.5, 0.6] }])],
  ["RMSprop", (it) => new Optim.RMSprop(it, { momentum: 0.5, centered: true })],
  ["Adagrad", (it) => new Optim.Adagrad(it, { lrDecay: 0.5 })],
  ["0.4's SGD", (it) => new old.Optim.SGD(it, { lr: 0.1, momentum: 0.9 })],
  ["0.4's Adam", (it) => new old.Optim.Adam(it, { lr: 0.1 })],
])("%s", (_, make) => {
  test("resumes from a state dict, which no later step changes", () => {
    const param = weight();
    const optimizer = make([param]);
    const values = takeSteps(optimizer, param, 2);
    const state = optimizer.stateDict();
    const expected = takeSteps(optimizer, param, 3);
    for (const resumed of [new optimizer.constructor([param]), optimizer]) {
      resumed.loadStateDict(state);
      expect(takeSteps(resumed, param.replace(values), 3)).toEqual(expected);
    }
  });

  test("refuses a state that is for something else, and keeps its own", () => {
    const param = weight();
    const optimizer = make([param]);
    takeSteps(optimizer, param, 1);
    const before = JSON.stringify(optimizer.stateDict());
    const buffers = "squareSums" in optimizer ? "squareSums" : "momentumBuffers";
    for (const [kind, message, state] of [
      ["TYPE", /what stateDict\(\) gave, not undefined/, undefined],
      ["VALUE", /the state is for StepLR/, new StepLR(new Optim.SGD([param]), 1).stateDict()],
      ["VALUE", /2 shapes in group 0, but 1/, make([param, weight()]).stateDict()],
      ["SHAPE", /has shape \[3\], but needs \[2\]/, make([Tensor.ones([3])]).stateDict()],
      ["TYPE", /lr must be a finite number/, { ...optimizer.stateDict(), lr: "1" }],
      ["TYPE", /\[0\] must be a Tensor/, { ...optimizer.stateDict(), lr: 5, [buffers]: [1] }],
    ])
      expect(() => optimizer.loadStateDict(state)).toThrow(failure(kind, message));
    expect(JSON.stringify(optimizer.stateDict())).toBe(before);
  });

  test("keeps float32 state for float16, even if it is given float16", () => {
    const param = weight("float16");
    const optimizer = make([param]);
    const held = () => mapsOf(optimizer).filter((map) => map.get(param) instanceof Tensor);
    const dtypes = () => new Set(held().map((map) => map.get(param).dtype));
    takeSteps(optimizer, param, 1);
    expect(dtypes()).toEqual(new Set(["float32"]));
    for (const map of held()) map.set(param, map.get(param).cast("float16"));
    takeSteps(optimizer, param, 1);
    expect([dtypes(), param.dtype]).toEqual([new Set(["float32"]), "float16"]);
  });

  test.each([
    ["a Proxy", (it) => new Proxy(it, {})],
    ["a deep Proxy", deepProxy],
  ])("steps, saves and loads behind %s", (_, wrap) => {
    const [plain, param] = [weight(), weight()];
    const expected = takeSteps(make([plain]), plain, 4);
    const optimizer = make([param]);
    takeSteps(wrap(optimizer), param, 1);
    takeSteps(optimizer, param, 1);
    io.saveCheckpoint(inFolder("file"), wrap({ model: [param], optimizer }));
    const resumed = wrap(make([param]));
    io.loadCheckpoint(inFolder("file"), { model: [param], optimizer: resumed });
    resumed.loadStateDict(resumed.stateDict());
    expect(takeSteps(resumed, param, 2)).toEqual(expected);
  });

  test.each([0, 2])("is as it was after step %i throws", (steps) => {
    const [good, bad] = [weight(), weight()];
    const optimizer = make([good, bad]);
    bad.grad = Tensor.ones([2]);
    const values = takeSteps(optimizer, good, steps);
    const before = JSON.stringify(optimizer.stateDict());
    bad.grad = Tensor.ones([3]);
    expect(() => takeSteps(optimizer, good, 1)).toThrow(/\[3\]/);
    expect([good.val(), JSON.stringify(optimizer.stateDict())]).toEqual([values, before]);
  });

  test("refuses to train nothing", () => {
    expect(() => make([])).toThrow(failure("VALUE", /nothing to train/));
  });
});

const twoGroups = () =>
  new Optim.SGD([{ params: [weight()] }, { params: [weight()], lr: 2 }], {
    lr: 0.5,
    momentum: 0.5,
  });
const ratesOf = (it) => [it.lr, ...it.paramGroups.map((group) => group.lr ?? it.lr), it.momentum];
const curve = (schedule, count) =>
  Array.from({ length: count }, () => (schedule.step(1), ratesOf(schedule.optimizer)));
const inTurn = (milestones, partsFor) => (it, last) =>
  new SequentialLR(it, partsFor(it), milestones, last);

const SCHEDULES = Object.entries({
  StepLR: (it, last) => new StepLR(it, 2, 0.5, last),
  LinearLR: (it, last) => new LinearLR(it, 0.1, 1, 8, last),
  CosineAnnealingLR: (it, last) => new CosineAnnealingLR(it, 12, 0.01, last),
  LambdaLR: (it, last) => new LambdaLR(it, (epoch) => 0.9 ** epoch, last),
  OneCycleLR: (it, lastEpoch) => new OneCycleLR(it, [1, 3], 20, { lastEpoch }),
  "linear, then cosine": inTurn([3], (it) => [new LinearLR(it), new CosineAnnealingLR(it, 9)]),
  "lambda, then cosine": inTurn([3], (it) => [
    new LambdaLR(it, Math.exp),
    new CosineAnnealingLR(it, 9),
  ]),
  "linear, one cycle, step": inTurn([3, 6], (it) => [
    new LinearLR(it),
    new OneCycleLR(it, 1, 9),
    new StepLR(it, 1),
  ]),
  "a sequence in a sequence": inTurn([2], (it) => [
    new LinearLR(it),
    new SequentialLR(it, [new StepLR(it, 1, 0.5), new CosineAnnealingLR(it, 9)], [3]),
  ]),
});

describe.each(SCHEDULES)("%s", (name, make) => {
  test.each([2, 3, 4, 7])("continues with lastEpoch after %i steps", (steps) => {
    const first = make(twoGroups());
    curve(first, steps);
    io.saveCheckpoint(inFolder("file"), { optimizer: first.optimizer });
    const loaded = twoGroups();
    io.loadCheckpoint(inFolder("file"), { optimizer: loaded });
    // An eager schedule applies the epoch after lastEpoch as it is made.
    const lastEpoch = first.lastEpoch - Number("applyEpoch" in first);
    const lrs = (schedule) => curve(schedule, 4).map((rates) => rates.slice(0, 3));
    const expected = lrs(first);
    for (const optimizer of [twoGroups(), loaded, first.optimizer])
      expect(lrs(make(optimizer, lastEpoch))).toEqual(expected);
  });
});

describe.each([
  ...SCHEDULES,
  ["ReduceLROnPlateau", (it) => new ReduceLROnPlateau(it, { patience: 1, minLR: [0, 0.1] })],
  [
    "a script's own part",
    inTurn([1], (it) => [
      new LinearLR(it),
      {
        count: 1,
        step() {
          it.lr = 1 / ++this.count;
        },
      },
    ]),
  ],
])("%s", (_, make) => {
  test.each([0, 4])("continues from its state dict, as JSON, after %i steps", (steps) => {
    const [first, second] = [make(twoGroups()), make(twoGroups())];
    curve(first, steps);
    curve(second, 2);
    second.loadStateDict(JSON.parse(JSON.stringify(first.stateDict())));
    expect(ratesOf(second.optimizer).slice(0, 3)).toEqual(ratesOf(first.optimizer).slice(0, 3));
    expect(curve(second, 5)).toEqual(curve(first, 5));
  });

  test("works behind a deep Proxy, on an optimizer behind one", () => {
    const schedule = deepProxy(make(deepProxy(twoGroups())));
    schedule.loadStateDict(schedule.stateDict());
    expect(curve(schedule, 7)).toEqual(curve(make(twoGroups()), 7));
  });
});

test("a new schedule starts from the present rate, as in catniff", () => {
  const optimizer = twoGroups();
  curve(new StepLR(optimizer, 1, 0.5), 2);
  expect(curve(new StepLR(optimizer, 1), 1)).toEqual([[0.25, 0.25, 1, 0.5]]);
});

test("a sequence is as it was after a step or a load that throws", () => {
  const make = (Second) => inTurn([2], (it) => [new LinearLR(it), new Second(it)])(twoGroups());
  const [sequence, other] = [make(ReduceLROnPlateau), make(LinearLR)];
  curve(sequence, 2);
  const before = sequence.stateDict();
  expect(() => sequence.step()).toThrow(failure("TYPE", /metric/));
  expect(() => sequence.loadStateDict(other.stateDict())).toThrow(failure("VALUE", /for LinearLR/));
  expect(sequence.stateDict()).toEqual(before);
});

test.each([[9], [[9]], [[[9]]]])("ReduceLROnPlateau compares the tensor %j as a number", (nine) => {
  const schedule = new ReduceLROnPlateau(twoGroups());
  for (const metric of [new Tensor(10), new Tensor(nine, { requiresGrad: true })])
    schedule.step(metric);
  expect([schedule.best, schedule.numBadEpochs]).toEqual([9, 0]);
});

test.each([
  [
    /"weight_decay" is not an option; use weightDecay/,
    (it) => new Optim.SGD(it, { weight_decay: 1 }),
  ],
  [/"learningRate" .* use lr/, (it) => new old.Optim.Adam(it, { learningRate: 1 })],
  [/"weight_decay" .* use weightDecay/, (params) => new Optim.AdamW([{ params, weight_decay: 1 }])],
  [/"centred" .* use centered/, (params) => new Optim.RMSprop([{ params, centred: true }])],
  [/"nesterov" is not an option/, (it) => new Optim.Adagrad(it, { nesterov: true })],
  [/options must be an object, not 0.1/, (it) => new old.Optim.SGD(it, 0.1)],
  [/options must be an object, not a Tensor/, (it) => new Optim.Adam(it, it[0])],
  [/lr must be a finite number, not "0.1"/, (it) => new Optim.Adam(it, { lr: "0.1" })],
  [/betas must be a list of two numbers, not 0.9/, (it) => new Optim.Adam(it, { betas: 0.9 })],
  [/nesterov must be true or false/, (params) => new Optim.SGD([{ params, nesterov: {} }])],
  [/centered must be true or false/, (it) => new Optim.RMSprop(it, { centered: "no" })],
  [/del must be true or false/, (it) => new Optim.SGD(it).zeroGrad({ set_to_none: false })],
  [
    /errorIfNonfinite must be true or false/,
    (it) => clipGradNorm(it, 1, { errorIfNonfinite: "no" }),
  ],
  [
    /gamma must be a finite number, not an object/,
    () => new StepLR(twoGroups(), 2, { gamma: 0.5 }),
  ],
  [/each scheduler's step must be a function/, () => new SequentialLR(twoGroups(), [3], [1])],
  [/options must be the last argument/, () => new OneCycleLR(twoGroups(), { maxLR: 1 }, 10)],
  [
    /threePhase must be true or false/,
    () => new OneCycleLR(twoGroups(), 1, 9, { threePhase: "no" }),
  ],
  [/optimizer's lr must be a finite number/, (it) => new StepLR(new Optim.BaseOptimizer(it), 1)],
  [
    /^step: "learning_rate" .* use lr/,
    (params) => {
      const optimizer = twoGroups();
      optimizer.paramGroups.push({ params, learning_rate: 1 });
      optimizer.step();
    },
  ],
])("refuses with %s", (message, attempt) => {
  expect(() => attempt([weight()])).toThrow(failure("TYPE", message));
});

test("groups may be empty, but not all of them, and may have keys of a script's own", () => {
  expect(() => new Optim.SGD([{ params: [] }, { params: [] }])).toThrow(/nothing to train/);
  const groups = [{ params: [] }, { params: [weight()], name: "head" }];
  expect(new Optim.SGD(groups, { epochs: 3 }).paramGroups).toBe(groups);
});
