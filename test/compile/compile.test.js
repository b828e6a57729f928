"use strict";

const {
  LRScheduler,
  Optim,
  Tensor,
  autograd,
  clipGradNorm,
  compile,
  io,
  manualSeed,
  nn,
} = require("catniff-native");
const { inChild } = require("../support/child");
const { namesOf } = require("../support/commands");
const { failure } = require("../support/errors");
const { sharedFolder } = require("../support/folders");

const inFolder = sharedFolder();
afterEach(() => (Tensor.training = false));

/** Runs a script with its steps plain, and then compiled. */
function expectAsPlain(script) {
  const [plain, compiled] = [(fn) => fn, compile].map((wrap) => {
    manualSeed(3);
    return script(wrap);
  });
  expect(compiled).toEqual(plain);
}

function learner() {
  const model = new nn.Sequential([
    new nn.Linear(4, 8),
    new nn.BatchNorm(8),
    new nn.Dropout(0.25),
    new nn.Linear(8, 3),
  ]);
  const params = nn.state.getParameters(model);
  const optimizer = new Optim.AdamW(params, { lr: 0.05 });
  function learn(x, y) {
    const loss = model.forward(x).crossEntropy(y);
    loss.backward();
    clipGradNorm(params, 0.5);
    optimizer.step();
    optimizer.zeroGrad();
    return loss;
  }
  const batch = (size) => [Tensor.randn([size, 4]), Tensor.randint([size], 0, 3)];
  return { model, optimizer, learn, batch, state: () => params.map((it) => it.val()) };
}

describe("nothing goes stale", () => {
  test("a schedule, the batch size, the mode and a checkpoint", () =>
    expectAsPlain((wrap) => {
      const { model, optimizer, learn, batch, state } = learner();
      const schedule = new LRScheduler.StepLR(optimizer, 2, 0.5);
      const step = wrap((...args) => [learn(...args), schedule.step()][0]);
      const losses = [5, 9, 5, 2, 7, 5].map((size, i) => {
        Tensor.training = i !== 2;
        if (i === 1) io.saveCheckpoint(inFolder("run.safetensors"), { model, optimizer });
        if (i === 4) io.loadCheckpoint(inFolder("run.safetensors"), { model, optimizer });
        return step(...batch(size));
      });
      return [losses.map((it) => it.item()), state()];
    }));

  test("a closure's variable, and a branch on a value read midway", () =>
    expectAsPlain((wrap) => {
      let scale = 1;
      const step = wrap((x) => (x.mul(scale).sum().item() > 0 ? x.exp() : x.neg()).mul(scale));
      return [1, -2, 3].map((next) => {
        scale = next;
        return step(new Tensor([1, 2])).val();
      });
    }));

  test("an array that is refilled between two of its uses", () =>
    expectAsPlain((wrap) => {
      const array = Float32Array.of(1, 2);
      const x = new Tensor(array);
      const step = wrap(() => {
        const before = x.mul(10);
        array[0]++;
        return [before, x.mul(10)];
      });
      return [...step(), ...step()].map((it) => it.val());
    }));

  test("writing to a result's array, and replace", () =>
    expectAsPlain((wrap) => {
      const total = Tensor.zeros([2]);
      const step = wrap((x) => {
        const doubled = x.mul(2);
        const early = doubled.add(1);
        doubled.value[0] = 100;
        total.replace(total.add(doubled));
        return early;
      });
      return [step(Tensor.ones([2])), step(Tensor.ones([2])), total].map((it) => it.val());
    }));

  test("hooks, customOp and second derivatives", () =>
    expectAsPlain((wrap) => {
      const cube = autograd.customOp({
        forward: (x) => x.pow(3),
        backward: (grad, [x]) => [grad.mul(x.square()).mul(3)],
      });
      const seen = [];
      const x = new Tensor([1, 2], { requiresGrad: true });
      const step = wrap(() => {
        const inner = x.sin();
        const [slope] = autograd.grad(cube(inner).sum(), [x], { createGraph: true });
        const { gradFn } = inner;
        inner.gradFn = () => {
          seen.push(inner.grad.val());
          gradFn.call(inner);
        };
        slope.square().sum().backward();
      });
      step();
      step();
      return [seen, x.grad.val()];
    }));

  test("a nested call, and `this`", () => {
    const inner = compile((x) => x.add(1));
    const model = {
      gain: 3,
      forward: compile(function (x) {
        return inner(x).mul(this.gain);
      }),
    };
    expect(model.forward(new Tensor([1])).val()).toEqual([6]);
    expect(model.forward.explain()).toMatch(/^plans: 1$/m);
  });
});

describe("errors", () => {
  test.each([
    ["SHAPE", (x) => x.matmul(Tensor.ones([5, 5]))],
    ["INDEX", (x) => x.index(x.add(9))],
  ])("%s comes from its own op, and what came before has taken effect", (kind, fail) => {
    const state = Tensor.ones([2]);
    const step = compile(() => {
      state.replace(state.add(1));
      fail(state);
      state.replace(state.add(100));
    });
    expect(step).toThrow(failure(kind, /^(matmul|index):/));
    expect(state.val()).toEqual([2, 2]);
  });

  test("compile takes a function", () => {
    expect(() => compile(3)).toThrow(failure("TYPE", /compile: fn/));
  });

  test("a step that runs out of memory anywhere loses nothing", () => {
    const check = () => {
      const { Optim, Tensor, compile, manualSeed } = require("catniff-native");
      const { native } = require("./lib/engine/native");
      const outcomes = new Set();
      for (let n = 0, hasFailed = true; hasFailed; n++) {
        manualSeed(1);
        const weight = Tensor.randn([16, 16], { requiresGrad: true });
        const optimizer = new Optim.Adam([weight]);
        const step = compile(() => {
          Tensor.randn([8192, 16]).linear(weight).tanh().square().mean().backward();
          optimizer.step();
          native.failAllocation(n); // The ops' own failures are tested with the ops.
        });
        try {
          step();
        } catch (error) {
          outcomes.add(error.code);
        }
        hasFailed = native.failAllocation(0) === 0;
        outcomes.add(String(weight.val()));
      }
      return [...outcomes];
    };
    expect(inChild(check).filter((it) => it !== "ERR_CATNIFF_MEMORY")).toHaveLength(1);
  });

  // A sanitizer's own mappings do not fit under a cap, which only Linux can set.
  const underCap = process.platform !== "linux" || process.env.CATNIFF_SANITIZED ? test.skip : test;
  underCap("a dropped call that cannot get its scratch memory does not hold up the next", () => {
    const check = async () => {
      const { Tensor, compile } = require("catniff-native");
      const step = compile((size) => Tensor.ones([size]).argsort().max());
      await step.async(8);
      require("./test/support/child").allowMoreMemory(1600);
      const code = await step.async(7e7).catch((error) => error.code);
      return [code, (await step.async(8)).item()];
    };
    expect(inChild(check)).toEqual(["ERR_CATNIFF_MEMORY", 7]);
  });

  underCap("a step that is far too large leaves the model usable", () => {
    const check = async () => {
      const { Optim, Tensor, compile } = require("catniff-native");
      const weight = Tensor.ones([64], { requiresGrad: true });
      const optimizer = new Optim.SGD([weight], { lr: 1 });
      const step = compile((rows, depth) => {
        let x = Tensor.ones([rows, 64]).mul(weight);
        for (let i = 0; i < depth; i++) x = x.relu();
        x.mean(0).sum().backward();
        optimizer.step();
      });
      await compile(() => Tensor.ones([1 << 22])).async();
      require("./test/support/child").allowMoreMemory(900);
      const codes = [];
      await step.async(2 ** 18, 60).catch(({ code }) => codes.push(code));
      step(8, 1);
      return [codes, weight.sum().item()];
    };
    expect(inChild(check)).toEqual([["ERR_CATNIFF_MEMORY"], 0]);
  });
});

describe("what outlives the call", () => {
  test("a tensor that escapes works", () => {
    const escaped = [];
    const step = compile((x) => {
      const hidden = x.add(1);
      escaped.push(hidden);
      return hidden.mul(2).sum();
    });
    for (const value of [1, 2]) step(Tensor.full([1024, 512], value));
    expect(escaped.map((it) => it.mean().item())).toEqual([2, 3]);
  });

  test("a graph can be differentiated after the call", () => {
    const x = new Tensor([1, 2], { requiresGrad: true });
    compile(() => x.square().neg().abs().sum())().backward();
    expect(x.grad.val()).toEqual([2, 4]);
  });

  test("a graph that the call has differentiated is freed, and says so", () => {
    const x = new Tensor([1, 2], { requiresGrad: true });
    const loss = compile(() => {
      const total = x.square().sum();
      total.backward();
      total.backward();
      return total;
    })();
    expect(() => loss.mul(2).backward()).toThrow(failure("GRAPH", /compiled function/));
    expect(() => loss.children).toThrow(failure("GRAPH", /compiled function/));
    expect([loss.item(), x.grad.val()]).toEqual([5, [2, 4]]);
  });

  test("a graph from before the call is not", () => {
    const x = new Tensor([1, 2], { requiresGrad: true });
    const loss = x.square().sum();
    compile(() => loss.backward())();
    loss.backward();
    expect(x.grad.val()).toEqual([2, 4]);
  });
});

describe("async", () => {
  test("calls that overlap take effect in order", async () => {
    const outcomes = [];
    for (const wrap of [(fn) => fn, (fn) => compile(fn).async]) {
      manualSeed(3);
      Tensor.training = true;
      const { learn, batch, state } = learner();
      const step = wrap(learn);
      const pending = [5, 6, 7, 8].map((size) => step(...batch(size)));
      const atOnce = state(); // This waits.
      outcomes.push([atOnce, (await Promise.all(pending)).map((it) => it.item())]);
    }
    expect(outcomes[1]).toEqual(outcomes[0]);
  });

  test("the kernels run after the call has returned", async () => {
    const x = Tensor.randn([64, 64]);
    let pending;
    expect(namesOf(() => (pending = compile(() => x.matmul(x)).async()))).toEqual([]);
    expect((await pending).val()).toEqual(x.matmul(x).val());
  });

  test("its inputs may change or go at once", async () => {
    const array = new Float32Array(1 << 18).fill(1);
    const [shared, own, disposed] = [new Tensor(array), Tensor.ones([1 << 18]), Tensor.ones([1])];
    const slow = () =>
      Tensor.ones([400, 400])
        .matmul(Tensor.ones([400, 400]))
        .mean();
    const pending = compile(() => slow().add(shared).add(own).add(disposed).max()).async();
    array.fill(50);
    disposed.dispose();
    own.value.fill(50);
    expect((await pending).item()).toBe(403);
  });

  test("an error rejects the promise, and later calls work", async () => {
    const step = compile((index) => Tensor.arange(3).index(index));
    await expect(step.async(7)).rejects.toThrow(failure("INDEX"));
    expect((await step.async(2)).item()).toBe(2);
  });

  test("a worker can be ended, and the process can exit, with calls in flight", () => {
    const script = async () => {
      const { Worker } = require("node:worker_threads");
      const start = () => {
        const { Tensor, compile } = require("catniff-native");
        const step = compile((x) => x.matmul(x).tanh().sum());
        for (let i = 0; i < 30; i++) step.async(Tensor.ones([300, 300]));
        require("node:worker_threads").parentPort?.postMessage("started");
      };
      const worker = new Worker(`(${start})()`, { eval: true });
      await require("node:events").once(worker, "message");
      await worker.terminate();
      start();
      console.log('"clean"');
      process.exit(0);
    };
    expect(inChild(script)).toBe("clean");
  });
});
