"use strict";

const fs = require("node:fs");

const { LRScheduler, Optim, Tensor, io, manualSeed, nn, tidy } = require("catniff-native");
const old = require("catniff-native/v0.4");
const { native } = require("../../lib/engine/native");
const { randomState, restoreRandomState } = require("../../lib/runtime/random");
const { world } = require("../../lib/runtime/world");
const { failure } = require("../support/errors");
const { makeJob, saveSample, tinyModel, train } = require("./job");
const { editHeader, resealed, temporaryFolder } = require("./support");

const at = temporaryFolder();
const save = (contents) => io.saveCheckpoint(at("file"), contents);
const load = (parts) => io.loadCheckpoint(at("file"), parts);
const { getStateDict } = nn.state;
const parameter = (...shape) => Tensor.randn(shape, { requiresGrad: true });

/** Expects a refusal that leaves the parts, and the random state, just as they were. */
function expectRefusal(parts, message, kind = "FILE") {
  const snapshot = () => {
    io.saveCheckpoint(at("snapshot"), parts);
    return fs.readFileSync(at("snapshot"), "latin1");
  };
  const before = snapshot();
  expect(() => load(parts)).toThrow(failure(kind, message));
  expect(snapshot()).toBe(before);
}

describe("loading", () => {
  test("restores in place", () => {
    const saved = saveSample(at("file"));
    const job = makeJob(2);
    train(job, 1);
    const { model, optimizer, scheduler } = job;
    const objects = () => [
      ...nn.state.getParameters(model),
      ...optimizer.momentumBuffers.values(),
      ...optimizer.paramGroups,
      ...scheduler.schedulers,
      optimizer.momentumBuffers,
      optimizer.paramGroups,
      scheduler.optimizer,
    ];
    const before = objects();
    load(job);
    expect(objects().map((object) => before.indexOf(object))).toEqual(
      before.map((object) => before.indexOf(object)),
    );
    expect(getStateDict(model)).toEqual(getStateDict(saved.model));
    expect(model.encoder.weight.requiresGrad).toBe(true);
  });

  test("takes only the parts that it is given", () => {
    const saved = saveSample(at("file"));
    const { model, optimizer } = makeJob(2);
    expect(load().step).toBe(6);
    load({ model, optimizer: null });
    expect(getStateDict(model)).toEqual(getStateDict(saved.model));
    expect(optimizer.stepCounts.size).toBe(0);
    load({ optimizer });
    expect(optimizer.stepCounts.get(model.norm.bias)).toBe(6);
  });

  test("takes the saved options, without writing to the script's own lists", () => {
    const params = [parameter(1)];
    save({ optimizer: new Optim.Adam(params, { lr: 0.5, betas: [0.1, 0.2] }) });
    const betas = [0.9, 0.99];
    const optimizer = new Optim.Adam([{ params, lr: 7 }], { betas });
    load({ optimizer });
    expect([optimizer.lr, optimizer.betas, betas]).toEqual([0.5, [0.1, 0.2], [0.9, 0.99]]);
    expect(Object.keys(optimizer.paramGroups[0])).toEqual(["params"]);
  });

  test("separates state that starts as one tensor", () => {
    const make = (first, second = first) => ({ params: [], first, second, step() {} });
    save({ optimizer: make(new Tensor(1), new Tensor(2)) });
    const optimizer = make(new Tensor(0));
    load({ optimizer });
    expect([optimizer.first.val(), optimizer.second.val()]).toEqual([1, 2]);
  });

  test("adds state that an optimizer makes as it goes", () => {
    save({ optimizer: { step() {}, count: 3, sums: [new Tensor(2)] } });
    const optimizer = { step() {} };
    load({ optimizer });
    expect([optimizer.count, optimizer.sums[0].val()]).toEqual([3, 2]);
  });

  test("hands a loader its state, tensors included", () => {
    save({ loader: { stateDict: () => ({ order: new Tensor([2, 1]) }), loadStateDict() {} } });
    const seen = [];
    load({ loader: { stateDict() {}, loadStateDict: ({ order }) => seen.push(order.val()) } });
    expect(seen).toEqual([[2, 1]]);
  });

  test("keeps this run's seed if the saved run had none", () => {
    restoreRandomState({ seed: null, draws: 0 });
    const optimizer = new Optim.SGD([parameter(1)]);
    save({ optimizer });
    manualSeed(5);
    load({ optimizer });
    expect(randomState().seed).toBe(5);
  });

  test.each([
    [[], 2],
    [["model"], 2],
    [["optimizer"], 1],
    [["scheduler"], 1],
    [["model", "loader"], 1],
  ])("%j leaves the seed at %i", (names, seed) => {
    saveSample(at("file"));
    const job = makeJob(2);
    load(Object.fromEntries(names.map((name) => [name, job[name]])));
    expect(randomState().seed).toBe(seed);
  });

  test.each([
    [41, 41],
    [null, 2],
  ])("on rank 1, whose seed is %p, carries on with seed %i", (own, seed) => {
    saveSample(at("file"));
    const { draws } = randomState();
    const job = makeJob(2);
    restoreRandomState({ seed: own, draws: 0 });
    jest.replaceProperty(world, "size", 2);
    jest.replaceProperty(world, "rank", 1);
    load(job);
    expect(randomState()).toEqual({ seed, draws });
  });

  test("widens float16 statistics, but no weight", () => {
    const half = (requiresGrad) => ({ x: new Tensor([1.5], { dtype: "float16", requiresGrad }) });
    save({ model: half(false) });
    const model = { x: Tensor.zeros([1]) };
    load({ model });
    expect([model.x.dtype, model.x.val()]).toEqual(["float32", [1.5]]);
    expectRefusal({ model: { x: parameter(1) } }, /is float16 in the file, but float32 here/);
  });
});

describe("classes", () => {
  const stepped = (optimizer) => {
    for (const param of optimizer.paramGroups[0].params) param.grad = Tensor.onesLike(param);
    optimizer.step();
    return optimizer;
  };

  test("may be renamed, extended, and given new fields", () => {
    const params = [parameter(2)];
    const first = stepped(
      new (class Long extends Optim.Adam {
        calls = 7;
      })(params),
    );
    first.paramGroups[0].frozenFor = 3;
    const schedule = new (class Decay extends LRScheduler.StepLR {})(first, 2, 0.5, 4);
    save({ optimizer: first, scheduler: schedule });

    const optimizer = new (class a extends Optim.Adam {
      calls = 0;
      verbose = true;
    })(params);
    const scheduler = new LRScheduler.StepLR(optimizer, 2);
    load({ optimizer, scheduler });
    expect([optimizer.calls, optimizer.verbose, optimizer.paramGroups[0].frozenFor]).toEqual([
      7,
      true,
      3,
    ]);
    expect([optimizer.stepCounts.get(params[0]), scheduler.lastEpoch]).toEqual([1, 4]);
  });

  test("of a script's own are known by their fields, if not by name", () => {
    save({
      optimizer: new (class Lion {
        sums = [1];
        lr = 2;
        step() {}
      })(),
    });
    const optimizer = new (class a {
      sums = [0];
      lr = 0;
      added = 5;
      step() {}
    })();
    load({ optimizer });
    expect({ ...optimizer }).toEqual({ sums: [1], lr: 2, added: 5 });
    const other = new (class Muon {
      squares = [0];
      lr = 0;
      step() {}
    })();
    expectRefusal({ optimizer: other }, /is Lion in the file, but Muon here/);
  });

  class Private {
    #sum;
    cache = new WeakMap();
    constructor(sum) {
      this.#sum = new Tensor(sum);
    }
    stateDict() {
      return { sum: this.#sum };
    }
    loadStateDict({ sum }) {
      if (sum.item() < 0) throw new Error("not for me");
      this.#sum = sum;
    }
  }

  test("with a state dict are saved as that", () => {
    save({ optimizer: new Private(3) });
    const optimizer = new Private(0);
    tidy(() => load({ optimizer }));
    expect(optimizer.stateDict().sum.item()).toBe(3);
  });

  test("that refuse their state leave the others as they were", () => {
    const params = [parameter(2)];
    save({ optimizer: [stepped(new Optim.Adam(params, { lr: 3 })), new Private(-1)] });
    const adam = new Optim.Adam(params);
    expect(() => load({ optimizer: [adam, new Private(0)] })).toThrow("not for me");
    expect([adam.lr, adam.momentumBuffers.size, adam.stepCounts.size]).toEqual([0.001, 0, 0]);
  });

  test("are all needed", () => {
    const make = () => new Optim.SGD([parameter(1)]);
    save({ scheduler: { first: new LRScheduler.StepLR(make(), 1) } });
    const [first, second] = [0, 1].map(() => new LRScheduler.StepLR(make(), 1));
    expectRefusal({ scheduler: { first, second } }, /missing from the file: "scheduler.second"/);
    expectRefusal({ scheduler: [first] }, /is a plain object in the file, but an array here/);
  });
});

describe("damage", () => {
  test("to any byte is refused, whichever parts are loaded", () => {
    const make = () => {
      const model = { weight: parameter(3) };
      return { model, optimizer: new Optim.SGD([model.weight]) };
    };
    save({ ...make(), meta: { step: 5 } });
    const bytes = fs.readFileSync(at("file"));
    const parts = make();
    const before = parts.model.weight.val();
    for (let i = 0; i < bytes.length; i++) {
      // This mask turns version 2 into version 1, among much else.
      fs.writeFileSync(
        at("file"),
        bytes.map((byte, j) => (j === i ? byte ^ 3 : byte)),
      );
      expect(() => load(i % 2 ? parts : {})).toThrow(failure("FILE", /cannot load/));
    }
    expect(parts.model.weight.val()).toEqual(before);
  });

  test("or a read error changes nothing in a large model either", () => {
    const make = (value) => [0, 1].map(() => Tensor.full([1], value).expand([2 ** 25 + 2 ** 20]));
    save({ model: make(1) });
    const { readSync } = fs;
    const { size } = fs.statSync(at("file"));
    const model = make(2);
    for (const [spoil, message] of [
      [(bytes) => bytes.fill(0), /checksum does not match/],
      [() => readSync(-1), /cannot read/],
    ]) {
      jest.spyOn(fs, "readSync").mockImplementation((...args) => {
        const [count, position] = [readSync(...args), args[4]];
        if (position + count === size) spoil(args[1]);
        return count;
      });
      expect(() => load({ model })).toThrow(failure("FILE", message));
      expect(model.map((tensor) => tensor.min().item())).toEqual([2, 2]);
    }
  }, 120_000);
});

describe("tied weights", () => {
  const untied = () => ({ ...tinyModel(), decoder: new nn.Linear(3, 3) });

  test("are stored once, and load into a model that ties them or not", () => {
    const saved = tinyModel();
    save({ model: saved });
    expect(Object.keys(io.loadSafetensors(at("file"))).filter((it) => /weight/.test(it))).toEqual([
      "model.encoder.weight",
      "model.norm.weight",
    ]);
    for (const model of [tinyModel(), untied()]) {
      const tied = model.encoder.weight === model.decoder.weight;
      load({ model });
      expect(getStateDict(model)).toEqual(getStateDict(saved));
      expect(model.encoder.weight === model.decoder.weight).toBe(tied);
    }
  });

  test("need equal values in the file", () => {
    const saved = untied();
    save({ model: saved });
    expectRefusal({ model: tinyModel() }, /"model.decoder.weight" differ .* but are tied here/);

    saved.decoder.weight.replace(saved.encoder.weight);
    save({ model: saved });
    const model = tinyModel();
    load({ model });
    expect(getStateDict(model)).toEqual(getStateDict(saved));
  });
});

describe("a refusal changes nothing, and names", () => {
  test("missing, extra, misshapen and retyped entries together", () => {
    const [same, gone] = [parameter(1), parameter(1)];
    save({ model: { same, gone, alias: gone, wide: parameter(2, 3), half: parameter(1) } });
    const half = Tensor.ones([1], { dtype: "float16", requiresGrad: true });
    const model = { same: parameter(1), added: parameter(1), wide: parameter(3, 2), half };
    for (const message of [
      /missing from the file: "model.added"\n/,
      /extra in the file: "model.alias"; "model.gone"$/,
      /misshapen: "model.wide" is \[2, 3\] in the file, but \[3, 2\] here/,
      /"model.half" is float32 in the file, but float16 here/,
    ])
      expectRefusal({ model }, message);
  });

  test("a model that shows no tensor", () => {
    saveSample(at("file"));
    expect(() => load({ model: {} })).toThrow(failure("VALUE", /the model shows no tensor/));
  });

  test("parts that were not saved", () => {
    const { model, optimizer, scheduler } = makeJob(1);
    save({ model: tinyModel() });
    expectRefusal({ model, optimizer, scheduler }, /saved with no optimizer and no scheduler/);
  });

  const adam = (params) => new Optim.Adam(params);
  test.each([
    [/"optimizer" is Adam in the file, but AdamW here/, (a, b) => new Optim.AdamW([a, b])],
    [/missing from the file: "optimizer.params.0"/, (a, b) => new old.Optim.Adam([a, b])],
    [/params.0" is "model.0" in the file, but "model.1" here/, (a, b) => adam([b, a])],
    [/is "model.1" in the file, but outside the model here/, (a) => adam([a, parameter(2)])],
    [/extra in the file: "optimizer.paramGroups.0.params.1"/, (a) => adam([a])],
    [/"optimizer.paramGroups.1.params.0"/, (a, b) => adam([{ params: [a] }, { params: [b] }])],
  ])("another optimizer: %s", (message, makeOptimizer) => {
    const saved = [parameter(2), parameter(2)];
    save({ model: saved, optimizer: adam(saved) });
    const model = [parameter(2), parameter(2)];
    expectRefusal({ model, optimizer: makeOptimizer(...model) }, message);
  });

  test("other parameters, even with no model to name them", () => {
    const [a, b] = [parameter(2), parameter(2)];
    save({ optimizer: adam([a, b]) });
    expectRefusal({ optimizer: adam([b, a]) }, /in another order/);
    expectRefusal({ optimizer: adam([a, parameter(3)]) }, /is \[2\] in the file, but \[3\] here/);
  });

  const { CosineAnnealingLR, LinearLR, SequentialLR, StepLR } = LRScheduler;
  test.each([
    [/"scheduler.schedulers.1" is CosineAnnealingLR .* StepLR here/, [LinearLR, StepLR]],
    [/"scheduler.schedulers.1" is CosineAnnealingLR .* undefined here/, [LinearLR]],
    [/missing from the file: "scheduler.schedulers.2"/, [LinearLR, CosineAnnealingLR, StepLR]],
  ])("another schedule: %s", (message, classes) => {
    saveSample(at("file"));
    const job = makeJob(2);
    const phases = classes.map((Class) => new Class(job.optimizer, 1));
    expectRefusal({ ...job, scheduler: new SequentialLR(job.optimizer, phases, [3]) }, message);
  });

  test("a loader's objection", () => {
    saveSample(at("file"));
    const job = makeJob(2);
    job.loader = new job.loader.constructor(Tensor.ones([5]), { shuffle: true });
    expectRefusal(job, /for 16 samples, not 5/, "VALUE");
  });

  const STATE = "optimizer.momentumBuffers.1";
  test.each([
    [/version 3, newer than version 2/, (header) => (header.__metadata__.version = "3")],
    [/version, "one", is unknown/, (header) => (header.__metadata__.version = "one")],
    [/not a checkpoint/, (header) => delete header.__metadata__.format],
    [/damaged: its random section/, (header) => (header.__metadata__.random = '{"seed":0.5}')],
    [/damaged: its meta section/, (header) => (header.__metadata__.meta = "{")],
    [/damaged: "scheduler"/, (header) => (header.__metadata__.scheduler = "3")],
    [/misshapen: "optimizer.momentumBuffers.1"/, (header) => header[STATE].shape.push(1)],
    [
      /extra in the file: "stray"/,
      (header) => (header.stray = { dtype: "U8", shape: [0], data_offsets: [0, 0] }),
    ],
  ])("an altered file: %s", (message, change) => {
    saveSample(at("file"));
    editHeader(at("file"), change);
    fs.writeFileSync(at("file"), resealed(fs.readFileSync(at("file"))));
    expectRefusal(makeJob(2), message);
  });

  test("an error in reading the last tensor", () => {
    saveSample(at("file"));
    const { readSync } = fs;
    const { size } = fs.statSync(at("file"));
    jest.spyOn(fs, "readSync").mockImplementation((...args) => {
      const [, , , length, position] = args;
      if (position + length === size) throw new Error("EIO: i/o error");
      return readSync(...args);
    });
    expectRefusal(makeJob(2), /cannot read .*EIO/);
  });
});

describe("saving", () => {
  const shared = [1];
  test.each([
    [undefined],
    [null],
    [0],
    ['\ud800 "\\'],
    [{ losses: [NaN, -Infinity, -0, 0.1], unset: undefined, a: shared, b: shared }],
    [{ $: "number", text: "NaN", inner: { $: 1 } }],
    [JSON.parse('{"__proto__": {"step": 1}}')],
  ])("keeps meta %j", (meta) => {
    save({ meta });
    const loaded = load();
    expect(loaded).toEqual(meta);
    expect(JSON.stringify(loaded)).toBe(JSON.stringify(meta));
  });

  const x = new Tensor([1]);
  const deep = Array.from({ length: 200 }).reduce((inner) => [inner], 0);
  test.each([
    ["TYPE", /meta.when: it is an object of class Date/, { meta: { when: new Date() } }],
    ["TYPE", /meta.loss: it is an object of class Tensor/, { meta: { loss: x } }],
    ["TYPE", /meta: it is an object of class Map/, { meta: new Map() }],
    ["TYPE", /meta.0: it is a function/, { meta: [() => {}] }],
    ["TYPE", /meta.n: it is a bigint/, { meta: { n: 1n } }],
    ["SIZE", /meta is nested more than 100 deep/, { meta: deep }],
    ["TYPE", /"optimiser" is not one of model, optimizer/, { optimiser: {} }],
    ["TYPE", /expected \{ model/, undefined],
    ["TYPE", /model must be an object with properties, not a Tensor/, { model: x }],
    ["TYPE", /optimizer must be an object with properties, not a Map/, { optimizer: new Map() }],
    ["VALUE", /the model shows no tensor/, { model: { forward: () => x } }],
    ["TYPE", /loader.stateDict must be a function/, { loader: [] }],
    ["TYPE", /optimizer.state: .* class WeakMap/, { optimizer: { state: new WeakMap() } }],
    ["TYPE", /optimizer.m: it is keyed by an object/, { optimizer: { m: new Map([[x, 1]]) } }],
    ["VALUE", /two tensors have the path "model.a.b"/, { model: { "a.b": x, a: { b: x } } }],
  ])("refuses with %s %s", (kind, message, contents) => {
    expect(() => save(contents)).toThrow(failure(kind, message));
    expect(fs.readdirSync(at())).toEqual([]);
  });

  test("is left to rank 0, and waits for nobody", () => {
    const waits = [jest.spyOn(native, "barrier"), jest.spyOn(native, "allReduce")];
    jest.replaceProperty(world, "size", 2);
    const rank = jest.replaceProperty(world, "rank", 1);
    save({ meta: 1 });
    expect(fs.readdirSync(at())).toEqual([]);
    rank.replaceValue(0);
    save({ meta: 0 });
    expect(load()).toBe(0);
    for (const wait of waits) expect(wait).not.toHaveBeenCalled();
  });
});
