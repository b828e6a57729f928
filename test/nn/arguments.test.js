"use strict";
// Arguments and shapes that would otherwise be ignored, or be taken for something else.

const { Tensor, nn } = require("../../lib");
const { failure } = require("../support/errors");

const t = (...shape) => Tensor.ones(shape);
const attend = (batch, heads, ...rest) => {
  const x = t(batch, 2, 6);
  return new nn.MultiheadAttention(6, heads).forward(x, x, x, ...rest);
};

test.each([
  [
    "Linear",
    [2, 3, { bias: false }, "cpu"],
    /bias .* new nn.Linear\(inFeatures, outFeatures, bias,/,
  ],
  ["Linear", [2, 3, { bas: false }], /"bas" is not an option; use bias/],
  ["Linear", [2, 3, true, { bias: false }], /bias is given twice/],
  ["Linear", [2, { bias: false }], /outFeatures must be a finite number, not undefined/],
  ["Linear", [2, 3, "cuda"], /bias must be true or false, not "cuda"/],
  ["Embedding", [2, 3, { padding_idx: 0 }], /use paddingIdx/],
  ["LayerNorm", [4, t(1)], /eps cannot be a Tensor/],
  ["LayerNorm", [4, false], /eps .* false/],
  ["RMSNorm", [4, 1e-5, "false"], /elementwiseAffine/],
  ["BatchNorm", [4, 1e-5, false], /momentum/],
  ["InstanceNorm", [4, 1e-5, 0.1], /affine .* 0.1/],
  ["GroupNorm", [2, 4, 1e-5, false, "cpu", "half"], /"half" is not a dtype/],
  ["Conv2d", [1, 2, 3, { paddingMode: "reflect" }], /"paddingMode" is not an option/],
  ["ConvTranspose2d", [1, 2, 3, 1, "same"], /padding .* "same"/],
  ["ConvTranspose2d", [2, 2, 3, 1, 0, 0, 1, 2], /bias .* 2/],
  ["MaxPool2d", [2, 2, 0, 1, { ceilMode: "yes" }], /ceilMode/],
  ["AvgPool2d", [2, 2, 0, false, "no"], /countIncludePad/],
  ["AdaptiveAvgPool2d", [4, 6], /6 is one argument too many/],
  ["Upsample", [2, 2], /either size or scaleFactor/],
  ["Dropout", [0.5, { training: true }], /"training" is not an option/],
  ["Flatten", [{ startDim: "0" }], /startDim/],
  ["GRUCell", [2, 3, { bias: 2 }], /bias/],
  ["LSTM", [2, 3, { bidirectional: "false" }], /bidirectional/],
  ["GRU", [2, 3, { numLayers: 2 }, true], /numLayers cannot be an object/],
  ["MultiheadAttention", [4, 2, false], /dropout/],
  ["Sequential", [(x) => x, (x) => x], /callables must be an array/],
  ["Sequential", [[(x) => x], (x) => x], /too many/],
  ["Sequential", [[nn.Flatten]], /entry 0 is a class/],
  ["Sequential", [[null, [new nn.Flatten()]]], /entry 1 is an array/],
  ["Sequential", [[{ call: (x) => x }]], /entry 0 .* forward/],
  ["Sequential", [["relu"]], /entry 0 .* "relu"/],
])("new nn.%s refuses %j", (name, args, message) => {
  expect(() => new nn[name](...args)).toThrow(failure("TYPE", message));
});

test.each([
  ["Linear", [2, 3, { bias: false, dtype: "float64" }], [2, 3, false, undefined, "float64"]],
  ["Embedding", [2, 3, { dtype: "float16" }], [2, 3, undefined, "float16"]],
  ["Conv1d", [2, 2, 3, { groups: 2 }], [2, 2, 3, 1, 0, 1, 2]],
  ["Conv2d", [1, 2, { kernelSize: [3, 1], padding: 1 }], [1, 2, [3, 1], 1, 1]],
  ["Conv2d", [1, 2, 3, 2, { bias: false }], [1, 2, 3, 2, 0, 1, 1, false]],
  ["ConvTranspose2d", [1, 2, 3, { dilation: 2 }], [1, 2, 3, 1, 0, 0, 1, true, 2]],
  ["MaxPool2d", [{ kernelSize: 2, ceilMode: true }], [2, 2, 0, 1, true]],
  ["MaxPool2d", [2, 2, 0, 1, true, { returnIndices: false }], [2, 2, 0, 1, false, true]],
  ["AvgPool2d", [2, { divisorOverride: 3 }], [2, 2, 0, false, true, 3]],
  ["BatchNorm", [2, { momentum: 0.5, affine: false }], [2, 1e-5, 0.5, false]],
  ["InstanceNorm", [2, { affine: false }], [2, 1e-5, false]],
  ["GroupNorm", [1, 2, { eps: 0.1 }], [1, 2, 0.1]],
  ["LayerNorm", [2, { bias: false }], [2, 1e-5, true, false]],
  ["RMSNorm", [2, { eps: 0.1 }], [2, 0.1]],
  ["LSTMCell", [2, 3, { bias: false }], [2, 3, false]],
  ["GRU", [2, 3, 2, { batchFirst: true }], [2, 3, 2, true, true]],
  ["MultiheadAttention", [4, 2, { dropout: 0.1, batchFirst: true }], [4, 2, 0.1]],
  ["Dropout", [{ p: 0.1 }], [0.1]],
  ["Flatten", [{ endDim: 2 }], [1, 2]],
])("new nn.%s takes %j as it does %j", (name, byName, byPosition) => {
  expect(String(new nn[name](...byName))).toBe(String(new nn[name](...byPosition)));
});

test("a flag may be 0, 1 or null, as in catniff's scripts", () => {
  const hasBias = (flag) => new nn.Linear(1, 1, flag).bias !== undefined;
  expect([0, 1, null].map(hasBias)).toEqual([false, true, false]);
});

test("Sequential passes over falsy entries, and checks those added later", () => {
  const model = new nn.Sequential([false, (x) => x.add(1), null, undefined, 0]);
  expect(model.forward(t(1)).val()).toEqual([2]);
  model.callables.push([(x) => x]);
  expect(() => model.forward(t(1))).toThrow(failure("TYPE", /entry 5/));
});

test.each([
  ["RNNCell", [4, 1, 3], [[4, 5]]],
  ["GRUCell", [4, 3], [[4, 1, 5]]],
  [
    "LSTMCell",
    [4, 1, 3],
    [
      [4, 5],
      [4, 5],
    ],
  ],
  [
    "LSTMCell",
    [4, 3],
    [
      [4, 5],
      [4, 1],
    ],
  ],
])("%s refuses an input of %j with states of %j", (name, input, states) => {
  const step = () => new nn[name](3, 5).forward(...[input, ...states].map((it) => t(...it)));
  expect(step).toThrow(failure("SHAPE", /needs states of \[4, (1, )?5\]/));
});

describe("MultiheadAttention", () => {
  test.each([
    [[t(2, 2)], /needWeights cannot be a Tensor.*needWeights, attnMask/],
    [[{ isCausal: true }], /needWeights cannot be an object/],
    [[true, undefined, true, t(2, 2)], /isCausal/],
  ])("refuses a misplaced argument (%#)", (rest, message) => {
    expect(() => attend(1, 2, ...rest)).toThrow(failure("TYPE", message));
  });

  test.each([
    [3, 3, [3, 2, 2], /each sample or for each head.*\[3, 1, 2, 2\].*\[1, 3, 2, 2\]/],
    [4, 3, [4, 2, 2], /does not fit.*\[4, 1, 2, 2\].*\[1, 3, 2, 2\]/],
    [1, 1, [3, 1, 2, 2], /does not fit/],
  ])("with %d samples and %d heads refuses a mask of %j", (batch, heads, shape, message) => {
    for (const needWeights of [true, false])
      for (const mask of [t(...shape), t(...shape).val()])
        expect(() => attend(batch, heads, needWeights, mask)).toThrow(failure("SHAPE", message));
  });

  // The mask's second matrix, or its only one, hides the first key.
  test.each([
    [2, 2, [2, 1], [0, 0, 1, 1]],
    [2, 2, [1, 2], [0, 1, 0, 1]],
    [2, 2, [4], [0, 1, 0, 0]],
    [2, 2, [1], [1, 1, 1, 1]],
    [2, 3, [3], [0, 1, 0, 0, 1, 0]],
    [1, 2, [2], [0, 1]],
    [2, 1, [2], [0, 1]],
  ])("with %d samples and %d heads, masks of %j hide for %j", (batch, heads, leading, hidden) => {
    const mask = Tensor.zeros([...leading, 2, 2]);
    const start = Math.min(4, mask.numel - 4);
    mask.value.set([1, 0, 1, 0], start);
    const [, weights] = attend(batch, heads, true, mask, false);
    expect(
      weights
        .val()
        .flat()
        .map(([[first]]) => Number(first === 0)),
    ).toEqual(hidden);
  });
});

test('the padding "same" keeps the size of a convolution\'s input', () => {
  expect(new nn.Conv1d(1, 2, 4, 1, "same").forward(Tensor.ones([1, 5])).shape).toEqual([2, 5]);
  const dilated = new nn.Conv2d(1, 2, 3, { padding: "same", dilation: 2 });
  expect(dilated.forward(Tensor.ones([1, 1, 4, 5])).shape).toEqual([1, 2, 4, 5]);
});
