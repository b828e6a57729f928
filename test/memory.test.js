"use strict";
// Tensor lifetime, by the engine's own counts. `npm run bench:memory` measures RSS and time.

const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { Optim, Tensor, nn, tidy } = require("..");

const MB = 2 ** 20;
const DISPOSED = expect.objectContaining({ code: "ERR_CATNIFF_DISPOSED" });

/** Runs a function in a fresh process, where nothing else has made tensors, and gives its result. */
function isolated(body, nodeOptions = []) {
  const entry = JSON.stringify(path.join(__dirname, ".."));
  const script = `console.log(JSON.stringify((${body})(require(${entry}))))`;
  return JSON.parse(execFileSync(process.execPath, [...nodeOptions, "-e", script]));
}

describe("a loop that never disposes", () => {
  test("keeps few of its large results", () => {
    const { peakBytes, hasGlobal } = isolated(({ Tensor, memoryStats }) => {
      let y = Tensor.ones([2 ** 18]);
      for (let i = 0; i < 1500; i++) y = y.add(1);
      return { ...memoryStats(), hasGlobal: "gc" in globalThis };
    });
    expect(peakBytes).toBeLessThan(100 * MB);
    expect(hasGlobal).toBe(false);
  });

  test("keeps few of its tiny results", () => {
    const { tensors } = isolated(({ Tensor, memoryStats }) => {
      const x = Tensor.ones([2]);
      for (let i = 0; i < 200_000; i++) x.add(i);
      return memoryStats();
    });
    expect(tensors).toBeLessThan(40_000);
  });

  test("frees results that lived long enough to grow old", () => {
    const { peakBytes } = isolated(({ Tensor, memoryStats }) => {
      const recent = [];
      for (let i = 0; i < 1500; i++) recent[i % 40] = Tensor.zeros([2 ** 18]);
      return memoryStats();
    });
    expect(peakBytes).toBeLessThan(300 * MB);
  });

  test("frees recorded gradients, closures and shared arrays", () => {
    const { peakBytes } = isolated(({ Tensor, memoryStats }) => {
      Tensor.createGraph = true;
      const w = Tensor.randn([2 ** 17], { requiresGrad: true });
      for (let step = 0; step < 300; step++) {
        const y = w.mul(new Tensor(new Float32Array(2 ** 17))).tanh();
        const builtIn = y.gradFn;
        y.gradFn = () => builtIn(y);
        y.square().sum().backward();
        w.grad.value[0] = 0;
      }
      return memoryStats();
    });
    expect(peakBytes).toBeLessThan(300 * MB);
  });
});

test("a collection returns the counts to where they were", () => {
  const [before, during, after] = isolated(
    ({ Tensor, memoryStats }) => {
      const counts = [memoryStats()];
      (() => {
        Tensor.createGraph = true;
        const w = Tensor.ones([1000], { requiresGrad: true });
        const y = w.exp();
        y.gradFn = () => Tensor.addGrad(w, y.grad.mul(y));
        y.sum().backward();
        counts.push(memoryStats());
      })();
      globalThis.gc();
      return [...counts, memoryStats()];
    },
    ["--expose-gc"],
  );
  expect(before).toEqual({ liveBytes: 0, pooledBytes: 0, peakBytes: 0, tensors: 0 });
  expect(during.liveBytes).toBeGreaterThanOrEqual(3 * 4000);
  expect(after).toMatchObject({ liveBytes: 0, tensors: 0, peakBytes: during.peakBytes });
  expect(after.pooledBytes).toBeGreaterThanOrEqual(during.liveBytes);
});

test("a typed array lives for as long as anything needs it", () => {
  const seen = isolated(
    ({ Tensor }) => {
      const shared = (...numbers) => new Tensor(Float32Array.from(numbers));
      const leaf = () => new Tensor([0, 0], { requiresGrad: true });
      const [a, b, c, d] = [leaf(), leaf(), leaf(), leaf()];
      const kept = (() => {
        const exposedLate = new Tensor([5, 6]);
        const earlierView = exposedLate.slice([[1]]);
        const earlierResult = b.mul(exposedLate);
        exposedLate.value[1] = 7;
        const replaced = new Tensor([0, 0]);
        const beforeReplacing = c.mul(replaced);
        replaced.replace(shared(8, 9));
        const ownResult = d.exp();
        ownResult.value.at(0);
        const losses = [a.mul(shared(3, 4).flatten()), earlierResult, beforeReplacing, ownResult];
        return {
          views: [shared(1, 2).slice([[1]]), earlierView],
          loss: losses.reduce((sum, t) => sum.add(t)),
        };
      })();
      globalThis.gc();
      kept.loss.backward();
      return [...kept.views, a.grad, b.grad, c.grad, d.grad].map((t) => t.val());
    },
    ["--expose-gc"],
  );
  expect(seen).toEqual([[2], [7], [3, 4], [5, 6], [0, 0], [1, 1]]);
});

describe("dispose", () => {
  test("frees the memory at once, and only once", () => {
    const counts = isolated(({ Tensor, memoryStats }) => {
      const t = Tensor.zeros([1000]);
      const held = memoryStats().liveBytes;
      t[Symbol.dispose]();
      const freed = memoryStats().liveBytes;
      t.dispose();
      return [held, freed, memoryStats().liveBytes];
    });
    expect(counts).toEqual([4000, 0, 0]);
  });

  test("makes every later use throw", () => {
    const t = Tensor.ones([2]);
    expect(t.shape).toEqual([2]);
    t.dispose();
    const uses = [
      () => t.val(),
      () => t.shape,
      () => t.value,
      () => t.add(1),
      () => Tensor.ones([2]).mul(t),
      () => t.backward(),
    ];
    for (const use of uses) expect(use).toThrow(DISPOSED);
  });

  test("leaves views, arrays and the graph intact", () => {
    const x = new Tensor([1, 2], { requiresGrad: true });
    const hidden = x.mul(3);
    const view = hidden.slice([[1]]);
    const array = hidden.value;
    const loss = hidden.square().sum();
    hidden.dispose();
    loss.backward();
    expect([view.val(), [...array], x.grad.val()]).toEqual([[6], [3, 6], [18, 36]]);
  });

  test("of a tensor with its own gradFn leaves that in the graph", () => {
    const x = new Tensor([1], { requiresGrad: true });
    const y = x.exp();
    y.gradFn = () => Tensor.addGrad(x, y.grad.mul(7));
    const loss = y.sum();
    y.dispose();
    loss.backward();
    expect(x.grad.val()).toEqual([7]);
    expect(() => y.val()).toThrow(DISPOSED);
  });
});

describe("tidy", () => {
  test("spares what is returned, at any depth, and disposes the rest", () => {
    const outer = Tensor.ones([2]);
    let temporary;
    const result = tidy(() => {
      temporary = outer.add(1);
      return { list: [temporary.mul(2)], map: new Map([["k", temporary.neg()]]) };
    });
    expect([outer.val(), result.list[0].val(), result.map.get("k").val()]).toEqual([
      [1, 1],
      [4, 4],
      [-2, -2],
    ]);
    expect(() => temporary.val()).toThrow(DISPOSED);
  });

  test("hands an inner scope's result to the outer scope", () => {
    let inner;
    const total = tidy(() => {
      inner = tidy(() => Tensor.ones([3]));
      return inner.sum().val();
    });
    expect(total).toBe(3);
    expect(() => inner.val()).toThrow(DISPOSED);
  });

  test("cleans up after an exception, and passes it on", () => {
    let temporary;
    const run = () =>
      tidy(() => {
        temporary = Tensor.ones([1]);
        throw new Error("mine");
      });
    expect(run).toThrow("mine");
    expect(() => temporary.val()).toThrow(DISPOSED);
  });

  test("refuses a function that awaits", () => {
    expect(() => tidy(async () => {})).toThrow(/promise/);
  });

  test("spares a gradient that the script assigned to an outer tensor", () => {
    const w = new Tensor([1, 2], { requiresGrad: true });
    tidy(() => w.square().backward());
    tidy(() => {
      w.grad = w.grad.clip(0, 3);
    });
    expect(w.grad.val()).toEqual([2, 3]);
  });

  test("around each step changes nothing about training", () => {
    const train = (scope) => {
      const model = {
        weight: new Tensor([1, -2], { requiresGrad: true }),
        norm: new nn.BatchNorm(2),
      };
      const optimizer = new Optim.Adam(nn.state.getParameters(model), { lr: 0.1 });
      for (let step = 0; step < 4; step++) {
        scope(() => {
          const input = Tensor.arange(step, step + 6)
            .reshape([3, 2])
            .sin();
          model.norm.forward(input.mul(model.weight)).exp().mean().backward();
          optimizer.step();
        });
      }
      return [
        nn.state.getStateDict(model),
        model.weight.grad.val(),
        optimizer.velocityBuffers.get(model.weight).val(),
      ];
    };
    Tensor.training = true;
    try {
      expect(train(tidy)).toEqual(train((fn) => fn()));
    } finally {
      Tensor.training = false;
    }
  });
});
