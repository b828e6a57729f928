"use strict";
// nn.Module's view of a model's tensors and layers.

const path = require("node:path");
const { inspect } = require("node:util");

const { Optim, Tensor, compile, io, manualSeed, nn } = require("../../lib");
const { failure } = require("../support/errors");
const { inTemporaryFolder } = require("../support/folders");

const namesOf = (pairs) => pairs.map(([name]) => name);
const valuesIn = (state) => Object.entries(state).map(([name, tensor]) => [name, tensor.val()]);

class Net extends nn.Module {
  constructor() {
    super();
    this.scale = Tensor.ones([1], { requiresGrad: true });
    this.body = new nn.Sequential([new nn.Linear(2, 2), (x) => x.relu(), new nn.BatchNorm(2)]);
    this.heads = new Map([["main", { fc: new nn.Linear(2, 2, { bias: false }) }]]);
    this.registerBuffer("offset", Tensor.zeros([2]));
    this.registerBuffer("table", Tensor.arange(0, 3), { persistent: false });
  }

  forward(x) {
    return this.heads.get("main").fc.forward(this.body.forward(x)).mul(this.scale).add(this.offset);
  }
}

function trainOnce(model, optimizer = new Optim.Adam(model.parameters(), { lr: 0.1 })) {
  const { dtype } = model.scale;
  const x = new Tensor([1, 2, -3, 4, 5, -6], { shape: [3, 2], dtype });
  model.train().forward(x).sub(1).square().sum().backward();
  optimizer.step();
  return optimizer;
}

describe("listing", () => {
  test("names parameters, buffers and modules as PyTorch does", () => {
    const net = new Net();
    // prettier-ignore
    expect(namesOf(net.namedParameters())).toEqual([
      "scale", "body.0.weight", "body.0.bias", "body.2.weight", "body.2.bias", "heads.main.fc.weight",
    ]);
    const statistics = ["body.2.running_mean", "body.2.running_var"];
    expect(namesOf(net.namedBuffers())).toEqual([...statistics, "offset", "table"]);
    expect(namesOf(net.namedModules())).toEqual(["", "body", "body.0", "body.2", "heads.main.fc"]);
    expect(namesOf(net.namedChildren())).toEqual(["body", "heads.main.fc"]);
    for (const kind of ["Parameters", "Buffers", "Modules", "Children"]) {
      const pairs = net[`named${kind}`]();
      const same = net[kind.toLowerCase()]().map((it, i) => it === pairs[i][1]);
      expect(same).toEqual(pairs.map(() => true));
    }
  });

  test("shows catniff's walkers only what a plain object would", () => {
    const net = new Net().eval();
    expect(Object.keys(net)).toEqual(["scale", "body", "heads", "offset"]);
    const seen = [];
    for (const key in net.body.callables[0]) seen.push(key);
    expect(seen).toEqual(["weight", "bias"]);
    expect(Object.keys(nn.state.getStateDict(net))).toContain("body.callables.2.runningMean");
    expect(nn.state.getParameters({ net })).toHaveLength(9);
  });

  test("lists what is shared once, but saves it under each name", () => {
    const [embedding, head] = [new nn.Embedding(3, 2), new nn.Linear(2, 3, false)];
    head.weight = embedding.weight;
    const model = Object.assign(new nn.Module(), { embedding, head, again: [head] });
    expect(namesOf(model.namedParameters())).toEqual(["embedding.weight"]);
    expect(model.children()).toHaveLength(2);
    const names = ["embedding.weight", "head.weight", "again.0.weight"];
    expect(Object.keys(model.stateDict())).toEqual(names);
  });

  test("is not misled by a link to the parent or by an optimizer", () => {
    const net = new Net();
    const names = Object.keys(net.stateDict());
    net.body.parent = net;
    net.optimizer = trainOnce(net);
    expect(Object.keys(net.eval().stateDict())).toEqual(names);
    expect(net.parameters()).toHaveLength(6);
    expect(String(net)).toContain("(parent): the same as the whole model");
  });

  test("apply() visits children first", () => {
    const order = [];
    new Net().apply((module) => order.push(module.constructor.name));
    expect(order).toEqual(["Linear", "BatchNorm", "Sequential", "Linear", "Net"]);
  });

  test.each(["body", "body.2", "heads.main.fc"])("setSubmodule replaces %s", (name) => {
    const [net, identity] = [new Net(), new nn.Identity()];
    net.setSubmodule(name, identity);
    expect(net.getSubmodule(name)).toBe(identity);
    expect(new Map(net.namedModules()).get(name)).toBe(identity);
    expect(net.forward(Tensor.ones([1, 2])).shape).toEqual([1, 2]);
  });

  test("prints as a tree", () => {
    const net = new Net();
    net.heads.get("main").fc.requiresGrad_(false).to("float16");
    expect(inspect(net).replace(/, eps.*\)/, ")")).toBe(`Net(
  scale: [1], offset: [2], table: [3]
  (body): Sequential(
    (0): Linear(weight: [2, 2], bias: [2])
    (2): BatchNorm(weight: [2], bias: [2], running_mean: [2], running_var: [2])
  )
  (heads.main.fc): Linear(weight: [2, 2] float16)
) with 15 parameters, 11 trainable`);
  });
});

describe("buffers", () => {
  test("stay buffers when they are assigned to, and are never unfrozen", () => {
    const net = new Net();
    net.offset = net.offset.add(1);
    net.table = Tensor.zeros([5]);
    expect(
      net
        .requiresGrad_(true)
        .buffers()
        .map((it) => it.requiresGrad),
    ).toEqual(Array(4).fill(false));
    expect(net.stateDict().offset.val()).toEqual([1, 1]);
    expect(net.stateDict()).not.toHaveProperty("table");
  });

  test("may be assigned before they are registered", () => {
    const module = Object.assign(new nn.Module(), { mean: Tensor.ones([1]) });
    module.registerBuffer("mean", module.mean);
    expect([module.parameters(), namesOf(module.namedBuffers())]).toEqual([[], ["mean"]]);
  });

  test("move with the model, even if they are not saved", () => {
    const net = new Net();
    Tensor.backends.set("other", { create() {} });
    try {
      nn.state.moveParameters({ net }, "other");
      expect(net.table.device).toBe("other");
      expect(net.to("cpu").table.device).toBe("cpu");
    } finally {
      Tensor.backends.delete("other");
    }
  });
});

describe("state dicts", () => {
  test("go through safetensors into another model", () => {
    const [from, to] = [new Net(), new Net()];
    trainOnce(from);
    inTemporaryFolder((folder) => {
      const file = path.join(folder, "net.safetensors");
      io.saveSafetensors(file, from.stateDict());
      expect(to.loadStateDict(io.loadSafetensors(file))).toEqual({ missing: [], unexpected: [] });
    });
    expect(valuesIn(to.stateDict())).toEqual(valuesIn(from.stateDict()));
    expect(to.stateDict()["body.2.num_batches_tracked"].val()).toBe(1);
  });

  test("keep their values while training goes on, and after they are loaded", () => {
    const net = new Net();
    const optimizer = trainOnce(net);
    const best = net.stateDict();
    const values = valuesIn(best);
    compile(trainOnce)(net, optimizer);
    expect(valuesIn(net.stateDict())).not.toEqual(values);
    net.loadStateDict(best);
    expect(valuesIn(net.stateDict())).toEqual(values);
    trainOnce(net, optimizer);
    expect(valuesIn(best)).toEqual(values);
  });

  test("are not how a checkpoint saves a layer that an optimizer holds", () => {
    const model = new nn.Linear(2, 2);
    const optimizer = { params: model.parameters(), model, step() {} };
    inTemporaryFolder((folder) => {
      const file = path.join(folder, "run");
      io.saveCheckpoint(file, { model, optimizer });
      expect(Object.keys(io.loadSafetensors(file)).sort()).toEqual(["model.bias", "model.weight"]);
    });
  });

  test("load strictly, unless told not to", () => {
    const net = new Net();
    const { offset, ...rest } = new Net().stateDict();
    const before = valuesIn(net.stateDict());
    expect(() => net.loadStateDict(rest)).toThrow(failure("VALUE", /missing .*"offset"/));
    const extra = { ...rest, offset, more: offset };
    expect(() => net.loadStateDict(extra)).toThrow(failure("VALUE", /not in the model: "more"/));
    expect(valuesIn(net.stateDict())).toEqual(before);
    expect(net.loadStateDict(rest, false).missing).toEqual(["offset"]);
    expect(net.loadStateDict(extra, { strict: false }).unexpected).toEqual(["more"]);
  });

  test("leave attention's projections apart once one is wrapped", () => {
    const attention = new nn.MultiheadAttention(2, 1, { bias: false });
    attention.setSubmodule("qProjection", new nn.Sequential([attention.qProjection]));
    const names = ["qProjection.0", "kProjection", "vProjection", "out_proj"];
    expect(Object.keys(attention.stateDict())).toEqual(names.map((it) => `${it}.weight`));
    expect(attention.loadStateDict(attention.stateDict()).missing).toEqual([]);
  });
});

describe("to()", () => {
  test.each([
    ["float64", "float64"],
    ["float16", "float32"],
  ])("converts to %s in place, with statistics of %s, and training goes on", (dtype, wide) => {
    manualSeed(1); // For a few weights, the second gradient all but cancels the first.
    const net = new Net();
    net.registerBuffer("ids", Tensor.zeros([1], { dtype: "int32" }));
    const optimizer = trainOnce(net);
    const { scale } = net;
    expect(net.to(dtype)).toBe(net);
    expect(net.scale).toBe(scale);
    expect([scale.dtype, scale.grad.dtype, scale.requiresGrad]).toEqual([dtype, dtype, true]);
    expect(net.buffers().map((it) => it.dtype)).toEqual([wide, wide, dtype, "int32", dtype]);
    const before = scale.item();
    trainOnce(net, optimizer);
    expect([scale.dtype, Math.abs(scale.item() - before) > 0.01]).toEqual([dtype, true]);
  });

  test("takes a device and a dtype together", () => {
    for (const args of [["cpu", "float64"], [{ device: "cpu", dtype: "float64" }]])
      expect(new nn.Linear(1, 1).to(...args).weight.dtype).toBe("float64");
  });
});

test("a frozen subtree stays as it is, even with a gradient from before", () => {
  const net = new Net();
  const optimizer = trainOnce(net);
  net.body.requiresGrad_(false);
  const before = net.parameters().map((it) => String(it.val()));
  trainOnce(net, optimizer);
  const moved = net.parameters().map((it, i) => String(it.val()) !== before[i]);
  expect(moved).toEqual([true, false, false, false, false, true]);
  net.zeroGrad();
  expect(net.scale.grad).toBeUndefined();
});

test.each([
  ["to", ["int32"], "TYPE", /must be a float/],
  ["to", ["half"], "DEVICE", /"half"/],
  ["to", [], "TYPE", /device/],
  ["to", [{ dtyp: "float16" }], "TYPE", /use dtype/],
  ["train", ["eval"], "TYPE", /true or false/],
  ["registerBuffer", ["scale", Tensor.ones([1])], "VALUE", /already has/],
  ["registerBuffer", ["a.b", Tensor.ones([1])], "TYPE", /no dot/],
  ["registerBuffer", ["a", [1]], "TYPE", /expected a Tensor/],
  ["registerBuffer", ["a", Tensor.ones([1], { requiresGrad: true })], "VALUE", /detach/],
  ["getSubmodule", ["scale"], "VALUE", /names no module/],
  ["setSubmodule", ["", new nn.ReLU()], "VALUE", /not a place/],
  ["setSubmodule", ["body", {}], "TYPE", /expected a Module/],
])("%s refuses bad arguments (%#)", (method, args, kind, message) => {
  expect(() => new Net()[method](...args)).toThrow(failure(kind, message));
});
