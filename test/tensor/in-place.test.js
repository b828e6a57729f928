"use strict";

const { Optim, Tensor, autograd, compile, memoryStats, noGrad, tidy } = require("../../lib");
const { build, range, wrap, zip } = require("../ops/arrays");
const { forAll } = require("../ops/draw");
const { LAYOUTS, instantiate, tensor, toNested, toTensor } = require("../ops/operands");
const { commandsOf, elementsWrittenBy } = require("../support/commands");
const { DTYPES, STORE } = require("../support/dtypes");
const { failure } = require("../support/errors");
const { valuesOf } = require("../support/values");

const WRITABLE = LAYOUTS.filter((layout) => layout !== "expanded");

const counting = (...shape) => Tensor.arange(shape.reduce((a, b) => a * b)).reshape(shape);
const withoutNegativeZero = (values) => Array.from(values, (value) => value + 0);

describe("in any dtype and layout, a write changes its elements and no others", () => {
  /** `write` gets the target and gives [position in the target, new value] pairs, in order. */
  function check(draw, shape, write) {
    const array = instantiate(draw, tensor(shape), {
      dtype: draw.oneOf(DTYPES),
      layouts: WRITABLE,
    });
    const target = toTensor(array);
    const expected = toTensor(array).value;
    const placeOf = (where) =>
      where.reduce((place, at, dim) => place + at * target.strides[dim], target.offset);
    const store = STORE[array.dtype];
    commandsOf(() => {
      for (const [where, value, adds] of write(target))
        expected[placeOf(where)] = store(store(value) + (adds ? expected[placeOf(where)] : 0));
    });
    expect(withoutNegativeZero(target.value)).toEqual(withoutNegativeZero(expected));
  }

  const valuesFor = (draw, shape) =>
    instantiate(draw, tensor(draw.within(shape)), { dtype: draw.oneOf(DTYPES) });
  const given = (draw, array) =>
    array.data.length > 0 && draw.flag() ? toNested(array) : toTensor(array);
  const placesIn = (shape) => build(shape, (where) => [...where]);

  test("copy_", () =>
    forAll("copy_", 150, (draw) => {
      const shape = draw.shape();
      const values = valuesFor(draw, shape);
      check(draw, shape, (target) => {
        expect(target.copy_(given(draw, values))).toBe(target);
        return zip([placesIn(shape), values], (...pair) => pair).data;
      });
    }));

  test("fill_", () =>
    forAll("fill_", 40, (draw) => {
      const shape = draw.shape();
      check(draw, shape, (target) => {
        expect(target.fill_(draw.flag() ? 2.5 : new Tensor(2.5))).toBe(target);
        return placesIn(shape).data.map((where) => [where, 2.5]);
      });
    }));

  test("indexPut_", () =>
    forAll("indexPut_", 300, (draw) => {
      const shape = draw.shape({ minRank: 1, maxRank: 4, least: 1 });
      const [count, common, adds] = [
        draw.int(1, shape.length),
        draw.shape({ maxRank: 2 }),
        draw.flag(),
      ];
      const indices = shape.slice(0, count).map((size) => {
        const domain = { low: -size, high: size - 1, whole: true };
        return instantiate(draw, tensor(draw.within(common), domain), { dtype: "int32" });
      });
      const heads = zip(indices, (...head) => head.map((index, dim) => wrap(index, shape[dim])));
      const tails = placesIn(shape.slice(count));
      const places = {
        shape: [...heads.shape, ...tails.shape],
        data: heads.data.flatMap((head) => tails.data.map((tail) => [...head, ...tail])),
      };
      const values = valuesFor(draw, places.shape);
      check(draw, shape, (target) => {
        const lists = indices.map((index) => given(draw, index));
        expect(target.indexPut_(lists, given(draw, values), adds)).toBe(target);
        return zip([places, values], (where, value) => [where, value, adds]).data;
      });
    }));
});

describe("a write is seen", () => {
  test("by the base and by every view, down to one element", () => {
    const x = Tensor.zeros([2, 3]);
    const [flipped, rows] = [x.t(), x.unbind()];
    x.narrow(1, 1, 2).copy_([1, 2]);
    rows[1].select(0, 0).fill_(7);
    expect([valuesOf(x), flipped.select(0, 0).val()]).toEqual([
      [0, 1, 2, 7, 1, 2],
      [0, 7],
    ]);
  });

  test.each(["float32", "float16"])("in an array that shows the %s storage", (dtype) => {
    const x = Tensor.zeros([3], { dtype });
    const array = x.value;
    array[0] = 5;
    x.indexPut_([[]], 9);
    x.narrow(0, 1, 1).fill_(6);
    x.indexPut_([[2]], 7);
    expect(Array.from(array)).toEqual([5, 6, 7]);
  });

  test("in a plain array that was assigned to .value", () => {
    const x = Tensor.zeros([2]);
    const array = (x.value = [0.1, 0.2]);
    x.select(0, 1).fill_(3);
    expect(array).toEqual([0.1, 3]);
  });

  test("in a sparse gradient, whose other rows stay zero", () => {
    const table = Tensor.ones([2 ** 15, 8], { requiresGrad: true });
    table.index([1]).sum().backward();
    table.grad.select(0, 5).fill_(2);
    new Optim.SGD([table], { lr: 1 }).step();
    expect([0, 1, 5].map((row) => table.select(0, row).sum().item())).toEqual([8, 0, -8]);
  });
});

describe("a write is not seen", () => {
  test("by another tensor's gradient", () => {
    const [a, b] = [0, 1].map(() => Tensor.zeros([2], { requiresGrad: true }));
    a.add(b).backward();
    a.grad.fill_(5);
    expect(b.grad.val()).toEqual([1, 1]);
  });

  test("by an optimizer that has loaded the tensor as its state", () => {
    const w = Tensor.ones([2], { requiresGrad: true });
    const [first, second] = [0, 1].map(() => new Optim.SGD([w], { momentum: 0.5 }));
    w.sum().backward();
    first.step();
    const state = first.stateDict();
    second.loadStateDict(state);
    state.momentumBuffers[0].fill_(9);
    expect(second.stateDict().momentumBuffers[0].val()).toEqual([1, 1]);
  });

  test("by a tangent that was given before it", () => {
    const direction = Tensor.ones([2]);
    const doubled = (x) => direction.fill_(0) && x.mul(2);
    expect(autograd.jvp(doubled, Tensor.zeros([2]), direction)[1].val()).toEqual([2, 2]);
  });
});

describe("values that overlap their target are read first", () => {
  const LONG = 100_000;

  test.each([
    ["a shift", (x) => x.narrow(0, 1, LONG - 1).copy_(x.narrow(0, 0, LONG - 1)), [0, 0, 1]],
    [
      "a transpose",
      (x) =>
        x
          .narrow(0, 0, 4)
          .view(2, 2)
          .t()
          .copy_(x.narrow(0, 0, 4).view(2, 2)),
      [0, 2, 1],
    ],
    ["indices", (x) => x.indexPut_([[1, 2]], x.narrow(0, 0, 2)), [0, 0, 1]],
    ["a target that is its own index", (x) => x.indexPut_([x], x.add(1)), [1, 2, 3]],
    [
      "one buffer",
      (x) => new Tensor(x.value.subarray(1)).copy_(x.narrow(0, 0, LONG - 1)),
      [0, 0, 1],
    ],
  ])("%s", (_, write, start) => {
    const [plain, compiled] = [write, compile(write)].map((run) => {
      const x = counting(LONG);
      run(x);
      return x;
    });
    expect(plain.narrow(0, 0, 3).val()).toEqual(start);
    expect(plain.select(0, LONG - 5).item()).toBeGreaterThan(LONG - 7);
    expect(compiled.eq(plain).all().item()).toBe(1);
  });
});

describe("earlier graphs keep their gradients", () => {
  const WRITES = [
    (cache, step) => cache.narrow(1, step % 40, 2).fill_(step),
    (cache, step) => cache.indexPut_([[step % 64, 3, 3]], -step),
    (cache, step) => cache.t().indexPut_([[step % 64, 0]], step, true),
  ];

  /** The gradient of each is the cache as it then was. */
  function record(cache, weight, steps) {
    return range(steps).map((step) => {
      const made = { loss: cache.mul(weight).sum(), seen: cache.clone() };
      WRITES[step % WRITES.length](cache, step);
      if (step % 5 === 0) WRITES[0](cache, step + 1);
      return made;
    });
  }

  test.each([
    ["newest first", (run) => run(), (graphs) => graphs.toReversed()],
    ["oldest first", (run) => run(), (graphs) => graphs],
    ["compiled", (run) => compile(run)(), (graphs) => graphs.filter((_, i) => i % 4 === 1)],
  ])("through many writes to what they saved, %s", (_, within, order) => {
    const [cache, weight] = [counting(64, 64), Tensor.ones([64, 64], { requiresGrad: true })];
    const graphs = within(() => record(cache, weight, 30));
    cache.value.fill(NaN);
    const agreeing = order(graphs).map(({ loss, seen }) => {
      loss.backward();
      return weight.grad.eq(seen).all().item();
    });
    expect(new Set(agreeing)).toEqual(new Set([1]));
  });

  test("and what was kept for them goes when they do", () => {
    const [cache, weight] = [counting(64, 64), Tensor.ones([64, 64], { requiresGrad: true })];
    const before = memoryStats();
    tidy(() => void record(cache, weight, 30));
    expect(memoryStats().tensors).toBeLessThanOrEqual(before.tensors);
    expect(memoryStats().liveBytes).toBeLessThanOrEqual(before.liveBytes);
  });

  test("when an adapter is merged into the weight", () => {
    const [x, w] = [2, 3].map((value) => new Tensor([value], { requiresGrad: true }));
    const loss = x.mul(w).sum();
    noGrad(() => w.copy_(w.add(10)));
    loss.backward();
    expect([w.val(), w.requiresGrad, x.grad.val()]).toEqual([[13], true, [3]]);
  });
});

describe("a cache that is filled step by step", () => {
  const [HEADS, LENGTH, WIDTH, STEPS] = [4, 4096, 16, 50];
  const decode = (cache, query) => {
    const key = Tensor.ones([HEADS, 1, WIDTH]);
    return range(STEPS).map((step) => {
      cache.narrow(1, step, 1).copy_(key);
      return cache.narrow(1, step, 1).mul(query);
    });
  };

  test.each([false, true])("costs what is written, if graphs save it: %s", (requiresGrad) => {
    const [cache, query] = [
      Tensor.zeros([HEADS, LENGTH, WIDTH]),
      Tensor.ones([WIDTH], { requiresGrad }),
    ];
    expect(elementsWrittenBy(() => decode(cache, query))).toBeLessThan(4 * STEPS * HEADS * WIDTH);
    expect(cache.sum().item()).toBe(STEPS * HEADS * WIDTH);
  });

  test("stays in one plan under compile, and in order under async", async () => {
    const cache = Tensor.zeros([8, 2]);
    const step = compile((at) => {
      cache.select(0, at).copy_(cache.sum(0).add(1));
      cache.indexPut_([[at], [0]], 0);
      return cache.sum();
    });
    const totals = await Promise.all(range(4).map((at) => step.async(at)));
    expect(totals.map((total) => total.item())).toEqual([1, 3, 7, 15]);
    expect(step.explain()).toMatch(/^plans: 1\n/);
  });

  test("waits for an asynchronous step that reads it", async () => {
    const cache = Tensor.ones([512, 512]);
    const pending = compile(() => cache.matmul(cache).sum()).async();
    cache.fill_(0);
    expect((await pending).item()).toBe(512 ** 3);
  });
});

describe("a write is refused, and changes nothing,", () => {
  const tracked = () => Tensor.ones([2, 3], { requiresGrad: true });
  const inJvp = (write) => (x) => autograd.jvp((dual) => noGrad(() => write(x, dual)), x, x);

  test.each([
    ["GRAPH", /^fill_: the target, .* noGrad/, (x) => x.withGrad(true).select(0, 0).fill_(1)],
    ["GRAPH", /^copy_: the source, of shape \[2, 3\]/, (x) => x.copy_(tracked().mul(2))],
    ["GRAPH", /^indexPut_: the source/, (x) => x.indexPut_([[0, 1]], tracked())],
    ["GRAPH", /the target, .* tangent/, inJvp((_, dual) => dual.fill_(1))],
    ["GRAPH", /the source, .* tangent/, inJvp((x, dual) => x.copy_(dual.add(1)))],
    ["SHAPE", /repeats its elements/, (x) => x.expand(4, 2, 3).fill_(1)],
    ["SHAPE", /repeats its elements/, (x) => x.unfold(1, 2, 1).indexPut_([[0]], 1)],
    ["SHAPE", /\[2\] do not broadcast to the \[2, 3\]/, (x) => x.copy_([1, 2])],
    ["SHAPE", /\[2\] do not broadcast to the \[1, 3\]/, (x) => x.indexPut_([[0]], [1, 2])],
    [
      "SHAPE",
      /\[2\] and \[3\]/,
      (x) =>
        x.indexPut_(
          [
            [0, 1],
            [0, 1, 2],
          ],
          1,
        ),
    ],
    ["SHAPE", /one value, not shape \[3\]/, (x) => x.fill_(Tensor.ones([3]))],
    [
      "INDEX",
      /index 3 is out of range/,
      (x) =>
        x.indexPut_(
          [
            [0, 1],
            [0, 3],
          ],
          1,
        ),
    ],
    ["INDEX", /there are 3/, (x) => x.indexPut_([0, 0, 0], 1)],
    ["INDEX", /there are 0/, (x) => x.indexPut_([], 1)],
    ["TYPE", /indices must be an array/, (x) => x.indexPut_(Tensor.zeros([1]), 1)],
    ["TYPE", /accumulate must be true or false/, (x) => x.indexPut_([0], 1, { accumulate: true })],
    ["TYPE", /the value must be a number/, (x) => x.fill_("1")],
  ])("with %s: %s", (kind, message, write) => {
    const x = Tensor.zeros([2, 3]);
    expect(() => write(x)).toThrow(failure(kind, message));
    expect(x.any().item()).toBe(0);
  });
});
