"use strict";
// Sizes at which every multiprocessor of a large GPU loops over its grid. The emulation has two
// multiprocessors, and takes a few rows of each.

const { Tensor, cuda } = require("catniff-native");
const { compareDevices } = require("./compare");
const { inTraining, sample } = require("./samples/common");

const rows = (count) => (cuda.isEmulated() ? Math.ceil(count / 1000) + 1 : count);
const MATRIX = [rows(10_007), 1025];
const IMAGES = [rows(37), 16, rows(139), 131];
const HEADS = [3, rows(41), rows(1301), 64];

const indices = (count, size, device) =>
  Tensor.arange(0, count, 1, { dtype: "int32" }).mul(7).remainder(size).to(device);

test.each([
  sample("broadcast add and gelu", [MATRIX, [1025]], (x, b) => x.add(b).gelu()),
  sample("a transposed copy", [MATRIX], (x) => x.t().contiguous()),
  sample("means and maxima", [MATRIX], (x) => [x.mean(), x.mean(0), x.mean(1), x.argmax(0)]),
  sample("running sums", [MATRIX], (x) => [x.flatten().cumsum(0), x.cumsum(0)]),
  sample("softmax", [MATRIX], (x) => [x.softmax(1), x.logSoftmax(0)]),
  sample("layer norm", [MATRIX, [1025], [1025]], (x, w, b) => x.layerNorm([1025], w, b)),
  sample("cross-entropy", [[rows(211), 50_257]], (x, { device }) =>
    x.crossEntropy(indices(x.shape[0], 50_257, device), { reduction: "sum" }),
  ),
  sample("rows by index", [[97, 1025]], (x, { device }) => x.index(indices(MATRIX[0], 97, device))),
  sample("sort", [MATRIX], (x) => x.sort(), { grad: false, exact: true }),
  sample("dropout", [MATRIX], (x) => inTraining(() => x.dropout(0.3))),
  sample("a product", [MATRIX, [1025, 67]], (a, b) => a.matmul(b)),
  sample("convolution", [IMAGES, [16, 16, 3, 3]], (x, w) => x.conv2d(w, undefined, 1, 1)),
  sample("pooling", [IMAGES], (x) => [x.maxPool2d(2), x.avgPool2d(2)]),
  sample("causal attention", [HEADS, HEADS, HEADS], (q, k, v) =>
    q.scaledDotProductAttention(k, v, undefined, 0, true),
  ),
])("$name", (it) => compareDevices(it, "float32"));

// It needs 5 GB, and minutes in the emulation.
(cuda.isEmulated() ? test.skip : test)("a tensor can have more than 2^31 elements", () => {
  const count = 2 ** 31 + 9;
  const twos = Tensor.ones([count], { device: "cuda", dtype: "uint8" }).add(1);
  expect(twos.slice([[count - 2, count]]).val()).toEqual([2, 2]);
});
