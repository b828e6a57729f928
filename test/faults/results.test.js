"use strict";
// Ordinary code that could run without an error, and yet give a wrong result or lose data.

const assert = require("node:assert");
const fs = require("node:fs");

const {
  LRScheduler,
  Optim,
  Tensor,
  data,
  detectAnomaly,
  io,
  manualSeed,
  nn,
} = require("../../lib");
const { folderPerTest } = require("../support/folders");

afterEach(() => {
  Tensor.training = false;
});

function near(got, want, tolerance = 1e-4) {
  const [a, b] = [got?.val ? got.val() : got, want].map((it) => [it].flat(Infinity));
  const isClose = (value, i) => Math.abs(a[i] - value) <= tolerance * Math.abs(value) + 1e-9;
  assert(a.length === b.length && b.every(isClose), `got ${a}, want ${b}`);
}

const refuses = (body, message = /./) => assert.throws(body, { code: /^ERR_CATNIFF_/, message });

const pathOf = folderPerTest();

function file(name, text) {
  if (text !== undefined) fs.writeFileSync(pathOf(name), text);
  return pathOf(name);
}

const T = (values, dtype) => new Tensor(values, { dtype });
const P = (values, dtype) => new Tensor(values, { dtype, requiresGrad: true });
const csv = (text, options) => data.readCsv(file("table.csv", text), options);
const rates = (optimizer, schedule, count) =>
  Array.from({ length: count }, () => (schedule.step(), optimizer.lr));

const cases = {
  "integer accuracy"() {
    const hits = T([
      [2, 1],
      [1, 2],
      [3, 1],
      [0, 1],
    ])
      .argmax(1)
      .eq(T([0, 1, 0, 0], "int32"));
    near([hits.mean().item(), hits.sum().div(4).item()], [0.75, 0.75]);
  },
  "pixels and counts"() {
    near(T([0, 51, 255], "uint8").div(255), [0, 0.2, 1]);
    near(Tensor.zeros([1000], { dtype: "uint8" }).eq(0).sum(), 1000);
  },
  "integer division on request"() {
    const x = T([2000000001, -7], "int32");
    near([x.floorDiv(2).val(), x.truncDiv(2).val()], [1000000000, -4, 1000000000, -3], 0);
  },
  "float16 and a plain number"() {
    near(
      [T(60000, "float16").div(100000).item(), T(0.25, "float16").mul(65536).item()],
      [0.6, 16384],
      1e-3,
    );
  },
  "float16 Adam"() {
    const w = P([0], "float16"),
      optimizer = new Optim.Adam([w]);
    for (const slope of [0.004, 0]) {
      w.mul(slope).sum().backward();
      optimizer.step();
    }
    near(w, [-0.00167], 0.01);
  },
  "float16 batch statistics"() {
    const layer = new nn.BatchNorm(1);
    Tensor.training = true;
    layer.forward(T([[300], [-300]], "float16"));
    near(layer.runningVar, [18000.9]);
  },
  "a step between forward and backward"() {
    const x = P([[2]]),
      w = P([[3]]),
      score = x.linear(w).sum(),
      later = score.square();
    score.backward();
    new Optim.SGD([w], { lr: 2 }).step();
    later.backward();
    near(x.grad, [36]);
  },
  "one buffer for two batches"() {
    const w = P([1, 1]),
      buffer = new Float32Array(2);
    const [first, second] = [
      [1, 2],
      [10, 20],
    ].map((batch) => (buffer.set(batch), new Tensor(buffer).mul(w).sum()));
    first.add(second).backward();
    near(w.grad, [11, 22]);
  },
  "a result written before backward"() {
    const x = P([0, 1]),
      y = x.exp();
    y.value.fill(0);
    y.sum().backward();
    near(x.grad, [1, Math.E]);
  },
  "an old LSTM graph is cut"() {
    const cell = new nn.LSTMCell(2, 2),
      ones = Tensor.ones([1, 2]),
      loss = () => cell.forward(ones, ones, ones)[0].sum();
    const nodes = new Set([loss()]);
    for (const node of nodes) for (const child of node.children) nodes.add(child);
    for (const node of nodes) Object.assign(node, { children: [], gradFn() {} });
    loss().backward();
    assert(cell.weightII.grad, "no gradient");
  },
  "dispose inside a hook"() {
    const w = P([1]),
      hidden = w.mul(2),
      y = hidden.mul(3),
      { gradFn } = y;
    y.gradFn = () => (gradFn(), hidden.dispose());
    y.sum().backward();
    near(w.grad, [6]);
  },
  "std of equal values"() {
    const x = P([2, 2, 2]);
    x.std().backward();
    near(x.grad, [0, 0, 0]);
  },
  "a loss of a column against a row"() {
    for (const loss of ["mseLoss", "l1Loss", "huberLoss", "klDiv"])
      refuses(() => T([[1], [2], [3]])[loss](T([1, 2, 3])), /\[3, 1\].*\[3\]/s);
    near(T([1, 3]).mseLoss(2), 1);
  },
  "a mask for each sample, with as many samples as heads"() {
    const x = Tensor.ones([2, 2, 4]);
    refuses(() =>
      new nn.MultiheadAttention(4, 2).forward(
        x,
        x,
        x,
        true,
        T([
          [
            [0, 1],
            [0, 1],
          ],
          [
            [0, 0],
            [0, 0],
          ],
        ]),
      ),
    );
  },
  "misspelt and misplaced options"() {
    const w = P([[1, 2]]);
    refuses(() => w.crossEntropy([1], { ignore_index: 1 }), /ignoreIndex/);
    refuses(() => new Optim.AdamW([w], { weight_decay: 0.5 }), /weightDecay/);
    refuses(() => new Optim.Adam([w], { learningRate: 0.1 }), /lr/);
    refuses(() => new Optim.Adam([w], 0.1));
    refuses(() => new Tensor([1], { requires_grad: true }), /requiresGrad/);
    refuses(() => new data.DataLoader(w, { batch_size: 2 }), /batchSize/);
    refuses(() => w.sum(1, { keepdim: false }));
    assert.equal(new Optim.SGD([{ params: [w], name: "head" }]).paramGroups[0].name, "head");
  },
  "a tensor compared as a number"() {
    assert(T(9) < T(10) && T([0.5]) < 1);
    refuses(() => T([1, 2]) < 3);
  },
  "init on a view"() {
    const bias = Tensor.zeros([4]);
    nn.init.ones(bias.slice([[2, 4]]));
    near(bias, [0, 0, 1, 1]);
  },
  "an optimizer with nothing to train"() {
    refuses(() => new Optim.Adam([]));
  },
  "an optimizer behind a Proxy"() {
    const w = P([1]);
    w.sum().backward();
    new Proxy(new Optim.Adam([w], { lr: 0.5 }), {}).step();
    near(w, [0.5]);
  },
  "a step that throws"() {
    const w = P([1, 2]);
    void w.value;
    w.grad = T([1, Infinity]);
    refuses(() => detectAnomaly(() => new Optim.Adam([w]).step()));
    assert.deepEqual([...w.value], w.val());
  },
  "centred RMSprop on a steady gradient"() {
    const w = Tensor.zeros([1000], { requiresGrad: true }),
      optimizer = new Optim.RMSprop([w], { centered: true, alpha: 0.9 });
    for (let step = 0; step < 400; step++) {
      w.grad = Tensor.linspace(0.1, 3, 1000);
      optimizer.step();
    }
    near(w.isFinite().sum(), 1000);
  },
  "SequentialLR from a later epoch"() {
    const make = (lastEpoch) => {
      const optimizer = new Optim.SGD([P([1])], { lr: 1 });
      const parts = [
        new LRScheduler.LinearLR(optimizer, 0.1, 1, 3),
        new LRScheduler.CosineAnnealingLR(optimizer, 7),
      ];
      return [optimizer, new LRScheduler.SequentialLR(optimizer, parts, [3], lastEpoch)];
    };
    near(rates(...make(5), 3), rates(...make(-1), 9).slice(6));
  },
  "a schedule made after loading"() {
    const [first, second] = [0, 1].map(() => new Optim.SGD([P([1])], { lr: 1 })),
      schedule = new LRScheduler.CosineAnnealingLR(first, 10);
    rates(first, schedule, 6);
    io.saveCheckpoint(file("run"), { optimizer: first });
    io.loadCheckpoint(file("run"), { optimizer: second });
    near(
      rates(second, new LRScheduler.CosineAnnealingLR(second, 10, 0, 5), 3),
      rates(first, schedule, 3),
    );
  },
  "running statistics keep their identity"() {
    const layer = new nn.BatchNorm(1),
      listed = nn.state.getParameters(layer);
    Tensor.training = true;
    layer.forward(T([[10], [12]]));
    near(listed[2], [1.1]);
  },
  "running statistics are never trained"() {
    const layer = new nn.BatchNorm(1),
      listed = nn.state.getParameters(layer);
    for (const tensor of listed) tensor.requiresGrad = true;
    layer
      .forward(T([[10], [12]]))
      .sum()
      .backward();
    new Optim.SGD(listed, { lr: 0.1 }).step();
    near([layer.runningMean.val(), layer.runningVar.val()], [0, 1]);
  },
  "weights under PyTorch's names"() {
    const model = new nn.Sequential([new nn.BatchNorm(1)]);
    nn.state.loadStateDict(model, {
      "0.weight": T([7]),
      "0.bias": T([0]),
      "0.running_mean": T([10]),
      "0.running_var": T([4]),
      "0.num_batches_tracked": T(5),
    });
    near(model.forward(T([[12]])), [7]);
  },
  "weights under other names"() {
    const model = { fc: new nn.Linear(2, 1) };
    refuses(
      () => nn.state.loadStateDict(model, { "module.fc.weight": [[1, 1]], "module.fc.bias": [7] }),
      /module\.fc\.weight/,
    );
    assert.deepEqual(nn.state.loadStateDict(model, { "fc.bias": [7] }), {
      missing: ["fc.weight"],
      unexpected: [],
    });
  },
  "layers in a Map"() {
    const [saved, loaded] = [0, 1].map(() => ({
      heads: new Map([["price", new nn.Linear(2, 1)]]),
    }));
    io.saveCheckpoint(file("run"), { model: saved });
    io.loadCheckpoint(file("run"), { model: loaded });
    near(loaded.heads.get("price").weight, saved.heads.get("price").weight.val(), 0);
  },
  "a model that shows no tensor"() {
    refuses(() =>
      io.saveCheckpoint(file("run"), {
        model: new (class {
          #layer = new nn.Linear(2, 1);
          run = (x) => this.#layer.forward(x);
        })(),
      }),
    );
  },
  "loading only weights leaves the generator alone"() {
    manualSeed(1);
    io.saveCheckpoint(file("run"), { model: new nn.Linear(2, 2) });
    const draw = (seed) => (
      manualSeed(seed),
      io.loadCheckpoint(file("run"), { model: new nn.Linear(2, 2) }),
      Tensor.rand([4]).val()
    );
    assert.notDeepEqual(draw(100), draw(200));
  },
  "a renamed class with a new field"() {
    const params = [P([1])];
    io.saveCheckpoint(file("run"), { optimizer: new (class Long extends Optim.Adam {})(params) });
    io.loadCheckpoint(file("run"), {
      optimizer: new (class a extends Optim.Adam {
        verbose = false;
      })(params),
    });
  },
  "a damaged checkpoint"() {
    const model = { weight: Tensor.ones([4096]) };
    io.saveCheckpoint(file("run"), { model });
    const bytes = fs.readFileSync(file("run"));
    fs.writeFileSync(file("run"), bytes.fill(0, bytes.length - 4096));
    refuses(() => io.loadCheckpoint(file("run"), { model }));
    near(model.weight.sum(), 4096);
  },
  "CSV with an index column"() {
    near(csv(",a,b\n0,0.5,1.5\n1,3.5,4.5\n").tensor, [0.5, 1.5, 3.5, 4.5]);
  },
  "CSV with large whole numbers"() {
    near(csv("time,v\n1700000001,1\n1700000002,2\n").tensor, [1700000001, 1, 1700000002, 2], 0);
  },
  "CSV with a row of missing cells"() {
    near(csv("a,b\n1,2\n,\n5,6\n", { missing: -1 }).tensor, [1, 2, -1, -1, 5, 6]);
  },
  "CSV with tabs around lists"() {
    near(csv("5\t10,20,30\n3\t40,50,60\n", { columns: [0], header: false }).tensor, [5, 3]);
  },
  "CSV aligned with spaces"() {
    near(
      csv(" 0.5   18.0  2\n12.25   0.0  7\n", { header: false }).tensor,
      [0.5, 18, 2, 12.25, 0, 7],
    );
  },
  "CSV with text, truth values and dates"() {
    const { tensor, categories } = csv(
      "size,kind,sold,day\n1.5,pear,True,1970-01-03\n2,fig,False,1970-02-01\n3,pear,True,1970-01-01\n",
    );
    near(tensor, [1.5, 1, 1, 2, 2, 0, 0, 31, 3, 1, 1, 0]);
    assert.deepEqual(categories, { kind: ["fig", "pear"] });
    refuses(() => csv("a,b\n1,2\n3,4O\n5,6\n"), /row 3/);
  },
};

test.each(Object.keys(cases))("%s", (name) => cases[name]());
