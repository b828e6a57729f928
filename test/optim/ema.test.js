"use strict";

const path = require("node:path");

const { Optim, Tensor, compile, io, manualSeed, memoryStats, nn, tidy } = require("../../lib");
const { failure } = require("../support/errors");
const { inTemporaryFolder } = require("../support/folders");

const x = new Tensor([1, 2, -3, 4, 5, -6], { shape: [3, 2] });
const valuesIn = (model) => nn.state.getStateDict(model);

function job(seed, wrap = (fn) => fn) {
  manualSeed(seed);
  const model = new nn.Sequential([new nn.Linear(2, 2), new nn.BatchNorm(2)]).train();
  const optimizer = new Optim.Adam(model.parameters(), { lr: 0.1 });
  const ema = new Optim.EMA(model, { decay: 0.9, warmup: true });
  const step = wrap(() => {
    model.forward(x).mul(x).sum().backward();
    optimizer.step();
    ema.update();
  });
  const train = (steps) => Array.from({ length: steps }, () => step());
  const averaged = () => ema.withAverages(() => valuesIn(model));
  return { model, optimizer, ema, train, averaged };
}

test.each([
  [0.75, [1, 1.75]],
  [{ decay: 0 }, [4, 4]],
  [{ decay: 0.2, warmup: true }, [4 - 4 * (2 / 11), 4 - 4 * (2 / 11) * 0.2]],
])("with %j, an average goes from 0 towards 4 through %j", (options, expected) => {
  const w = Tensor.zeros([1], { requiresGrad: true });
  const ema = new Optim.EMA([w, w], options);
  w.value[0] = 4;
  for (const value of expected) {
    ema.update();
    expect(ema.averages.get(w).item()).toBeCloseTo(value, 5);
  }
  expect(ema.averages.get(w).requiresGrad).toBe(false);
});

test.each(["float16", "bfloat16"])("small updates of a %s parameter add up", (dtype) => {
  const w = Tensor.ones([1], { dtype });
  const ema = new Optim.EMA({ w }, 0.9999);
  w.replace([2]);
  for (let i = 0; i < 200; i++) ema.update();
  expect(ema.averages.get(w).item()).toBeCloseTo(2 - 0.9999 ** 200, 4);
  ema.copyTo();
  expect([w.dtype, w.item().toFixed(2)]).toEqual([dtype, "1.02"]);
});

test("using the averages leaves training as it was, even after a throw", () => {
  const [plain, watched] = [job(1), job(1)];
  plain.train(4);
  watched.train(2);
  expect(watched.averaged()).not.toEqual(valuesIn(watched.model));
  expect(() => watched.ema.withAverages(() => x.reshape([7]))).toThrow(/reshape/);
  expect(() => watched.ema.withAverages(async () => {})).toThrow(failure("TYPE", /synchronous/));
  watched.train(2);
  expect(valuesIn(watched.model)).toEqual(valuesIn(plain.model));
  expect(watched.averaged()).toEqual(plain.averaged());
});

test("copyTo() gives another model the averages and the present statistics", () => {
  const [{ model, ema, train, averaged }, other] = [job(1), job(2).model];
  train(3);
  ema.copyTo(other);
  const copied = valuesIn(other);
  expect(copied).toEqual(averaged());
  expect(other.buffers().map(String)).toEqual(model.buffers().map(String));
  train(1);
  expect(valuesIn(other)).toEqual(copied);
  expect(() => ema.copyTo(new nn.Linear(2, 2))).toThrow(failure("VALUE", /names do not match/));
});

test.each([
  ["compile", compile],
  ["compile's async", (fn) => compile(fn).async],
  ["tidy", (fn) => () => tidy(fn)],
])("gives the same under %s", async (_, wrap) => {
  const [plain, wrapped] = [job(1), job(1, wrap)];
  plain.train(4);
  await Promise.all(wrapped.train(4));
  const [expected, found] = [plain, wrapped].map((it) => Object.values(it.averaged()).flat(2));
  expect(found).toEqual(expected.map((value) => expect.closeTo(value, 4)));
});

test("an update leaves no tensor behind, and an EMA outlives the tidy() that made it", () => {
  const w = Tensor.ones([4], { dtype: "float16" });
  let ema;
  tidy(() => void (ema = new Optim.EMA(w)));
  const before = memoryStats().tensors;
  ema.update();
  expect(memoryStats().tensors).toBeLessThanOrEqual(before);
});

test.each([
  ["as its own part", ({ model, optimizer, ema }) => ({ model, optimizer, ema })],
  ["beside the optimizer", ({ model, optimizer, ema }) => ({ model, optimizer: [optimizer, ema] })],
])("resumes from a checkpoint %s", (_, partsOf) => {
  const [whole, resumed] = [job(1), job(2)];
  whole.train(2);
  inTemporaryFolder((folder) => {
    const file = path.join(folder, "run");
    io.saveCheckpoint(file, partsOf(whole));
    io.loadCheckpoint(file, { model: job(3).model });
    io.loadCheckpoint(file, partsOf(resumed));
  });
  for (const it of [whole, resumed]) it.train(2);
  expect(resumed.averaged()).toEqual(whole.averaged());
});

test("a state for other shapes changes nothing", () => {
  const { ema, averaged } = job(1);
  const [before, state] = [averaged(), job(2).ema.stateDict()];
  state.averages[3] = Tensor.ones([5]);
  const load = () => ema.loadStateDict({ ...state, decay: 0.1 });
  expect(load).toThrow(failure("SHAPE", /averages\[3\] has shape \[5\]/));
  expect([averaged(), ema.decay]).toEqual([before, 0.9]);
});

test.each([
  [[[x], 1.5], "VALUE", /decay must be from 0 to 1/],
  [[[x], { beta: 0.9 }], "TYPE", /"beta" is not an option/],
  [[new nn.ReLU()], "VALUE", /no parameter/],
])("refuses bad arguments (%#)", (args, kind, message) => {
  expect(() => new Optim.EMA(...args)).toThrow(failure(kind, message));
});
