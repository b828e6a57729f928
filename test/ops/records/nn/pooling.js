"use strict";

const { real } = require("../../../support/dtypes");
const { build, largest, mean, range, sum } = require("../../arrays");
const { tensor } = require("../../operands");

const { ceil, floor, max } = Math;

const pairOf = (setting) => (Array.isArray(setting) ? setting : [setting, setting]);

/** For each axis, each window's positions, down to the end of the padding. */
function slidingWindows({ shape }, ceilMode, ...settings) {
  return shape.slice(-2).map((size, axis) => {
    const [kernel, stride, padding, dilation] = settings.map((it) => pairOf(it)[axis]);
    const steps = (size + 2 * padding - dilation * (kernel - 1) - 1) / stride;
    return range((ceilMode ? ceil : floor)(steps) + 1)
      .map((i) => range(kernel).map((tap) => i * stride - padding + tap * dilation))
      .filter(([start]) => start < size)
      .map((positions) => positions.filter((position) => position < size + padding));
  });
}

/** `combine` gets the elements that a window shows, and its size with the padding. */
function pool(x, [rows, columns], combine) {
  const [height, width] = x.shape.slice(-2);
  const planes = x.data.length / (height * width);
  const { data } = build([planes, rows.length, columns.length], ([plane, i, j]) => {
    const values = [];
    for (const row of rows[i]) {
      for (const column of columns[j]) {
        if (row < 0 || row >= height || column < 0 || column >= width) continue;
        values.push(x.data[(plane * height + row) * width + column]);
      }
    }
    return combine(values, rows[i].length * columns[j].length);
  });
  return { shape: [...x.shape.slice(0, -2), rows.length, columns.length], data };
}

function maxPool2d(x, kernel, stride, padding, dilation, ceilMode) {
  return pool(x, slidingWindows(x, ceilMode, kernel, stride ?? kernel, padding, dilation), largest);
}

function avgPool2d(x, kernel, stride, padding, ceilMode, countsPadding, divisor) {
  return pool(
    x,
    slidingWindows(x, ceilMode, kernel, stride ?? kernel, padding, 1),
    (values, padded) => sum(values) / (divisor ?? (countsPadding ? padded : values.length)),
  );
}

function adaptiveAvgPool2d(x, outputSize) {
  const windows = x.shape.slice(-2).map((size, axis) => {
    const count = pairOf(outputSize)[axis] ?? size;
    const [start, end] = [(i) => floor((i * size) / count), (i) => ceil(((i + 1) * size) / count)];
    return range(count).map((i) => range(end(i)).slice(start(i)));
  });
  return pool(x, windows, mean);
}

const smallImages = (draw) => [
  ...draw.oneOf([[], [1], [2], [2], [0]]),
  draw.int(1, 2),
  draw.int(1, 6),
  draw.int(1, 11),
];

/** Rows shorter and longer than a vector, and enough of them for several tasks. */
const largeImages = (draw) =>
  draw.oneOf([
    [5, 6, 28, 28],
    [130, 14, 14],
    [3, 150, 7, 7],
    [1, 2, 67, 131],
    [3, 40, 35],
  ]);

/** The input, kernelSize, stride, padding and dilation. The 2 by 2 window has a path of its own. */
function windowedCall(draw, shape, kernels, mostDilation) {
  const pair = (make) => [make(0), make(1)];
  const halves = draw.int(0, 2) === 0;
  const kernel = halves ? 2 : pair(() => draw.oneOf(kernels));
  const stride = halves ? undefined : draw.maybe(pair(() => draw.int(1, 3)));
  const padding = halves ? 0 : pair((axis) => draw.int(0, floor(kernel[axis] / 2)));
  const dilation = halves ? 1 : pair(() => draw.int(1, mostDilation));
  // At least as large as the dilation too, or a window could show nothing but padding.
  const area = shape.slice(-2).map((size, axis) => {
    const [taps, margin, gap] = [kernel, padding, dilation].map((it) => pairOf(it)[axis]);
    return max(size, gap, gap * (taps - 1) + 1 - 2 * margin);
  });
  return [tensor([...shape.slice(0, -2), ...area]), kernel, stride, padding, dilation];
}

const maxCall = (draw, shape, kernels) => [...windowedCall(draw, shape, kernels, 2), draw.flag()];

const averageCall = (draw, shape, kernels) => [
  ...windowedCall(draw, shape, kernels, 1).slice(0, -1),
  ...[draw.flag(), draw.flag(), draw.oneOf([undefined, undefined, 3, -2])],
];

function adaptiveCall(draw, shape) {
  const size = () => draw.oneOf([1, 2, 3, 7, 14, null]);
  return [tensor(shape), draw.oneOf([1, 2, [size(), size()], [size(), size()], [0, 2]])];
}

module.exports = [
  {
    name: "maxPool2d",
    sample: (draw) => maxCall(draw, smallImages(draw), [1, 2, 3]),
    large: (draw) => maxCall(draw, largeImages(draw), [2, 3, 4]),
    reference: maxPool2d,
    exact: true,
    special: true,
    kinksAtTies: true,
    bad: [
      ["SHAPE", (t) => t(4, 4).maxPool2d(2), /at least 3 dimensions.* \[4, 4\]/],
      ["SHAPE", (t) => t(1, 2, 4).maxPool2d(3), /kernelSize \[3, 3\].* \[1, 2, 4\]/],
      ["SHAPE", (t) => t(1, 0, 4).maxPool2d(2, 1, 1), /\[1, 0, 4\] must not be 0/],
      ["VALUE", (t) => t(1, 4, 4).maxPool2d(3, 1, 2), /padding \[2, 2\] .* half/],
      ["VALUE", (t) => t(1, 4, 4).maxPool2d(2, [1, 0]), /stride \[1, 0\]/],
      ["VALUE", (t) => t(1, 4, 4).maxPool2d([2, 2, 2]), /one number or two/],
      ["SIZE", (t) => t(1, 4, 4).maxPool2d(2 ** 20, 1, 2 ** 19), /int32/],
      ["TYPE", (t) => t(1, 4, 4).maxPool2d(), /kernelSize/],
    ],
  },
  {
    name: "avgPool2d",
    sample: (draw) => averageCall(draw, smallImages(draw), [1, 2, 3]),
    large: (draw) => averageCall(draw, largeImages(draw), [2, 3, 4]),
    reference: avgPool2d,
    dtypeFor: real,
    special: true,
    bad: [
      ["VALUE", (t) => t(1, 4, 4).avgPool2d(2, 2, 0, false, true, 0), /divisorOverride/],
      ["VALUE", (t) => t(1, 4, 4).avgPool2d(0), /kernelSize \[0, 0\]/],
      ["VALUE", (t) => t(1, 4, 4).avgPool2d(2, 2, -1), /padding \[-1, -1\]/],
    ],
  },
  {
    name: "adaptiveAvgPool2d",
    sample: (draw) => adaptiveCall(draw, smallImages(draw)),
    large: (draw) => adaptiveCall(draw, largeImages(draw)),
    reference: adaptiveAvgPool2d,
    dtypeFor: real,
    special: true,
    bad: [
      ["VALUE", (t) => t(1, 4, 4).adaptiveAvgPool2d(-1), /outputSize \[-1, -1\]/],
      ["SHAPE", (t) => t(1, 4, 0).adaptiveAvgPool2d(1), /\[1, 4, 0\]/],
    ],
  },
];
