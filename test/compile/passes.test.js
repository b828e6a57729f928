"use strict";

const { Tensor, compile, memoryStats, nn, tidy } = require("catniff-native");
const { namesOf } = require("../support/commands");

const large = () => Tensor.randn([4096, 64]);
const numberIn = (step, pattern) => Number(pattern.exec(step.explain())[1]);
afterEach(() => (Tensor.training = false));

describe("the passes", () => {
  test("dead code and copies do not run", () => {
    const x = large();
    const step = compile(() => tidy(() => [x.exp(), x.sin().clone()][1]));
    expect(namesOf(step)).toEqual(["MAP:sin"]);
    expect(step.explain()).toMatch("removed: 1 dead, 1 copies");
  });

  test("a chain is fused with its product and its reduction, and its temporaries take no memory", () => {
    const [x, weight] = [large(), Tensor.randn([64, 64])];
    const step = compile(() => tidy(() => x.linear(weight).tanh().mul(x).sum(1)));
    step();
    expect(step.explain()).toMatch("1 x MATMUL tanh mul REDUCE");
    expect(numberIn(step, /arena: (\d+)/)).toBe(0);
  });

  test("a norm is fused with its activation", () => {
    const [x, layer] = [Tensor.randn([16, 8, 32, 32]), new nn.BatchNorm(8)];
    const step = compile(() => layer.forward(x.groupNorm(2).silu()).relu());
    step();
    expect(step.explain()).toMatch("GROUP_NORM silu CHANNEL_AFFINE relu");
  });

  test("dropout is fused, and draws its mask again for the backward pass", () => {
    Tensor.training = true;
    const x = Tensor.randn([4096, 64], { requiresGrad: true });
    const step = compile(() => {
      let y = x.dropout(0.5);
      for (let i = 0; i < 8; i++) y = y.cumsum(0);
      y.sum().backward();
      return y.detach();
    });
    expect(namesOf(step).filter((name) => name === "RANDOM")).toHaveLength(2);
    expect(step.explain()).toMatch("x RANDOM mul");
  });

  describe("between convolutions", () => {
    const stages = Array.from({ length: 6 }, () => [
      new nn.Conv2d(16, 16, 3, 1, 1),
      new nn.BatchNorm(16),
    ]);
    const images = Tensor.randn([16, 16, 16, 16]);
    const features = (count) =>
      stages
        .slice(0, count)
        .reduce((x, [conv, norm]) => norm.forward(conv.forward(x)).relu(), images);

    test("images lie channels last, but for a result", () => {
      const step = compile(() => tidy(() => features(2).detach()));
      expect(step().isContiguous()).toBe(true);
      expect(numberIn(step, /channels last: (\d+)/)).toBe(3);
      expect(step.explain()).toMatch("CONV CHANNEL_AFFINE relu CONV CHANNEL_AFFINE relu");
    });

    test("training keeps one image for each norm, and not its activation too", () => {
      Tensor.training = true;
      const step = compile(() => tidy(() => features(6).mean([2, 3]).sum().backward()));
      step();
      expect(numberIn(step, /recomputed: (\d+)/)).toBeGreaterThan(2);
      expect(numberIn(step, /arena: (\d+)/)).toBeLessThan(11 * images.numel * 4);
    });

    test("packed filters are not used once the filters have changed", () => {
      const twice = () => {
        const filters = Tensor.ones([16, 16, 3, 3]);
        const apply = () => images.conv2d(filters).sum(3);
        const results = [apply(), apply()];
        filters.fill_(2);
        return [...results, apply()];
      };
      expect(compile(twice)().map((it) => it.val())).toEqual(twice().map((it) => it.val()));
    });
  });

  test("a packed weight is not used once it has changed", () => {
    const x = large();
    const thrice = () => {
      const weight = Tensor.ones([96, 64]);
      const apply = () => x.linear(weight).sum(0);
      const results = [apply(), apply()];
      weight.fill_(2);
      return [...results, apply()];
    };
    expect(compile(thrice)().map((it) => it.val())).toEqual(thrice().map((it) => it.val()));
  });

  test("temporaries share the arena", () => {
    const x = large();
    const step = compile(() =>
      Array(20)
        .fill()
        .reduce((sum) => sum.cumsum(0).tanh(), x),
    );
    step();
    expect(numberIn(step, /arena: (\d+)/)).toBeLessThanOrEqual(4 * x.numel * 4);
  });

  test("a script's array is copied once, however often it is read", () => {
    const x = new Tensor(new Float32Array(1000));
    const names = namesOf(
      compile(() =>
        Array(20)
          .fill()
          .reduce((sum) => sum.add(x), x),
      ),
    );
    expect(names.filter((name) => name === "COPY")).toHaveLength(1);
  });

  test("a call with very many commands is planned in pieces", () => {
    const step = compile(() =>
      Array(9000)
        .fill()
        .reduce((sum) => sum.add(1), Tensor.zeros([])),
    );
    expect(step().item()).toBe(9000);
    expect(numberIn(step, /plans: (\d+)/)).toBeGreaterThan(2);
  });

  test("a plan that is made during a backward pass frees nothing that a rule is reading", () => {
    const x = new Tensor([1], { requiresGrad: true });
    const step = compile((filler) => {
      const state = [x.detach()];
      for (let i = 0; i < filler; i++) tidy(() => void state[0].neg());
      let y = x;
      for (let i = 0; i < 20; i++) y = y.mul(Tensor.full([1], 2));
      state.push(Tensor.ones([1 << 19])); // This makes planning collect the dropped factors.
      y.backward();
    });
    for (let filler = 4040; filler < 4050; filler++) {
      step(filler);
      expect(x.grad.item()).toBe(2 ** 20);
    }
  });

  test("ever new shapes leave nothing behind", () => {
    const step = compile((x) => x.tanh().mul(x).sum());
    const before = memoryStats().liveBytes;
    for (let rows = 1; rows < 200; rows++) tidy(() => void step(Tensor.ones([rows * 40, 32])));
    expect(memoryStats().liveBytes).toBeLessThanOrEqual(before);
  });
});

describe("the cache", () => {
  const hitsOf = (step) => numberIn(step, /cache hits: (\d+)/);
  const x = Tensor.randn([4099, 64]);

  test("serves new numbers, but not a new shape or a new result", () => {
    const plain = (input, gain, keeps) =>
      tidy(() => {
        const scaled = input.mul(gain);
        return [scaled.tanh().sum(1), ...(keeps ? [scaled] : [])];
      });
    const step = compile(plain);
    const calls = [
      [x, 2],
      [x.neg(), 3],
      [x.slice([[1]]), 3],
      [x, 4, true],
      [x, 5],
    ];
    const hits = calls.map((args) => {
      const [got, expected] = [step, plain].map((fn) => fn(...args).map((it) => it.sum().item()));
      expect(got).toEqual(expected);
      return hitsOf(step);
    });
    expect(hits).toEqual([0, 1, 1, 1, 2]);
  });

  test("forgets the plans that were used longest ago", () => {
    const step = compile((rows) =>
      tidy(() =>
        x
          .slice([[0, rows]])
          .cos()
          .sin(),
      ),
    );
    for (let rows = 2000; rows < 2140; rows++) step(rows);
    step(2139);
    step(2000);
    expect(hitsOf(step)).toBe(1);
  });
});

test("a function that gains nothing stops being planned, until it grows", () => {
  const step = compile((input) => input.tanh().mul(input).sum());
  for (let i = 0; i < 10; i++) step(Tensor.ones([4]));
  expect(step.explain()).toMatch("plans: 0");
  expect(step(Tensor.ones([4])).item()).toBeCloseTo(4 * Math.tanh(1));
  step(large());
  expect(step.explain()).toMatch("tanh mul");
});
