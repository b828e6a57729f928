"use strict";
// train() and eval(): a subtree's mode, against `Tensor.training` and against other models.

const { Tensor, compile, nn } = require("../../lib");
const { failure } = require("../support/errors");

afterEach(() => (Tensor.training = false));

const x = Tensor.randn([4, 8, 4]);
const differ = (a, b) => String(a.val()) !== String(b.val());
const isRandom = (run) => differ(run(x), run(x));
const drops = (module) => isRandom((input) => module.forward(input));

class Own extends nn.Module {
  #rate = 0.5;

  forward(input) {
    return input.dropout(this.#rate);
  }

  encode(input) {
    return input.dropout(this.#rate);
  }

  async later(input) {
    await new Promise(setImmediate);
    return input.dropout(this.#rate);
  }
}

class Attends extends nn.Module {
  forward(input) {
    return input.scaledDotProductAttention(input, input, undefined, 0.5);
  }
}

const calling = (module, run) => ({ module, run: (input) => run(module, input) });
const forward = (module) => calling(module, (it, input) => [it.forward(input)].flat()[0]);
const attention = (needWeights) =>
  calling(new nn.MultiheadAttention(4, 2, 0.5), (it, y) => it.forward(y, y, y, needWeights)[0]);

test.each([
  ["Dropout", forward(new nn.Dropout())],
  ["a function in a Sequential", forward(new nn.Sequential([(y) => y.dropout(0.5)]))],
  ["a plain object in one", forward(new nn.Sequential([{ forward: (y) => y.dropout(0.5) }]))],
  ["LSTM", forward(new nn.LSTM(4, 4, { numLayers: 2, dropout: 0.5 }))],
  ["attention with weights", attention(true)],
  ["fused attention", attention(false)],
  ["dropout in a subclass", forward(new Own())],
  ["attention in a subclass", forward(new Attends())],
  ["another method", calling(new Own(), (it, y) => it.encode(y))],
  ["a module behind a Proxy", forward(new Proxy(new nn.Dropout(), {}))],
])("%s follows Tensor.training until it has a mode", (_, { module, run }) => {
  const underBoth = () =>
    [false, true].map((flag) => {
      Tensor.training = flag;
      return [module.training, isRandom(run), isRandom(compile(run))].join();
    });
  const [off, on] = ["false,false,false", "true,true,true"];
  expect(underBoth()).toEqual([off, on]);
  expect(module.eval()).toBe(module);
  expect(underBoth()).toEqual([off, off]);
  module.train();
  expect(underBoth()).toEqual([on, on]);
});

test("a frozen BatchNorm keeps its statistics inside a model that trains", () => {
  const [frozen, live] = [new nn.BatchNorm(8), new nn.BatchNorm(8)];
  const model = new nn.Sequential([frozen, live]).train();
  frozen.eval();
  model.forward(x);
  expect([frozen.numBatchesTracked, live.numBatchesTracked]).toEqual([0, 1]);
  expect(frozen.runningMean.abs().sum().item()).toBe(0);
  model.train().forward(x);
  expect(frozen.numBatchesTracked).toBe(1);
});

test("a mode reaches modules in arrays, Maps and plain objects, through any override", () => {
  class Frozen extends Own {
    train() {
      return super.train(false);
    }
  }
  const parts = [new Own(), new Own(), new Frozen()];
  const holders = { list: [{ inner: parts[0] }], map: new Map([["a", parts[1]]]), last: parts[2] };
  Object.assign(new nn.Module(), holders).train();
  expect(parts.map(drops)).toEqual([true, true, false]);
});

test("a module that is added later follows the one that calls it", () => {
  const model = new nn.Sequential([]).eval();
  model.callables.push(new nn.Dropout());
  Tensor.training = true;
  expect(drops(model)).toBe(false);
});

test("a mode ends with its call, even one that throws", () => {
  const model = new nn.Sequential([(y) => y.reshape([7])]).train();
  expect(() => model.forward(x)).toThrow(/reshape/);
  expect(isRandom((y) => y.dropout(0.5))).toBe(false);
});

test("a method that was bound earlier, and a copy of a layer, take a mode too", () => {
  const module = new Own();
  const bound = module.forward.bind(module);
  module.train();
  expect(isRandom(bound)).toBe(true);
  const copy = Object.assign(Object.create(nn.Dropout.prototype), new nn.Dropout());
  expect([drops(copy), drops(copy.train())]).toEqual([false, true]);
});

test("a forward that is kept in a field takes the mode, and a compiled one keeps its methods", () => {
  class Field extends nn.Module {
    forward = (x) => x.dropout(0.5);
  }
  const smallest = ({ forward }) =>
    forward(Tensor.ones([100]))
      .min()
      .item();
  const model = new Field().train();
  const { forward } = model;
  expect([smallest(model), smallest(model.eval()), model.forward]).toEqual([0, 1, forward]);

  const compiled = new Field();
  compiled.forward = compile(compiled.forward);
  expect(smallest(compiled.train())).toBe(0);
  expect(compiled.forward.explain()).toMatch(/commands/);
});

test("a frozen object refuses a mode, rather than keeping its old one", () => {
  expect(() => Object.freeze(new nn.Dropout()).eval()).toThrow(failure("TYPE", /Object.freeze/));
});

test("async methods keep their own modes across awaits, and leak none", async () => {
  const [served, trained] = [new Own().eval(), new Own().train()];
  for (const flag of [true, false]) {
    Tensor.training = flag;
    const pending = [served.later(x), trained.later(x), new Own().later(x)];
    expect(isRandom((y) => y.dropout(0.5))).toBe(flag);
    expect((await Promise.all(pending)).map((y) => differ(x, y))).toEqual([false, true, flag]);
    expect(isRandom((y) => y.dropout(0.5))).toBe(flag);
  }
});
