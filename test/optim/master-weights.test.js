"use strict";

const { Optim, Tensor, compile, io } = require("catniff-native");
const { STORE } = require("../support/dtypes");
const { temporaryFolder } = require("../io/support");

const at = temporaryFolder();
// Each update is far less than half of the spacing at 1, in either dtype.
const lr = 1e-4;

function job(dtype, Optimizer = Optim.SGD) {
  const model = { weight: new Tensor([1, -2], { dtype, requiresGrad: true }) };
  const optimizer = new Optimizer([model.weight], { lr });
  const step = () => {
    model.weight.grad = Tensor.ones([2], { dtype });
    optimizer.step();
  };
  const train = (steps, each = step) => Array.from({ length: steps }, () => each());
  return {
    model,
    optimizer,
    step,
    train,
    master: () => optimizer.masterWeights.get(model.weight).val(),
  };
}

describe.each(["bfloat16", "float16"])("a %s parameter", (dtype) => {
  test.each(["SGD", "Adam", "AdamW", "RMSprop", "Adagrad"])(
    "follows a float32 one under %s",
    (name) => {
      const [narrow, wide] = [dtype, "float32"].map((it) => job(it, Optim[name]));
      narrow.train(25);
      narrow.train(25, compile(narrow.step));
      wide.train(50);
      expect(narrow.master()).toEqual(wide.model.weight.val());
      expect(narrow.model.weight.dtype).toBe(dtype);
      expect(narrow.model.weight.val()).toEqual(narrow.master().map(STORE[dtype]));
      expect(wide.optimizer.stateDict()).not.toHaveProperty("masterWeights");
    },
  );

  test("goes on from what the script writes into it", () => {
    const { model, train, master } = job(dtype);
    train(2);
    model.weight.value[1] = 0;
    train(1);
    expect(master()).toEqual([expect.closeTo(1 - 3 * lr, 6), Math.fround(-lr)]);
    model.weight.replace(new Tensor([4, 8], { dtype }));
    train(1);
    expect(master()).toEqual([4 - lr, 8 - lr].map(Math.fround));
  });

  test("resumes from a checkpoint or a state dict with nothing lost", () => {
    const [first, fromFile, fromDict] = [job(dtype), job(dtype), job(dtype)];
    first.train(2);
    io.saveCheckpoint(at("file"), { model: first.model, optimizer: first.optimizer });
    io.loadCheckpoint(at("file"), { model: fromFile.model, optimizer: fromFile.optimizer });
    fromDict.optimizer.loadStateDict(first.optimizer.stateDict());
    for (const each of [first, fromFile, fromDict]) each.train(1);
    expect([fromFile.master(), fromDict.master()]).toEqual([first.master(), first.master()]);
    expect(fromFile.model.weight.dtype).toBe(dtype);
  });
});
