"use strict";
// Each fast path is really taken. Results cannot show that, since the slow path gives them too.

const { Optim, Tensor, autograd, clipGradNorm, clipGradValue, info, nn } = require("../../lib");
const { commandsOf, namesOf, pathsOf } = require("../support/commands");

const leaf = (...shape) => Tensor.randn(shape, { requiresGrad: true });

afterEach(() => {
  Tensor.training = false;
});

test("the log gives a command's name, device, dtype and shapes", () => {
  const [a, b] = [Tensor.ones([2, 3], { dtype: "float64" }), Tensor.ones([3])];
  expect(commandsOf(() => a.add(b))).toMatchObject([
    { name: "MAP:add", device: "cpu", inputs: [[2, 3], [3]], outputs: [[2, 3]] },
  ]);
});

test("views send nothing", () => {
  const x = leaf(4, 6);
  expect(
    namesOf(() =>
      x
        .reshape([2, 12])
        .transpose(0, 1)
        .slice([[1, 5]])
        .unsqueeze(0),
    ),
  ).toEqual([]);
});

describe("a layer is one command each way", () => {
  const cases = {
    softmax: ["SOFTMAX", (x) => x.softmax(-1)],
    layerNorm: ["ROW_NORM", (x, w) => x.layerNorm([16], w, w)],
    rmsNorm: ["ROW_NORM", (x, w) => x.rmsNorm([16], w)],
    groupNorm: ["GROUP_NORM", (x) => x.groupNorm(1)],
    attention: ["ATTENTION", (x) => x.scaledDotProductAttention(x, x, undefined, 0, true)],
    "attention with dropout": ["ATTENTION", (x) => x.scaledDotProductAttention(x, x, null, 0.5)],
    maxPool2d: ["MAX_POOL", (x) => x.maxPool2d(2)],
    avgPool2d: ["AVG_POOL", (x) => x.avgPool2d(2)],
  };
  test.each(Object.keys(cases))("%s", (name) => {
    const [kind, layer] = cases[name];
    const [x, w] = [leaf(2, 8, 16), leaf(16)];
    Tensor.training = true;
    let y;
    expect(namesOf(() => (y = layer(x, w)))).toEqual([kind]);
    expect(namesOf(() => y.backward())).toContain(`${kind}_BACKWARD`);
  });
});

test("a kernel that covers its image is a matrix product, in both directions", () => {
  const weight = leaf(4, 3, 2, 5);
  expect(namesOf(() => leaf(6, 3, 2, 5).conv2d(weight))).toContain("MATMUL");
  expect(namesOf(() => leaf(6, 4, 1, 1).convTranspose2d(weight))).toContain("MATMUL");
});

test.each([true, false])("batch norm reads its input in one command (training: %s)", (training) => {
  const [layer, x] = [new nn.BatchNorm(3), leaf(4, 3, 5)];
  Tensor.training = training;
  const large = commandsOf(() => layer.forward(x)).filter(({ inputs }) => inputs[0]?.[0] === 4);
  expect(large.map(({ name }) => name)).toEqual(["CHANNEL_NORM"]);
});

test("cross-entropy makes no softmax of its own", () => {
  const [logits, classes] = [leaf(8, 5), new Tensor([0, 1, 2, 3, 4, 0, 1, 2])];
  const names = namesOf(() => logits.crossEntropy(classes).backward());
  expect(names).toEqual(expect.arrayContaining(["CROSS_ENTROPY", "CROSS_ENTROPY_BACKWARD"]));
  expect(names).not.toContain("SOFTMAX");
});

test("softmax along columns moves nothing", () => {
  const x = leaf(2, 5, 64);
  expect(namesOf(() => x.softmax(1))).toEqual(["SOFTMAX"]);
});

test("a variance and a norm square their elements inside the sum", () => {
  const x = leaf(4, 50);
  expect(namesOf(() => x.var(1))).toEqual(["REDUCE", "MAP:sub", "REDUCE"]);
  expect(namesOf(() => x.norm(2, 1))[0]).toBe("REDUCE");
});

test.each([1, 3, 40])(
  "%d queries read a slice of a cache, in grouped heads, as it lies",
  (queries) => {
    const query = Tensor.randn([2, queries, 4, 16]).transpose(1, 2);
    const cache = Tensor.randn([2, 2, 100, 16]).slice([[], [], [0, 50]]);
    const mask = Tensor.ones([2, 1, 1, 100])
      .clone()
      .slice([[], [], [], [0, 50]]);
    const commands = commandsOf(() => query.attention(cache, cache, { mask, causal: true }));
    expect(commands.map(({ name }) => name)).toEqual(["ATTENTION"]);
    expect(commands[0].paths.includes("GEMV")).toBe(queries < 40);
  },
);

test("one query reads float16 keys and values as they lie", () => {
  const [query, cache] = [1, 100].map((length) => leaf(2, length, 16).cast("float16"));
  const commands = commandsOf(() => query.scaledDotProductAttention(cache, cache));
  const large = commands.filter(({ inputs }) =>
    inputs.some((shape) => shape?.length === 3 && shape[1] * shape[2] === 1600),
  );
  expect(large.map(({ name }) => name)).toEqual(["MATMUL", "MATMUL"]);
});

test("a recorded gradient of tanh is one op, and nothing is copied for a held intermediate", () => {
  const [x, gradOutput] = [leaf(4, 5), Tensor.randn([5, 4])];
  const held = x.tanh();
  const y = held.t();
  const names = namesOf(() => autograd.grad(y, x, { gradOutput, createGraph: true }));
  expect(names).toEqual(["MAP:tanhBackward"]);
  expect(held.grad).toBeUndefined();
});

const tally = (names, name) => names.filter((it) => it === name).length;

describe.each([
  ["LSTMCell", 2],
  ["GRUCell", 1],
])("a loop over %s", (kind, ops) => {
  function namesFor(batch, size) {
    const [cell, x] = [new nn[kind](size, size), Tensor.randn([batch, size])];
    return namesOf(() => {
      let state = [x, x];
      for (let step = 0; step < 20; step++) state = [cell.forward(x, ...state)].flat();
      state[0].sum().backward();
    });
  }

  test("leaves no product or gate outside its commands", () => {
    const names = namesFor(4, 32);
    expect(tally(names, "RECURRENCE")).toBe(20 * ops);
    expect(tally(names, "RECURRENCE_BACKWARD")).toBe(20 * ops);
    expect(names.filter((it) => /MATMUL|PRODUCT_SUM|sigmoid|tanh/.test(it))).toEqual([]);
  });

  test("sums the gradients of large weights over many steps at once", () => {
    expect(namesFor(2, 100)).toContain("PRODUCT_SUM");
  });
});

test("a weight that a loop uses on few rows has its gradient summed over many steps at once", () => {
  const weight = leaf(32, 32);
  let state = leaf(4, 32);
  for (let step = 0; step < 20; step++) state = state.linear(weight);
  expect(
    tally(
      namesOf(() => state.sum().backward()),
      "PRODUCT_SUM",
    ),
  ).toBe(1);
});

describe.each(["LSTM", "GRU"])("nn.%s", (kind) => {
  test("sends the same commands for any length, and one each way for a layer and direction", () => {
    const layer = new nn[kind](3, 5, { numLayers: 2, bidirectional: true, batchFirst: true });
    const [short, long] = [3, 30].map((steps) =>
      namesOf(() => layer.forward(leaf(100, steps, 3))[0].backward()).filter((it) => it !== "COPY"),
    );
    expect(long).toEqual(short);
    expect(["RECURRENCE", "RECURRENCE_BACKWARD"].map((it) => tally(long, it))).toEqual([4, 4]);
  });

  test("shares out samples if its weights are small, and otherwise units", () => {
    const [small, large] = [32, 300].map((size) =>
      pathsOf(() => new nn[kind](2, size).forward(leaf(30, 8, 2))),
    );
    expect(small).toContain("WHOLE_ROWS");
    expect(large).not.toContain("WHOLE_ROWS");
  });
});

test.each(["SGD", "Adam", "AdamW", "RMSprop", "Adagrad"])("%s steps in one command", (name) => {
  const params = [leaf(3), leaf(4, 5), leaf(2)];
  const optimizer = new Optim[name](params);
  for (const param of params) param.grad = Tensor.onesLike(param);
  optimizer.step();
  expect(namesOf(() => optimizer.step())).toEqual(["OPTIMIZER_STEP"]);
});

test("clipping takes all the gradients of one dtype in one command", () => {
  const params = ["float32", "float64", "float32", "float64"].map((dtype) => {
    const param = Tensor.randn([4, 5], { dtype, requiresGrad: true });
    param.square().sum().backward();
    return param;
  });
  const reads = (run) =>
    commandsOf(run)
      .filter(({ inputs }) => inputs[0]?.length === 2)
      .map(({ name }) => name);
  expect(reads(() => clipGradValue(params, 1))).toEqual(["CLIP", "CLIP"]);
  expect(reads(() => clipGradNorm(params, 1))).toEqual([
    "JOINT_NORM",
    "JOINT_NORM",
    "CLIP",
    "CLIP",
  ]);
});

describe.each([0, 1, 2])("an index expanded from dimension %i moves whole slices", (dim) => {
  const shape = [3, 4, 5].with(dim, 6);
  const vector = new Tensor([2, 0, 2, 1, 0, 2]).reshape([1, 1, 1].with(dim, 6));
  const ops = {
    gather: (x, index, src) => x.gather(dim, index).mul(src),
    scatterAdd: (x, index, src) => x.scatterAdd(dim, index, src),
  };
  test.each(Object.keys(ops))("%s", (name) => {
    const [x, src] = [leaf(3, 4, 5), leaf(...shape)];
    function results(index) {
      const y = ops[name](x, index, src);
      y.sin().sum().backward();
      return [y.val(), x.grad.val(), src.grad.val()];
    }
    const index = vector.expand(shape);
    const checks = commandsOf(() => results(index)).filter((it) => it.name === "CHECK_INDICES");
    expect(checks).toMatchObject([{ inputs: [[6]] }]);
    expect(results(index)).toEqual(results(index.contiguous()));
  });
});

describe("the CPU chooses the algorithm that is meant for the shape", () => {
  const randn = (...shape) => Tensor.randn(shape);
  const cases = [
    ["GEMV", () => randn(1, 256).linear(randn(256, 256))],
    ["GEMV", () => randn(256, 256).mv(randn(256))],
    ["FEW_ROWS", () => randn(16, 256).linear(randn(256, 256))],
    ["UNFOLDED", () => randn(1, 1, 6, 6).conv2d(randn(2, 1, 3, 3))],
    ["WIDENED", () => randn(4, 256).linear(randn(256, 256).cast("float16"))],
    ["FILTERED", () => randn(1000).topk(5)],
    ["WORDS", () => randn(64).cast("int32").add(1)],
    ["TRANSPOSED", () => randn(64, 64).t().contiguous()],
  ];
  if (info().blas === "builtin")
    cases.push(["SPARSE", () => randn(256, 256).sub(1).relu().linear(randn(256, 256))]);
  if (info().simd === "avx512")
    cases.push(["NARROWER", () => randn(3, 256).linear(randn(256, 256))]);

  test.each(cases)("%s: %p", (path, run) => {
    expect(pathsOf(run)).toContain(path);
  });

  test("a dense product skips nothing", () => {
    expect(pathsOf(() => randn(256, 256).linear(randn(256, 256)))).not.toContain("SPARSE");
  });
});
