"use strict";
// What random programs over [batch, rows, width] are made of.

const { Tensor, nn } = require("catniff-native");

const { writeStep } = require("./write-steps");

/** Each makes a function from earlier values, all [batch, rows, width], to another. */
const steps = [
  writeStep,
  (draw) => {
    const name = draw.oneOf(["tanh", "sigmoid", "relu", "neg", "sin", "silu", "abs", "clone"]);
    return (a) => a[name]();
  },
  (draw) => {
    const name = draw.oneOf(["add", "sub", "mul", "maximum"]);
    return (a, b) => a[name](b.tanh());
  },
  (draw) => {
    const [dim, name] = [draw.int(0, 2), draw.oneOf(["mean", "max"])];
    return (a, b) => a.sub(b[name](dim, true));
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a, b) => a.flip(dim).add(b);
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a, b) => {
      const [first, second] = [[0, 1], [1]].map((range) => [[], [], []].with(dim, range));
      return a.slice(second).cat(b.slice(first), dim);
    };
  },
  (draw) => {
    const dim = draw.int(0, 1);
    return (a, b) => a.transpose(dim, 2).reshape(a.shape).mul(b.sigmoid());
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a) => a.softmax(dim);
  },
  () => (a, b) => a.mul(b.index(0).tanh()),
  () => (a, b) => a.maskedFill(b.gt(0.1), 0.5),
  () => (a) => a.cast("float64").cos().cast(a.dtype),
  () => (a) => a.add(a.mul(3).detach().cast("int32").abs()).mul(0.25),
  () => (a) => a.dropout(0.25),
  () => (a, b) => a.lerp(b, a.sigmoid()),
  () => (a) => a.mul(a.tanh()),
  () => (a, b) => a.groupNorm(a.shape[1] % 2 ? 1 : 2, b.mean([0, 2]), b.max([0, 2])),
  () => (a) => a.instanceNorm(),
  () => (a) => {
    const layer = new nn.BatchNorm(a.shape[1], 1e-5, 0.1, true, true, a.device, a.dtype);
    layer.runningMean.replace(a.detach().mean([0, 2]));
    Tensor.training = false;
    const normed = layer.forward(a);
    Tensor.training = true;
    return normed;
  },
  () =>
    (a, _, { bias }) =>
      a.add(bias),
  () =>
    (a, _, { bias }) =>
      a.layerNorm(bias.shape, bias, bias),
  () =>
    (a, _, { weight, bias }) =>
      a.linear(weight, bias),
  () => (a, b) => a.matmul(a.transpose(1, 2).matmul(b).tanh()).tanh(),
  () => (a, b) => a.mul(Math.tanh(b.mean().item())),
  () =>
    (a, _, { shared }) => {
      shared.value[0] += 1;
      return a.add(shared.to(a.device));
    },
];

module.exports = {
  name: "rows",
  count: 24,
  steps,
  shapes: [
    [40, 64, 32],
    [8, 301, 33],
    [2, 1500, 24],
    [43, 37, 49],
  ],
  parameterShapes: ([, , width]) => ({ weight: [width, width], bias: [width] }),
  usualReports: [/^fused:$/m],
};
