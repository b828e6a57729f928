"use strict";

const { build } = require("../arrays");
const { tensor } = require("../operands");

const { floor, max } = Math;

const pairOf = (setting) => (Array.isArray(setting) ? setting : [setting, setting]);

function conv2d(x, weight, bias, ...settings) {
  const [stride, padding, dilation, [groups]] = settings.map(pairOf);
  const [images, channels, height, width] = x.shape;
  const [outChannels, groupChannels, kernelHeight, kernelWidth] = weight.shape;
  const outSize = (axis) => {
    const reach = dilation[axis] * (weight.shape[2 + axis] - 1) + 1;
    return floor((x.shape[2 + axis] + 2 * padding[axis] - reach) / stride[axis]) + 1;
  };
  return build([images, outChannels, outSize(0), outSize(1)], ([image, out, row, column]) => {
    const firstPlane = image * channels + floor(out / (outChannels / groups)) * groupChannels;
    let tap = out * groupChannels * kernelHeight * kernelWidth;
    let total = bias ? bias.data[out] : 0;
    for (let plane = firstPlane; plane < firstPlane + groupChannels; plane++) {
      for (let i = 0; i < kernelHeight; i++) {
        for (let j = 0; j < kernelWidth; j++, tap++) {
          const down = row * stride[0] + i * dilation[0] - padding[0];
          const right = column * stride[1] + j * dilation[1] - padding[1];
          if (down < 0 || down >= height || right < 0 || right >= width) continue;
          total += x.data[(plane * height + down) * width + right] * weight.data[tap];
        }
      }
    }
    return total;
  });
}

function callFor(draw, [images, groups, inChannels, outChannels, ...area], kernel, domain) {
  const setting = (least, most) => {
    const pair = [draw.int(least, most), draw.int(least, most)];
    return draw.oneOf([least, pair[0], pair]);
  };
  const [stride, padding, dilation] = [setting(1, 3), setting(0, 2), setting(1, 2)];
  const fitted = area.map((size, axis) =>
    max(size, pairOf(dilation)[axis] * (kernel[axis] - 1) + 1 - 2 * pairOf(padding)[axis]),
  );
  return [
    tensor([images, groups * inChannels, ...fitted], domain),
    tensor([groups * outChannels, inChannels, ...kernel], domain),
    draw.maybe(tensor([groups * outChannels], domain)),
    ...[stride, padding, dilation, groups],
  ];
}

/**
 * Images, groups, channels in and out per group, height and width. A band holds 256 KB of patches,
 * and the weight's gradient is summed in up to 16 parts.
 */
const LARGE_SIZES = [
  [1, 1, 16, 3, 33, 31],
  [1, 1, 3, 7, 70, 45],
  [2, 2, 32, 5, 17, 16],
  [1, 1, 40, 2, 3, 260],
  [17, 1, 2, 17, 6, 7],
  [35, 2, 1, 3, 5, 9],
  [2, 12, 1, 1, 20, 33],
];

module.exports = [
  {
    name: "conv2d",
    sample(draw) {
      const channels = [draw.int(1, 2), draw.int(1, 2), draw.int(1, 3)];
      const sizes = [draw.oneOf([1, 2, 1, 2, 0]), ...channels, draw.size(1), draw.size(1)];
      return callFor(draw, sizes, [draw.int(1, 3), draw.int(1, 3)]);
    },
    large(draw) {
      const kernel = draw.oneOf([
        [3, 3],
        [3, 3],
        [1, 1],
        [2, 5],
      ]);
      return callFor(draw, draw.oneOf(LARGE_SIZES), kernel, { low: -1, high: 1 });
    },
    reference: conv2d,
    oneDtype: true,
    usesGemm: true,
    bad: [
      ["SHAPE", (t) => t(1, 2, 4, 4).conv2d(t(1, 3, 2, 2)), /\[1, 2, 4, 4\] .* \[1, 3, 2, 2\]/],
      ["SHAPE", (t) => t(1, 1, 2, 2).conv2d(t(1, 1, 3, 3)), /\[1, 1, 3, 3\].* \[1, 1, 2, 2\]/],
      ["SHAPE", (t) => t(1, 1, 2, 2).conv2d(t(2, 1, 1, 1), t(3)), /bias \[3\]/],
      ["VALUE", (t) => t(1, 1, 2, 2).conv2d(t(1, 1, 1, 1), null, 0), /stride \[0, 0\]/],
    ],
  },
];
