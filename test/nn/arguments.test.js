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
  ["Linear", [2, 3, { bias: false }], /bias .* new nn.Linear\(inFeatures, outFeatures, bias,/],
  ["Linear", [2, 3, "cuda"], /bias must be true or false, not "cuda"/],
  ["Embedding", [2, 3, { paddingIdx: 0 }], /device cannot be an object/],
  ["LayerNorm", [4, { eps: 0.1 }], /eps cannot be an object/],
  ["LayerNorm", [4, false], /eps .* false/],
  ["RMSNorm", [4, 1e-5, "false"], /elementwiseAffine/],
  ["BatchNorm", [4, 1e-5, false], /momentum/],
  ["InstanceNorm", [4, 1e-5, 0.1], /affine .* 0.1/],
  ["GroupNorm", [2, 4, 1e-5, false, "cpu", "half"], /"half" is not a dtype/],
  ["Conv2d", [1, 2, 3, { padding: 1 }], /stride .* kernelSize, stride, padding/],
  ["Conv1d", [1, 2, 3, 1, "same"], /padding .* "same"/],
  ["ConvTranspose2d", [2, 2, 3, 1, 0, 0, 1, 2], /bias .* 2/],
  ["MaxPool2d", [2, 2, 0, 1, { ceilMode: true }], /ceilMode/],
  ["AvgPool2d", [2, 2, 0, false, "no"], /countIncludePad/],
  ["AdaptiveAvgPool2d", [4, 6], /6 is one argument too many/],
  ["Dropout", [0.5, { training: true }], /inplace/],
  ["Flatten", [{ startDim: 0 }], /startDim/],
  ["GRUCell", [2, 3, { bias: false }], /bias/],
  ["LSTM", [2, 3, 2, { batchFirst: true }], /bias cannot be an object/],
  ["LSTM", [2, 3, { bidirectional: "false" }], /bidirectional/],
  ["GRU", [2, 3, { numLayers: 2 }, true], /true is one argument too many/],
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
