"use strict";
// What values recorded from PyTorch do not show: parameters, randomness, refusals and cost.

const { Tensor, manualSeed, nn, profile } = require("../../lib");
const { failure } = require("../support/errors");
const { valuesOf } = require("../support/values");

const shapesOf = (layer) =>
  Object.keys(nn.state.getStateDict(layer)).map((name) => [name, layer[name].shape]);

beforeEach(() => manualSeed(0));
afterEach(() => Object.assign(Tensor, { training: false, createGraph: false }));

test.each([
  ["Conv1d", [8, 64, 4, 1, 0, 1, 2], [64, 4, 4], 1 / 4],
  ["ConvTranspose2d", [64, 8, [1, 4], 1, 0, 0, 2], [64, 4, 1, 4], 1 / 4],
  ["LSTM", [5, 64], [256, 5], 1 / 8],
  ["GRU", [5, 64], [192, 5], 1 / 8],
])("%s starts within PyTorch's bounds", (name, args, shape, bound) => {
  const [weight] = nn.state.getParameters(new nn[name](...args));
  expect([weight.shape, weight.requiresGrad]).toEqual([shape, true]);
  expect(weight.abs().max().val() / bound).toBeCloseTo(0.995, 2);
});

test("Dropout drops only in training", () => {
  const [layer, x] = [new nn.Dropout(0.75), Tensor.ones([4000])];
  expect(layer.forward(x)).toBe(x);
  Tensor.training = true;
  const dropped = layer.forward(x);
  expect(new Set(valuesOf(dropped))).toEqual(new Set([0, 4]));
  expect(dropped.mean().val()).toBeCloseTo(1, 0);
});

test("Embedding's padding row starts at zero, and gets no gradient under either index", () => {
  const layer = new nn.Embedding(3, 1, { paddingIdx: -2 });
  expect(valuesOf(layer.weight).map((value) => value === 0)).toEqual([false, true, false]);
  for (const indices of [[0, 1, -2, 2, 2], new Tensor([0, 1, 2, 2], { dtype: "uint8" })]) {
    layer.forward(indices).sum().backward();
    expect(valuesOf(layer.weight.grad)).toEqual([1, 0, 2]);
  }
  expect(layer.forward(1).val()).toEqual([0]);
  for (const paddingIdx of [3, -4, 0.5])
    expect(() => new nn.Embedding(3, 1, { paddingIdx })).toThrow(failure("INDEX", /of 3 rows/));
});

test("PReLU refuses an input with other channels", () => {
  const run = () => new nn.PReLU(2).forward(Tensor.ones([2, 1]));
  expect(run).toThrow(failure("SHAPE", /\[batch, 2, ...\], not \[2, 1\]/));
});

test("MaxPool2d takes ceilMode where its method does", () => {
  expect(new nn.MaxPool2d(2, 2, 0, 1, true).forward(Tensor.ones([1, 3, 3])).shape).toEqual([
    1, 2, 2,
  ]);
});

test("a window of nothing but padding gives -Infinity and no gradient", () => {
  const x = Tensor.ones([2, 1, 1], { requiresGrad: true });
  const pooled = x.maxPool2d(2, 1, 1, 2);
  pooled.backward();
  expect([...valuesOf(pooled), ...valuesOf(x.grad)]).toEqual([-Infinity, -Infinity, 0, 0]);
});

test("cumsum's error does not grow with the length", () => {
  const sums = Tensor.full([2 ** 20], 0.1).cumsum(0);
  expect(sums.slice([[-1]]).val()).toEqual([Math.fround(0.1) * 2 ** 20]);
});

test("edge padding gives a copy, at any rank", () => {
  const x = new Tensor([1, 2, 3]);
  const padded = [
    [2, 1],
    [0, 0],
    [-1, 0],
  ].map((amounts) => x.pad(amounts, "reflect"));
  x.value.fill(0);
  expect(padded.map(valuesOf)).toEqual([
    [3, 2, 1, 2, 3, 2],
    [1, 2, 3],
    [2, 3],
  ]);
  const square = new Tensor([[1, 2]], { dtype: "uint8" }).pad([0, 1, 1, 0], "replicate");
  expect([square.dtype, ...square.shape]).toEqual(["uint8", 2, 3]);
  expect(valuesOf(square)).toEqual([1, 2, 2, 1, 2, 2]);
});

describe.each([
  ["LSTM", 8],
  ["GRU", 6],
])("%s", (name, rows) => {
  test("lists its parameters in PyTorch's order, however the options are given", () => {
    const group = (suffix, width) => [
      [`weightIH${suffix}`, [rows, width]],
      [`weightHH${suffix}`, [rows, 2]],
      [`biasIH${suffix}`, [rows]],
      [`biasHH${suffix}`, [rows]],
    ];
    const expected = [
      group("L0", 3),
      group("L0Reverse", 3),
      group("L1", 4),
      group("L1Reverse", 4),
    ].flat();
    expect(shapesOf(new nn[name](3, 2, 2, true, false, 0, true))).toEqual(expected);
    expect(shapesOf(new nn[name](3, 2, { numLayers: 2, bidirectional: true }))).toEqual(expected);
    const plain = new nn[name](3, 2, { bias: false, dtype: "float64" });
    expect(shapesOf(plain)).toEqual(expected.slice(0, 2));
    expect(plain.weightHHL0.dtype).toBe("float64");
  });

  test("drops between layers only, and only in training", () => {
    const x = Tensor.randn([3, 2, 3]);
    const [single, stacked] = [1, 2].map(
      (numLayers) => new nn[name](3, 2, { numLayers, dropout: 1 }),
    );
    const outputOf = (layer, input) => valuesOf(layer.forward(input)[0]);
    const evaluated = outputOf(single, x);
    expect(outputOf(stacked, x)).not.toEqual(outputOf(stacked, x.neg()));
    Tensor.training = true;
    expect(outputOf(single, x)).toEqual(evaluated);
    expect(outputOf(stacked, x)).toEqual(outputOf(stacked, x.neg()));
  });

  test("takes an empty batch", () => {
    expect(new nn[name](3, 2).forward(Tensor.zeros([4, 0, 3]))[0].shape).toEqual([4, 0, 2]);
  });

  test.each([false, true])("moves memory in proportion to the length, createGraph %s", (flag) => {
    const layer = new nn[name](3, 2);
    Tensor.createGraph = flag;
    const bytesFor = (steps) => {
      const [output] = layer.forward(Tensor.randn([steps, 2, 3]));
      return profile(() => output.backward()).ops.reduce((total, { bytes }) => total + bytes, 0);
    };
    expect(bytesFor(512) / bytesFor(64)).toBeLessThan(12);
  });
});

describe("nn.init", () => {
  // The fan-in is 300, and the fan-out 600.
  const weight = (dtype) => Tensor.zeros([100, 50, 2, 3], { requiresGrad: true, dtype });

  test.each([
    ["uniform", [-3, 3], Math.sqrt(3)],
    ["normal", [0, 2], 2],
    ["xavierUniform", [], Math.sqrt(2 / 900)],
    ["xavierNormal", [3], 3 * Math.sqrt(2 / 900)],
    ["kaimingUniform", [], Math.sqrt(2 / 300)],
    ["kaimingUniform_", [Math.sqrt(5)], Math.sqrt(1 / 900)],
    ["kaimingNormal", [0, "fanOut", "tanh"], 5 / 3 / Math.sqrt(600)],
    ["kaimingNormal_", [1, "fan_in", "leaky_relu"], Math.sqrt(1 / 300)],
  ])("%s %j has PyTorch's spread and shape", (name, args, deviation) => {
    const values = nn.init[name](weight(), ...args).div(deviation);
    expect(Math.abs(values.mean().val())).toBeLessThan(0.02);
    expect(Math.abs(values.std().val() - 1)).toBeLessThan(0.02);
    expect(values.abs().max().val() < 1.733).toBe(/uniform/i.test(name));
  });

  test.each([
    ["constant", [2.5], 2.5],
    ["ones", [], 1],
    ["zeros_", [], 0],
  ])("%s fills the tensor itself, which stays a leaf of its dtype", (name, args, value) => {
    const tensor = nn.init.normal(weight("float16"));
    expect(nn.init[name](tensor, ...args)).toBe(tensor);
    tensor.backward();
    expect([tensor.dtype, tensor.children, tensor.grad.shape]).toEqual([
      "float16",
      [],
      tensor.shape,
    ]);
    expect(new Set(valuesOf(tensor))).toEqual(new Set([value]));
  });

  test("calculateGain gives PyTorch's gains", () => {
    const names = ["linear", "conv_transpose2d", "sigmoid", "tanh", "relu", "leakyRelu", "selu"];
    const gains = [1, 1, 1, 5 / 3, Math.SQRT2, 1.41414285699784, 0.75];
    expect(names.map((it) => nn.init.calculateGain(it))).toEqual(
      gains.map((it) => expect.closeTo(it, 12)),
    );
    expect(nn.init.calculateGain("leakyRelu", 1)).toBe(1);
  });
});

const t = (...shape) => Tensor.zeros(shape);

test.each([
  ["SHAPE", /Conv1d: 3 and 4 .* 2 groups/, () => new nn.Conv1d(3, 4, 1, 1, 0, 1, 2)],
  ["VALUE", /ConvTranspose2d: kernelSize .* 3/, () => new nn.ConvTranspose2d(1, 1, [1, 1, 1])],
  ["VALUE", /returnIndices/, () => new nn.MaxPool2d(2, 2, 0, 1, true, false)],
  ["TYPE", /MaxPool2d: kernelSize/, () => new nn.MaxPool2d()],
  ["VALUE", /AdaptiveAvgPool2d: outputSize/, () => new nn.AdaptiveAvgPool2d([null, -1])],
  ["VALUE", /Dropout: p .* 1.5/, () => new nn.Dropout(1.5)],
  ["TYPE", /Flatten: /, () => new nn.Flatten().forward([1])],
  ["TYPE", /LSTM: .*"num_layers".*numLayers/, () => new nn.LSTM(1, 1, { num_layers: 2 })],
  ["VALUE", /GRU: hiddenSize/, () => new nn.GRU(1, 0)],
  ["SIZE", /GRU: numLayers/, () => new nn.GRU(1, 1, 2 ** 40)],
  ["SHAPE", /LSTM: .* 3\] .* \[5, 2, 4\]/, () => new nn.LSTM(3, 2).forward(t(5, 2, 4))],
  ["SHAPE", /at least one step/, () => new nn.GRU(3, 2).forward(t(0, 3))],
  ["TYPE", /pair/, () => new nn.LSTM(3, 2).forward(t(5, 3), t(1, 2))],
  ["SHAPE", /cell state of \[1, 2\]/, () => new nn.LSTM(3, 2).forward(t(5, 3), [t(1, 2), t(2)])],
  ["SHAPE", /\[1, 4, 2\], not \[1, 1, 2\]/, () => new nn.GRU(3, 2).forward(t(5, 4, 3), t(1, 1, 2))],
  ["SHAPE", /xavierNormal: .* \[3\]/, () => nn.init.xavierNormal(t(3))],
  ["VALUE", /mode .* "fanAvg"/, () => nn.init.kaimingNormal(t(3, 3), 0, "fanAvg")],
  ["VALUE", /"gelu"/, () => nn.init.calculateGain("gelu")],
  ["VALUE", /std/, () => nn.init.normal(t(3), 0, -1)],
  ["TYPE", /int32/, () => nn.init.uniform(t(3).cast("int32"))],
  ["SIZE", /3 and 0 cannot be reflected.* \[3\]/, () => t(3).pad([3, 0], "reflect")],
  ["SIZE", /leaves nothing/, () => t(3).pad([-2, -1], "replicate")],
  ["SIZE", /needs an edge/, () => t(0).pad([1, 0], "replicate")],
  ["VALUE", /pairs/, () => t(3).pad([1, 1, 1, 1], "replicate")],
])("refuses with %s %s", (kind, message, call) => {
  expect(call).toThrow(failure(kind, message));
});
