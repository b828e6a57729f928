"use strict";

const { LRScheduler, Optim, Tensor, nn } = require("../../lib");
const recorded = require("../fixtures/training.json");
const { forAll } = require("../ops/draw");
const { instantiate, tensor, toTensor } = require("../ops/operands");
const { failure } = require("../support/errors");
const { assertClose, valuesOf } = require("../support/values");

const { sqrt } = Math;

const tracked = (value) => new Tensor(value, { requiresGrad: true, dtype: "float64" });

function adam(state, gradient, step, { lr, betas: [first, second], eps }) {
  state.mean = first * (state.mean ?? 0) + (1 - first) * gradient;
  state.square = second * (state.square ?? 0) + (1 - second) * gradient ** 2;
  return (
    (lr * state.mean) / (1 - first ** step) / (sqrt(state.square / (1 - second ** step)) + eps)
  );
}

/** One element's next value. */
const REFERENCES = {
  SGD(state, value, gradient, step, { lr, momentum, dampening, weightDecay, nesterov }) {
    const slope = gradient + weightDecay * value;
    if (momentum === 0) return value - lr * slope;
    state.speed = step === 1 ? slope : momentum * state.speed + (1 - dampening) * slope;
    return value - lr * (nesterov ? slope + momentum * state.speed : state.speed);
  },
  Adam: (state, value, gradient, step, options) =>
    value - adam(state, gradient + options.weightDecay * value, step, options),
  AdamW: (state, value, gradient, step, options) =>
    value * (1 - options.lr * options.weightDecay) - adam(state, gradient, step, options),
  RMSprop(state, value, gradient, step, { lr, alpha, eps, momentum, centered, weightDecay }) {
    const slope = gradient + weightDecay * value;
    state.square = alpha * (state.square ?? 0) + (1 - alpha) * slope ** 2;
    state.mean = centered ? alpha * (state.mean ?? 0) + (1 - alpha) * slope : 0;
    state.speed =
      momentum * (state.speed ?? 0) + slope / (sqrt(state.square - state.mean ** 2) + eps);
    return value - lr * state.speed;
  },
  Adagrad(state, value, gradient, step, { lr, lrDecay, weightDecay, eps, ...options }) {
    const slope = gradient + weightDecay * value;
    state.sum = (state.sum ?? options.initialAccumulatorValue) + slope ** 2;
    return value - ((lr / (1 + (step - 1) * lrDecay)) * slope) / (sqrt(state.sum) + eps);
  },
};

/** The names of an optimizer's Maps. The first holds tensors. */
const mapsOf = (optimizer) => Object.keys(optimizer).filter((key) => optimizer[key] instanceof Map);

/** Those of the options that an optimizer takes. */
function optionsFor(name, options) {
  const defaults = new Optim[name]([tracked(0)]);
  return Object.fromEntries(Object.entries(options).filter(([key]) => key in defaults));
}

function drawOptions(draw, name) {
  return optionsFor(name, {
    lr: draw.oneOf([0.1, 0.01]),
    weightDecay: draw.oneOf([0, 0.2]),
    momentum: draw.oneOf([0, 0.9]),
    dampening: draw.oneOf([0, 0.3]),
    nesterov: draw.flag(),
    betas: draw.oneOf([
      [0.9, 0.999],
      [0, 0.5],
    ]),
    eps: draw.oneOf([1e-3, 0.1]),
    alpha: draw.oneOf([0.8, 0.9]),
    centered: draw.flag(),
    lrDecay: draw.oneOf([0, 0.5]),
    initialAccumulatorValue: draw.oneOf([0, 0.25]),
  });
}

function stepWith(optimizer, ...params) {
  for (const param of params) param.grad = Tensor.onesLike(param);
  optimizer.step();
}

test.each(Object.keys(REFERENCES))("%s follows its formula for any size and layout", (name) => {
  forAll(name, 40, (draw) => {
    // A thread takes 8,192 elements at a time.
    const shape = draw.int(0, 7) < 7 ? draw.shape() : [draw.oneOf([8191, 8193, 17000])];
    const dtype = draw.oneOf(["float16", "float32", "float64"]);
    const drawArray = () => instantiate(draw, tensor(shape), { dtype });
    const [options, start] = [drawOptions(draw, name), drawArray()];
    const param = toTensor(start, { requiresGrad: true });
    const optimizer = draw.flag()
      ? new Optim[name]([param], options)
      : new Optim[name]([{ params: [param], ...options }], drawOptions(draw, name));

    const states = start.data.map(() => ({}));
    let want = start.data;
    for (let step = 1; step <= 3; step++) {
      const gradient = drawArray();
      param.grad = toTensor(gradient);
      optimizer.step();
      want = want.map((it, i) => REFERENCES[name](states[i], it, gradient.data[i], step, options));
      assertClose(`step ${step}`, valuesOf(param), want, dtype);
      assertClose("the gradient", valuesOf(param.grad), gradient.data, dtype, 0);
    }
  });
});

describe("averages below the normal range", () => {
  function train(name, options, gradients) {
    const param = Tensor.zeros([37], { requiresGrad: true });
    const optimizer = new Optim[name]([param], optionsFor(name, { lr: 0.1, ...options }));
    for (const gradient of gradients) {
      param.grad = Tensor.fullLike(param, gradient);
      optimizer.step();
    }
    return { param, optimizer };
  }

  test.each([
    ["SGD", "momentumBuffers"],
    ["Adam", "momentumBuffers"],
    ["Adam", "velocityBuffers"],
    ["RMSprop", "momentumBuffers"],
    ["RMSprop", "squareAverages"],
    ["RMSprop", "gradAverages"],
  ])("%s lets its %s decay all the way to zero", (name, map) => {
    const centered = map === "gradAverages";
    const options = { momentum: 0.9, betas: [0.9, 0.9], alpha: 0.9, centered };
    const { param, optimizer } = train(name, options, [-1, ...Array(1100).fill(0)]);
    expect(optimizer[map].get(param).val()).toEqual(Array(37).fill(0));
  });

  test.each([
    ["Adam", { betas: [0.9, 0.9], eps: 0, weightDecay: 0 }],
    ["RMSprop", { alpha: 0.9, eps: 0, weightDecay: 0, momentum: 0 }],
    ["RMSprop", { alpha: 0.9, eps: 1e-8, weightDecay: 0, momentum: 0, centered: true }],
  ])("%s keeps a mean square that matters, with %j", (name, options) => {
    const [gradients, state] = [Array(30).fill(1e-19), {}];
    const want = gradients.reduce(
      (value, gradient, i) =>
        REFERENCES[name](state, value, gradient, i + 1, { lr: 0.1, ...options }),
      0,
    );
    for (const value of train(name, options, gradients).param.val())
      expect(value / want).toBeCloseTo(1, 3);
  });
});

describe.each(Object.keys(REFERENCES))("%s", (name) => {
  const withState = { SGD: { momentum: 0.5 }, RMSprop: { momentum: 0.5, centered: true } }[name];
  const make = (params) => new Optim[name](params, { lr: 0.1, ...withState });

  test("steps a tied weight once", () => {
    const [tied, single] = [tracked([1, 2]), tracked([1, 2])];
    stepWith(make(nn.state.getParameters({ input: { tied }, output: { tied } })), tied);
    stepWith(make([{ params: [tied] }, { params: [tied] }]), tied);
    stepWith(make([single]), single);
    stepWith(make([single]), single);
    expect(tied.val()).toEqual(single.val());
  });

  test.each([
    ["a view", (w) => w.detach()],
    ["an array", (w) => new Tensor(w.value, { dtype: "float64" })],
    ["state", (w, optimizer) => optimizer[mapsOf(optimizer)[0]].get(w)],
  ])("leaves %s that the script took earlier with the old values", (_, take) => {
    const w = tracked([1, 2]);
    const optimizer = make([w]);
    stepWith(optimizer, w);
    const taken = take(w, optimizer);
    const before = taken.val();
    stepWith(optimizer, w);
    expect(taken.val()).toEqual(before);
    expect(take(w, optimizer).val()).not.toEqual(before);
  });

  test("resumes from state copied out of another's Maps", () => {
    const w = tracked([1, 2]);
    const original = make([w]);
    stepWith(original, w);
    stepWith(original, w);

    const copy = tracked(w.val());
    const resumed = make([copy]);
    for (const map of mapsOf(original)) resumed[map].set(copy, original[map].get(w));
    for (const [optimizer, param] of [
      [original, w],
      [resumed, copy],
    ]) {
      param.grad = tracked([-3, 5]);
      optimizer.step();
    }
    expect(copy.val()).toEqual(w.val());
  });

  test("starts afresh once its Maps are cleared or replaced", () => {
    const w = tracked([1, 2]);
    const optimizer = make([w]);
    stepWith(optimizer, w);
    const [replaced, ...cleared] = mapsOf(optimizer);
    optimizer[replaced] = new Map();
    for (const map of cleared) optimizer[map].clear();

    const fresh = tracked(w.val());
    stepWith(optimizer, w);
    stepWith(make([fresh]), fresh);
    expect(w.val()).toEqual(fresh.val());
    expect([...optimizer[replaced].keys()]).toEqual([w]);
  });

  test("changes nothing if any parameter's gradient is unusable", () => {
    const [good, bad] = [tracked([1]), tracked([1, 2])];
    const optimizer = make([good, bad]);
    bad.grad = Tensor.ones([3]);
    expect(() => stepWith(optimizer, good)).toThrow(/\[3\]/);
    expect([good.val(), optimizer[mapsOf(optimizer)[0]].size]).toEqual([[1], 0]);

    const fresh = tracked([1]);
    bad.grad = undefined;
    stepWith(optimizer, good);
    stepWith(make([fresh]), fresh);
    expect([good.val(), optimizer[mapsOf(optimizer)[0]].size]).toEqual([fresh.val(), 1]);
  });

  test("steps only the parameters that have a gradient this time, however many", () => {
    const params = Array.from({ length: 21 }, () => tracked([1]));
    const optimizer = make(params);
    stepWith(optimizer, ...params);
    const [once] = params[0].val();
    expect(params.map((param) => param.val()[0] === once && once < 1)).not.toContain(false);
    optimizer.zeroGrad();
    stepWith(optimizer, params[7]);
    expect(params.filter((param) => param.val()[0] !== once)).toEqual([params[7]]);
  });
});

// scripts/record-training.py records these.
test.each(recorded.optimizers)("$name matches PyTorch with $options", (testCase) => {
  const params = recorded.start.map(tracked);
  const groups = [{ params: [params[0]] }, { params: [params[1]], ...testCase.secondGroup }];
  const optimizer = new Optim[testCase.name](groups, testCase.options);
  testCase.steps.forEach((want, step) => {
    params.forEach((param, i) => (param.grad = tracked(recorded.gradients[step][i])));
    optimizer.step();
    assertClose(`step ${step}`, params.flatMap(valuesOf), want);
  });
});

test.each([
  ["RMSprop", "alpha"],
  ["Adagrad", "initialAccumulatorValue"],
])("%s refuses a bad %s when it is made", (name, option) => {
  const params = [tracked([1])];
  const message = new RegExp(`^${name}: ${option} must be`);
  expect(() => new Optim[name](params, { [option]: -1 })).toThrow(failure("VALUE", message));
  expect(() => new Optim[name]([{ params, [option]: "1" }])).toThrow(failure("TYPE", message));
  expect(() => new Optim[name](params, 0.1)).toThrow(failure("TYPE", /options/));
});

test("a scheduler's rate reaches the next step", () => {
  const w = tracked([0]);
  const optimizer = new Optim.SGD([w], { lr: 1 });
  const scheduler = new LRScheduler.StepLR(optimizer, 1, 0.5);
  for (let epoch = 0; epoch < 3; epoch++) {
    scheduler.step();
    stepWith(optimizer, w);
  }
  expect(w.val()).toEqual([-1.75]);
});
