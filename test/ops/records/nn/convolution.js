"use strict";

const { at, build, product, reshape } = require("../../arrays");
const { tensor } = require("../../operands");

const { floor, max, min } = Math;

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

/** Runs a reference that needs a batch dimension on an input that may have none. */
function batched(x, rank, run) {
  if (x.shape.length === rank) return run(x);
  const result = run(reshape(x, [1, ...x.shape]));
  return reshape(result, result.shape.slice(1));
}

function conv1d(x, weight, bias, stride, padding, dilation, groups) {
  const flat = (array) => reshape(array, array.shape.toSpliced(2, 0, 1));
  return batched(x, 3, (lines) => {
    const settings = [[1, stride], [0, padding], [1, dilation], groups];
    const result = conv2d(flat(lines), flat(weight), bias, ...settings);
    return reshape(result, result.shape.toSpliced(2, 1));
  });
}

/** Each input element adds a copy of the kernel onto the output. */
function convTranspose2d(input, weight, bias, ...settings) {
  const [stride, padding, extra, [groups], dilation] = settings.map(pairOf);
  const [channels, groupOutputs, ...kernel] = weight.shape;
  return batched(input, 4, (x) => {
    const place = (axis, from, tap) => from * stride[axis] + tap * dilation[axis] - padding[axis];
    const [height, width] = [0, 1].map(
      (axis) =>
        place(axis, x.shape[2 + axis] - 1, kernel[axis] - 1) + 1 - padding[axis] + extra[axis],
    );
    const shape = [x.shape[0], groups * groupOutputs, height, width];
    const result = build(shape, ([, out]) => (bias ? bias.data[out] : 0));
    build(x.shape, (from) => {
      const [image, channel, row, column] = from;
      const value = at(x, from);
      const firstPlane = image * shape[1] + floor(channel / (channels / groups)) * groupOutputs;
      let tap = channel * groupOutputs * product(kernel);
      for (let plane = firstPlane; plane < firstPlane + groupOutputs; plane++) {
        for (let i = 0; i < kernel[0]; i++) {
          for (let j = 0; j < kernel[1]; j++, tap++) {
            const [down, right] = [place(0, row, i), place(1, column, j)];
            if (down < 0 || down >= height || right < 0 || right >= width) continue;
            result.data[(plane * height + down) * width + right] += value * weight.data[tap];
          }
        }
      }
    });
    return result;
  });
}

const anyBatch = (draw) => draw.oneOf([[], [1], [2], [2], [0]]);

function lineCall(draw, length, channels, domain) {
  const [groups, inChannels, outChannels] = [draw.int(1, 2), channels, draw.int(1, 3)];
  const [kernel, stride, padding, dilation] = [
    draw.int(1, 3),
    draw.int(1, 3),
    draw.int(0, 2),
    draw.int(1, 2),
  ];
  const fitted = max(length, dilation * (kernel - 1) + 1 - 2 * padding);
  return [
    tensor([...anyBatch(draw), groups * inChannels, fitted], domain),
    tensor([groups * outChannels, inChannels, kernel], domain),
    draw.maybe(tensor([groups * outChannels], domain)),
    ...[stride, padding, dilation, groups],
  ];
}

function transposedCall(draw, area, outChannels, domain) {
  const pair = (make) => [make(0), make(1)];
  const [groups, inChannels] = [draw.int(1, 2), draw.int(1, 2)];
  const [kernel, stride, dilation] = [3, 3, 3].map((most) => pair(() => draw.int(1, most)));
  const extra = pair((axis) => draw.int(0, max(stride[axis], dilation[axis]) - 1));
  const padding = pair((axis) => {
    const reach = (area[axis] - 1) * stride[axis] + (kernel[axis] - 1) * dilation[axis];
    return draw.int(0, min(3, floor((reach + extra[axis]) / 2)));
  });
  return [
    tensor([...anyBatch(draw), groups * inChannels, ...area], domain),
    tensor([groups * inChannels, outChannels, ...kernel], domain),
    draw.maybe(tensor([groups * outChannels], domain)),
    ...[stride, padding, extra, groups, dilation],
  ];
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
 * and the weight's gradient is summed in up to 16 parts. From 12 channels on, the direct algorithm
 * takes over, whose bands have 256 positions.
 */
const LARGE_SIZES = [
  [1, 1, 16, 3, 33, 31],
  [1, 1, 3, 7, 70, 45],
  [2, 2, 32, 5, 17, 16],
  [1, 1, 40, 2, 3, 260],
  [17, 1, 2, 17, 6, 7],
  [35, 2, 1, 3, 5, 9],
  [2, 12, 1, 1, 20, 33],
  [1, 1, 13, 21, 23, 24],
  [19, 2, 16, 16, 4, 5],
  [2, 1, 40, 24, 6, 7],
  [1, 1, 16, 16, 2, 260],
  [2, 1, 45, 67, 5, 6],
  [2, 1, 64, 100, 4, 7],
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
      ["VALUE", (t) => t(1, 1, 2, 2).conv2d(t(1, 1, 1, 1), null, 2, "same"), /"same" .* \[2, 2\]/],
      ["VALUE", (t) => t(1, 1, 2, 2).conv2d(t(1, 1, 1, 1), null, 1, "full"), /not "full"/],
    ],
  },
  {
    name: "conv1d",
    sample: (draw) => lineCall(draw, draw.int(1, 9), draw.int(1, 2)),
    large: (draw) =>
      lineCall(draw, draw.oneOf([33, 700]), draw.oneOf([3, 20]), { low: -1, high: 1 }),
    reference: conv1d,
    oneDtype: true,
    usesGemm: true,
    bad: [
      ["SHAPE", (t) => t(1, 2, 4).conv1d(t(1, 3, 2)), /\[1, 2, 4\] .* \[1, 3, 2\]/],
      ["SHAPE", (t) => t(1, 2).conv1d(t(1, 1, 3)), /\[1, 1, 3\].* \[1, 2\] with padding \[0\]/],
      ["SHAPE", (t) => t(1, 1, 2, 2).conv1d(t(1, 1, 1)), /at most 3 dimensions/],
      ["VALUE", (t) => t(1, 2).conv1d(t(1, 1, 1), null, 0), /stride \[0\]/],
      ["TYPE", (t) => t(1, 2).conv1d(t(1, 1, 1), null, [1, 1]), /stride must be a number/],
    ],
  },
  {
    name: "convTranspose2d",
    sample: (draw) => transposedCall(draw, [draw.int(1, 3), draw.int(1, 3)], draw.int(1, 2)),
    large: (draw) =>
      transposedCall(draw, [draw.oneOf([2, 9]), draw.oneOf([7, 17])], draw.oneOf([1, 5]), {
        low: -1,
        high: 1,
      }),
    reference: convTranspose2d,
    oneDtype: true,
    usesGemm: true,
    bad: [
      ["SHAPE", (t) => t(2, 4, 4).convTranspose2d(t(3, 2, 2, 2)), /\[2, 4, 4\] .* \[3, 2, 2, 2\]/],
      ["SHAPE", (t) => t(1, 2, 2).convTranspose2d(t(1, 2, 1, 1), t(1)), /bias \[1\] .* 2 output/],
      ["SHAPE", (t) => t(1, 2, 2).convTranspose2d(t(1, 1, 1, 1), null, 1, 1), /no output/],
      ["VALUE", (t) => t(1, 2, 2).convTranspose2d(t(1, 1, 1, 1), null, 2, 0, 2), /outputPadding/],
      ["SIZE", (t) => t(1, 2, 2).convTranspose2d(t(1, 1, 1, 1), null, 2 ** 30), /1073741825/],
    ],
  },
];
