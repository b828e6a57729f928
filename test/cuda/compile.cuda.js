"use strict";
// Compiled functions on the device, against the plain ones there.

const { Optim, Tensor, compile, cuda, manualSeed, nn, tidy } = require("catniff-native");
const { native } = require("../../lib/engine/native");
const imagePrograms = require("../compile/image-programs");
const { bytesOf, outcome, programFor, sourceOf } = require("../compile/programs");
const rowPrograms = require("../compile/row-programs");
const { forAll } = require("../ops/draw");
const { ignoresCompilation } = require("../ops/properties");
const records = require("../ops/records");
const { commandsOf } = require("../support/commands");
const { expectClose } = require("./compare");

const device = "cuda";
const AS_A_GRAPH = /^graphs: 1 of 1 GPU plans$/m;

const expectSameBits = (got, expected) => expect(got.map(bytesOf)).toEqual(expected.map(bytesOf));

describe("an op's record gives the same bits", () => {
  test.each(records.filter((it) => !it.leavesGraph))("$name", (record) =>
    forAll(`${record.name} compiled on a GPU`, 2, (draw) =>
      commandsOf(() => ignoresCompilation(record, draw, record.sample(draw), device)),
    ),
  );
});

test("random programs give the same bits", async () => {
  const shapes = [
    [3, 8, 16],
    [2, 7, 9],
    [5, 6, 12],
  ];
  const programs = [];
  forAll("compiled on a GPU", 24, (draw) =>
    programs.push(programFor({ ...rowPrograms, shapes }, draw)),
  );
  let reports = "";
  for (const [number, program] of programs.entries()) {
    let compiled;
    const wrap = (fn) => {
      compiled = compile((x) => tidy(() => fn(x)));
      return number % 2 ? compiled.async : compiled;
    };
    const got = await outcome(program, wrap, { device, calls: 4 });
    const expected = await outcome(program, (fn) => fn, { device, calls: 4 });
    const differs = got.some((it, i) => !bytesOf(it).equals(bytesOf(expected[i])));
    expect(differs && `${sourceOf(program)}\n${compiled.explain()}`).toBe(false);
    reports += `${compiled.explain()}\n`;
  }
  for (const pattern of [/^fused:$/gm, /^graphs: [1-9]/gm])
    expect(reports.match(pattern).length).toBeGreaterThan(programs.length / 3);
});

describe.each(["float32", "float16", "bfloat16"])("a chain in %s", (dtype) => {
  const random = (...shape) => Tensor.randn(shape, { dtype, device });
  const fusedIn = (fn, ...inputs) => {
    const compiled = compile((...args) => tidy(() => fn(...args)));
    const [got, expected] = [compiled, fn].map((it) => {
      manualSeed(3);
      return it(...inputs);
    });
    expectSameBits(got, expected);
    return compiled.explain();
  };

  test.each([[[5, 3, 8]], [[5, 3, 7]], [[40, 33, 4]]])("takes any broadcast, of %j", (shape) => {
    const [batch, rows, width] = shape;
    const shifted = random(batch * rows * width + 1).slice([[1]]);
    const others = [random(width), random(rows, 1), random(), shifted.reshape(shape)];
    const report = fusedIn(
      (x, row, column, one, unaligned) => [
        x.mul(row).add(column).tanh().lerp(unaligned, one).sub(x.flip(2)),
      ],
      random(...shape),
      ...others,
    );
    expect(report).toMatch(/x mul add tanh LERP/);
  });

  test("keeps a value that is read long after it was made, and one that is returned", () => {
    const report = fusedIn((x) => {
      const early = x.sin();
      const returned = early.cos().neg();
      return [returned, returned.abs().sqrt().exp().tanh().mul(early)];
    }, random(1001));
    expect(report).toMatch(/^commands: 8 before, 1 after$/m);
  });

  test("is cut when it is long, and rounds at each cast", () => {
    const report = fusedIn((x) => {
      for (let i = 0; i < 8; i++) x = x.cast("float16").sin().cast("bfloat16").cast("float32");
      return [x];
    }, random(77));
    expect(report).toMatch(/^commands: \d+ before, 3 after$/m);
  });

  test("draws its dropout mask", () => {
    Tensor.training = true;
    const report = fusedIn((x) => [x.relu().dropout(0.3).add(x)], random(9, 13));
    Tensor.training = false;
    expect(report).toMatch(/x relu .*RANDOM .*add/);
  });
});

describe("after replays", () => {
  function trainer(wrap) {
    manualSeed(5);
    const model = [new nn.Embedding(11, 8), new nn.Linear(8, 11)];
    nn.state.moveParameters(model, device);
    const params = nn.state.getParameters(model);
    const optimizer = new Optim.AdamW(params, { lr: 0.01 });
    const step = wrap((tokens) =>
      tidy(() => {
        Tensor.training = true;
        const hidden = model[0].forward(tokens).gelu().dropout(0.3);
        Tensor.training = false;
        const loss = model[1].forward(hidden).crossEntropy(tokens);
        loss.backward();
        optimizer.step();
        optimizer.zeroGrad();
        return loss;
      }),
    );
    const batch = (size) => Tensor.randint([size], 0, 11, { dtype: "int32" }).to(device);
    return { params, optimizer, step, batch };
  }

  test("a new learning rate, dropout key and batch size take effect", () => {
    const reports = [];
    const [got, expected] = [compile, (fn) => fn].map((wrap) => {
      const { params, optimizer, step, batch } = trainer(wrap);
      const losses = [6, 6, 6, 6, 6, 9, 9, 6].map((size, i) => {
        optimizer.lr = 0.01 * (1 + i);
        const loss = step(batch(size));
        reports.push(step.explain?.());
        return loss;
      });
      return [...losses, ...params];
    });
    expectSameBits(got, expected);
    const graphs = reports.slice(0, 8).map((it) => Number(AS_A_GRAPH.test(it)));
    expect(graphs).toEqual([0, 0, 1, 1, 1, 0, 1, 1]);
  });

  test.each([0, 3])("call %i loses nothing, wherever its memory runs out", (earlierCalls) => {
    const outcomes = new Set();
    for (let n = 0, hasFailed = true; hasFailed; n++) {
      let failsAt = 0;
      const failing = (fn) =>
        compile((tokens) => {
          fn(tokens).dispose();
          native.failAllocation(failsAt); // The ops' own failures are tested with the ops.
        });
      const { params, step, batch } = trainer(failing);
      for (let i = 0; i < earlierCalls; i++) step(batch(4));
      const tokens = batch(4);
      failsAt = n;
      try {
        step(tokens);
      } catch ({ code }) {
        expect(code).toBe("ERR_CATNIFF_MEMORY");
      }
      hasFailed = native.failAllocation(0) === 0;
      outcomes.add(String(params.map((it) => it.val())));
    }
    expect(outcomes.size).toBe(1);
  });

  test("a bad index is thrown once, and its step changes no weight", () => {
    const { params, step, batch } = trainer(compile);
    for (let i = 0; i < 4; i++) step(batch(3));
    const before = params.map(bytesOf);
    const loss = step(new Tensor([1, 11, 2], { dtype: "int32" }).to(device));
    expect(step.explain()).toMatch(AS_A_GRAPH);
    expect(() => loss.item()).toThrow(/index 11 is out of range/);
    expect(params.map(bytesOf)).toEqual(before);
    step(batch(3)).item();
    expect(params.map(bytesOf)).not.toEqual(before);
  });
});

describe("channels last", () => {
  const SHAPE = [4, 32, 23, 24];
  beforeAll(() => (cuda.allowTf32 = true));
  afterAll(() => (cuda.allowTf32 = false));

  // A last bit can turn TF32's rounding the other way.
  const expectRoughly = (label, got, expected) =>
    expectClose(label, got.cast("float16"), expected.cast("float16"));

  /** A residual block's loss, its gradients, and if `keeps` says so, its activation. */
  function resultsOf(wrap, keeps) {
    manualSeed(2);
    const convolutions = [new nn.Conv2d(32, 32, 1), new nn.Conv2d(32, 32, 1)];
    const norm = new nn.BatchNorm(32);
    const params = nn.state.getParameters([convolutions, norm]).filter((it) => it.requiresGrad);
    nn.state.moveParameters([convolutions, norm], device);
    const step = wrap((images) =>
      tidy(() => {
        Tensor.training = true;
        const hidden = norm.forward(convolutions[0].forward(images)).tanh();
        Tensor.training = false;
        const loss = convolutions[1].forward(hidden).add(hidden).mean([2, 3]).square().sum();
        loss.backward();
        return keeps ? [loss.detach(), hidden.detach()] : [loss.detach()];
      }),
    );
    const [loss, hidden] = step(Tensor.randn(SHAPE, { device }));
    return { values: [loss, ...params.map((it) => it.grad)], hidden, report: step.explain?.() };
  }

  // Only cuDNN prefers it.
  (cuda.isEmulated() ? test : test.skip)(
    "has the same bits whether or not an image is kept",
    () => {
      const plain = resultsOf((fn) => fn, true);
      const [dropped, kept] = [false, true].map((keeps) => resultsOf(compile, keeps));
      expect(dropped.report).toMatch(/^channels last: \d\d$/m);
      expectSameBits(kept.values, dropped.values);
      expectClose("the activation", kept.hidden, plain.hidden);
      for (const [i, it] of kept.values.entries())
        expectRoughly(`result ${i}`, it, plain.values[i]);
    },
  );

  test("random programs give the plain function's results", async () => {
    const programs = [];
    forAll("images compiled on a GPU", 3, (draw) =>
      programs.push({ ...programFor(imagePrograms, draw), dtype: "float32" }),
    );
    const steps = [];
    const wrap = (fn) => steps[steps.push(compile(fn)) - 1];
    for (const program of programs) {
      const got = await outcome(program, wrap, { device, calls: 1 });
      const expected = await outcome(program, (fn) => fn, { device, calls: 1 });
      for (const [i, it] of got.entries())
        expectRoughly(`${sourceOf(program)}\nresult ${i}`, it, expected[i]);
    }
    if (cuda.isEmulated())
      expect(steps.map((it) => it.explain()).join("\n")).toMatch(/^channels last: [1-9]/m);
  });
});

test("a graph goes on serving when another of its results is kept", () => {
  const softmaxes = (x) => Array.from({ length: 8 }, () => (x = x.softmax(0).mul(9)));
  const step = compile((x, count) => tidy(() => softmaxes(x).slice(-count)));
  const x = Tensor.randn([37], { device });
  step(x, 1);
  for (const count of [2, 1, 3]) {
    expectSameBits(step(x, count), softmaxes(x).slice(-count));
    expect(step.explain()).toMatch(AS_A_GRAPH);
  }
});

test("a bad index is reported though its result is dropped, and by synchronize inside", () => {
  const [table, bad] = [Tensor.ones([2], { device }), new Tensor([5]).to(device)];
  compile(() => table.index(bad).dispose())();
  expect(() => cuda.synchronize()).toThrow(/index 5/);
  const waiting = compile(() => {
    table.index(bad);
    cuda.synchronize();
  });
  expect(waiting).toThrow(/index 5/);
});

test("one function can use the CPU and every GPU, also asynchronously", async () => {
  const devices = ["cpu", ...Array.from({ length: cuda.deviceCount() }, (_, i) => `cuda:${i}`)];
  const step = compile((x) => {
    const parts = devices.map((it) => x.to(it).add(1));
    return parts.map((part, i) => part.mul(i).add(parts.at(i - 1).to(part.device)));
  });
  const x = new Tensor([1, 2]);
  for (const results of [step(x), await step.async(x)])
    expect(results.map((it) => it.val())).toEqual(devices.map((_, i) => [2 * i + 2, 3 * i + 3]));
});
