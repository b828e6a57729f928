"use strict";
// What random programs over images are made of.

const { Tensor, nn } = require("catniff-native");

const { writeStep } = require("./write-steps");

function batchNorm(images, isFrozen) {
  const layer = new nn.BatchNorm(
    images.shape[1],
    1e-5,
    0.1,
    true,
    true,
    images.device,
    images.dtype,
  );
  Tensor.training = !isFrozen;
  const normed = layer.forward(images);
  Tensor.training = true;
  return normed;
}

const CONVOLUTIONS = [
  (a, { filters }, bias) => a.conv2d(filters, bias, 1, 1),
  (a, { filters }, bias) => a.conv2d(filters, bias, 1, 2, 2),
  (a, { mixing }, bias) => a.conv2d(mixing, bias),
  (a, { depthwise }, bias) => a.conv2d(depthwise, bias, 1, 2, 1, a.shape[1]),
  (a, { filters }, bias) => {
    const outputPadding = a.shape.slice(2).map((size) => 1 - (size % 2));
    return a.conv2d(filters, bias, 2, 1).convTranspose2d(filters, bias, 2, 1, outputPadding);
  },
];

function convolution(draw) {
  const [convolve, hasBias] = [draw.oneOf(CONVOLUTIONS), draw.flag()];
  return (a, _, params) => convolve(a, params, hasBias ? params.bias.flatten() : undefined);
}

function normedConvolution(draw) {
  const [convolve, isFrozen] = [convolution(draw), draw.int(0, 4) === 0];
  const activation = draw.oneOf(["relu", "hardswish", "silu"]);
  return (...args) => batchNorm(convolve(...args), isFrozen)[activation]();
}

/** Its inner images are temporaries, whatever the rest of the program does. */
function residualBlock(draw) {
  const [convolve, second] = [CONVOLUTIONS[0], convolution(draw)];
  return (a, b, params) => second(batchNorm(convolve(a, params)).relu(), b, params).add(b);
}

/** Each makes a function from earlier values, all [batch, channels, height, width], to another. */
const steps = [
  writeStep,
  ...Array(3).fill(normedConvolution),
  ...Array(5).fill(residualBlock),
  convolution,
  convolution,
  () => (a, b) => a.add(b).relu(),
  () => (a, b) => a.mul(b.mean([2, 3], true).sigmoid()),
  () =>
    (a, b, { bias }) =>
      a.maskedFill(b.gt(0.5), 0).add(bias),
  (draw) =>
    draw.oneOf([
      (a) => a.dropout(0.25),
      (a, b) => a.flip(3).add(b.mean(1, true)),
      (a) => a.instanceNorm(),
      (a, b) => a.mul(Math.tanh(b.mean().item())),
    ]),
];

module.exports = {
  name: "images",
  count: 12,
  steps,
  shapes: [
    [16, 16, 16, 16],
    [12, 27, 17, 13],
    [4, 32, 23, 25],
    [70, 48, 5, 4],
  ],
  parameterShapes: ([, channels]) => ({
    filters: [channels, channels, 3, 3],
    mixing: [channels, channels, 1, 1],
    depthwise: [channels, 1, 5, 5],
    bias: [channels, 1, 1],
  }),
  usualReports: [/^channels last: [1-9]/m, /CONV CHANNEL_MOMENTS/],
};
