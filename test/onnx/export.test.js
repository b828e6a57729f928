"use strict";
// What needs no ONNX runtime: the file's structure, the refusals, and that every op is accounted for.

const fs = require("node:fs");

const { Tensor, autograd, manualSeed, nn } = require("../../lib");
const { exportOnnx } = require("../../lib/onnx");
const { schema } = require("../../lib/onnx/schema");
const { forAll } = require("../ops/draw");
const { failure } = require("../support/errors");
const { folderPerTest } = require("../support/folders");
const programs = require("./programs");
const {
  isSizedByValues,
  onFirstRows,
  reasonFor,
  records,
  sampleOf,
  withRows,
} = require("./samples");

const inFolder = folderPerTest();

function exported(fn, examples = Tensor.randn([4, 4]), options = undefined) {
  exportOnnx(inFolder("model.onnx"), fn, examples, options);
  const Model = schema.lookupType("Model");
  return Model.toObject(Model.decode(fs.readFileSync(inFolder("model.onnx"))), {
    longs: Number,
    arrays: true,
  }).graph;
}

const shapesOf = (infos) =>
  Object.fromEntries(
    infos.map(({ name, type }) => [
      name,
      type.tensorType.shape.dim.map((it) => it.dimParam ?? it.dimValue),
    ]),
  );
const typesOf = (graph) => graph.node.map((node) => node.opType);

describe("the file", () => {
  test.each([1, 4])(
    "has named inputs and outputs, with a dynamic batch, from batch size %i",
    (batch) => {
      const layer = new nn.Linear(4, 3);
      const names = { inputNames: ["features"], outputNames: ["scores"] };
      const graph = exported((x) => layer.forward(x).relu(), [Tensor.randn([batch, 4])], names);
      expect(shapesOf(graph.input)).toEqual({ features: ["batch", 4] });
      expect(shapesOf(graph.output)).toEqual({ scores: ["batch", 3] });
      expect(typesOf(graph)).toEqual(["MatMul", "Add", "Relu", "Identity"]);
      const stored = graph.initializer.map(({ rawData }) => [
        ...new Float32Array(Uint8Array.from(rawData).buffer),
      ]);
      expect(stored).toEqual([layer.weight.t().val().flat(), layer.bias.val()]);
    },
  );

  test("names outputs by their keys, and gives other first dimensions their own axes if it can", () => {
    const fn = (nodes, ends, scale) => ({
      picked: nodes.index(ends).mul(scale),
      none: undefined,
      both: [nodes, nodes.cat(nodes)],
    });
    const graph = exported(fn, [Tensor.randn([5, 2]), new Tensor([0, 4, 1]), new Tensor(2)]);
    expect(shapesOf(graph.input)).toEqual({
      input_0: ["batch", 2],
      input_1: ["input_1_rows"],
      input_2: [],
    });
    expect(shapesOf(graph.output)).toEqual({
      picked: ["input_1_rows", 2],
      both_0: ["batch", 2],
      both_1: ["both_1_dim_0", 2],
    });
    const product = exported(
      (x, weight) => x.matmul(weight),
      [Tensor.randn([5, 2]), Tensor.randn([2, 3])],
    );
    expect(shapesOf(product.input)).toEqual({ input_0: ["batch", 2], input_1: [2, 3] });
  });

  test("holds what does not depend on the inputs as one constant, and nothing that is not used", () => {
    const weight = Tensor.rand([4]);
    const graph = exported((x) => {
      x.cos();
      return x.mul(weight.erfinv().sin()).add(weight.erfinv().sin());
    });
    expect(typesOf(graph)).toEqual(["Mul", "Add", "Identity"]);
    expect(graph.initializer).toHaveLength(1);
  });

  test("can be made of a long loop", () => {
    const graph = exported((x) => Array.from({ length: 3000 }).reduce((y) => y.sin(), x));
    expect(graph.node).toHaveLength(3001);
  });

  test.each(Object.keys(programs))("can be made of %s", (name) => {
    expect(exported(programs[name]()).output).not.toHaveLength(0);
  });
});

describe("a refusal", () => {
  const state = Tensor.zeros([4]);
  const training = (layer) => (x) => layer.train().forward(x);
  const counter =
    (fn, calls = 0) =>
    (x) =>
      fn(x, calls++);
  const filled = (x) => new Tensor(new Float32Array(x.numel), { shape: x.shape });

  test("sees a rounded half of the batch, even if fn fails on fewer rows than an odd example's", () => {
    const fn = (x) => x.narrow(0, 0, Math.floor(x.shape[0] / 2)).add(x.select(0, 2));
    expect(() => exported(fn, Tensor.randn([3, 4]))).toThrow(
      failure("EXPORT", /narrow has a number/),
    );
  });

  test.each(
    [
      [
        "a branch on a value",
        (x) => (x.sum().item() > 0 ? x : x.neg()),
        /item reads values .*from sum/,
      ],
      ["val()", (x) => new Tensor(x.val()), /val reads/],
      ["a typed array", (x) => new Tensor(x.exp().value), /value reads .*from exp/],
      ["toTypedArray()", (x) => new Tensor(x.toTypedArray()), /toTypedArray reads/],
      [
        "a read of what was written",
        (x) => x.add(Tensor.zeros([4]).copy_(x.sum(0)).val()),
        /val reads .*from copy_/,
      ],
      ["a shape that follows values", (x) => x.add(x.nonzero().shape[0]), /nonzero gives a shape/],
      [
        "a count of classes that follows values",
        (x) => x.argmax(1).oneHot(),
        /oneHot gives a shape/,
      ],
      ["a random draw", (x) => x.add(Tensor.randnLike(x)), /randnLike draws random/],
      ["Math.random()", (x) => x.add([Math.random()]), /add takes data .* differently/],
      ["a random number", (x) => x.add(Math.random()), /add has a number that is/],
      ["dropout in training", training(new nn.Dropout(0.5)), /dropout is in training/],
      ["gradients", (x) => autograd.grad(x.sum(), [x.withGrad(true)]), /grad takes gradients/],
      ["backward()", (x) => x.sum().backward(), /backward takes gradients/],
      [
        "tangents",
        (x) => autograd.jvp((it) => it.sin(), state, x.sum(0))[1],
        /jvp takes derivatives/,
      ],
      [
        "a write to the model",
        (x) => state.narrow(0, 0, 4).copy_(x.sum(0)),
        /copy_ changes a tensor/,
      ],
      ["a replaced state", (x) => state.replace(x.sum(0)), /replace changes a tensor/],
      ["a write to a typed array", (x) => filled(x).copy_(x), /copy_ writes .* typed array/],
      [
        "a batch size in a shape",
        (x) => x.reshape([4, 2, 2]),
        /batch size, 4, but not at 17.* reshape/,
      ],
      [
        "one that a -1 hides",
        (x) => x.cat(x, 1).reshape([4, -1]),
        /reshape has the example's batch size, 4/,
      ],
      [
        "a multiple of it",
        (x) => x.cat(x, 1).repeat([1, 2]).reshape([8, -1]),
        /reshape has the example's batch size, 4/,
      ],
      [
        "a step that is infinite for one row",
        (x) => Tensor.linspace(0, 1, x.shape[0]),
        /linspace has a number/,
      ],
      ["one in a constant", (x) => x.add(Tensor.ones([4, 4])), /not at 17.* add/],
      ["a list for each row", (x) => x.add(filled(x)), /add takes data of shape \[4, 4\]/],
      [
        "a loop over the rows",
        (x) => x.unbind().reduce((sum, row) => sum.add(row)),
        /branch or loop/,
      ],
      [
        "a branch for one row",
        (x) => (x.shape[0] === 1 ? x.sin() : x.cos()),
        /cos .* batch size 4.* sin .* batch size 1/,
      ],
      ["a branch for many", (x) => x.sum(x.shape[0] > 8 ? 0 : 1), /sum has a number that is 1, 0/],
      [
        "a size with no formula",
        (x) => x.div(Math.sqrt(x.shape[0])),
        /div has a number .* no multiple/,
      ],
      ["a squeeze() that others read", (x) => x.squeeze().sum(0), /squeeze also drops the batch/],
      ["state in JavaScript", counter((x, calls) => (calls > 0 ? x : x.neg())), /keep state/],
      [
        "a refusal that was caught",
        (x) => {
          try {
            return x.erfinv();
          } catch {
            return x;
          }
        },
        /erfinv/,
        [[0.5]],
      ],
      [
        "an export in an export",
        (x) => exportOnnx(inFolder("inner"), (it) => it, x),
        /inside another/,
      ],
    ].map(([name, fn, message, example]) => ({ name, fn, message, example })),
  )("names the op, for $name", ({ fn, message, example }) => {
    fs.writeFileSync(inFolder("model.onnx"), "earlier");
    expect(() => exported(fn, example && new Tensor(example))).toThrow(failure("EXPORT", message));
    expect(fs.readdirSync(inFolder())).toEqual(["model.onnx"]);
    expect(fs.readFileSync(inFolder("model.onnx"), "utf8")).toBe("earlier");
    expect(state.val()).toEqual([0, 0, 0, 0]);
  });

  test("leaves running statistics, the random state and the examples as they were", () => {
    const [norm, example] = [new nn.BatchNorm(4).train(), Tensor.ones([4, 4])];
    manualSeed(3);
    const next = Tensor.rand([2]).val();
    manualSeed(3);
    expect(() => exported((x) => norm.forward(x.fill_(2)), example)).toThrow(
      failure("EXPORT", /BatchNorm is in training/),
    );
    expect(() => exported((x) => Tensor.randLike(x), example)).toThrow(
      failure("EXPORT", /randLike/),
    );
    expect([norm.runningMean.sum().item(), norm.numBatchesTracked, example.max().item()]).toEqual([
      0, 0, 1,
    ]);
    expect(Tensor.rand([2]).val()).toEqual(next);
  });

  test("is what a function gets that uses the example, and not its argument", () => {
    const example = Tensor.ones([1, 4]);
    expect(() => exported(() => example.exp(), example)).toThrow(
      failure("EXPORT", /exp takes an example input itself/),
    );
  });

  const [same, x] = [(it) => it, Tensor.ones([2, 4])];
  test.each([
    ["TYPE", /fn/, [null, x]],
    ["TYPE", /exampleInputs .* has 1/, [same, [1]]],
    ["TYPE", /use inputNames/, [same, x, { input_names: ["a"] }]],
    ["TYPE", /must hold names, not 1/, [same, x, { outputNames: [1] }]],
    ["VALUE", /2 names, for 1 inputs/, [same, x, { inputNames: ["a", "b"] }]],
    ["VALUE", /named "a"/, [same, x, { inputNames: ["a"], outputNames: ["a"] }]],
    ["TYPE", /not 3 at "size"/, [(it) => ({ it, size: 3 }), x]],
    ["TYPE", /no tensor/, [() => [], x]],
    ["TYPE", /synchronous/, [async (it) => it, x]],
    ["SHAPE", /no rows/, [same, Tensor.ones([0, 4])]],
    ["SHAPE", /^matmul/, [(it) => it.matmul(it), x]],
  ])("of bad arguments is a %s error: %s", (kind, message, args) => {
    expect(() => exportOnnx(inFolder("model.onnx"), ...args)).toThrow(failure(kind, message));
    expect(fs.readdirSync(inFolder())).toEqual([]);
  });
});

// A new op fails here until it has a rule in lib/onnx/ops, or a row in REFUSED.
test.each(records)("$name is exported, or listed as refused", (record) => {
  let outcome;
  forAll(record.name, 12, (draw) => {
    if (outcome) return;
    const { args, fn, tensors } = sampleOf(record, draw, ["float32"]);
    const inputs = tensors();
    if (isSizedByValues(record, args) || inputs.some((it) => it.numel === 0)) return;
    try {
      outcome = exported(onFirstRows(fn), withRows(inputs, 2));
    } catch (error) {
      outcome = error;
    }
  });
  const reason = reasonFor(record);
  expect(outcome).toEqual(
    reason ? failure("EXPORT", reason) : expect.objectContaining({ name: "main" }),
  );
});
