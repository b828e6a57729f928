"use strict";
// Convolutions, pools and interpolation.

const { computing, concat, countTo, mapRules } = require("../rule");

/** @import { Dim } from "../../formula" */
/** @import { Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */

const { ceil, floor, fround, max, min } = Math;

/** @type {(setting: any, axes?: number) => number[]} */
const perAxis = (setting, axes = 2) =>
  countTo(axes).map((axis) => Number([setting].flat().at(axis) ?? [setting].flat()[0]));

/** @type {(shape: readonly Dim[]) => number[]} */
const areaOf = (shape) => shape.slice(-2).map(Number);

/**
 * ONNX needs a batch dimension.
 * @type {(rank: number) => (rule: Rule) => Rule}
 */
const batched = (rank) => (rule) => (operands, args, step) => {
  const [x, ...rest] = operands;
  if (x.rank === rank) return rule(operands, args, step);
  const images = x.reshape([-1, ...x.sizes().slice(1 - rank)]);
  images.shape = [1, ...x.shape.slice(1 - rank)];
  return rule([images, ...rest], args, step).reshape(step.shape);
};

/** @type {Rule} */
function convolve([x, weight, bias], [stride, padding, dilation, group, isSame]) {
  const [strides, amounts, dilations] = [stride, padding, dilation].map((it) =>
    perAxis(it, x.rank - 2),
  );
  const totals = amounts.map((amount, axis) =>
    isSame ? dilations[axis] * (Number(weight.shape[2 + axis]) - 1) : 2 * amount,
  );
  const pads = [floor, ceil].flatMap((round) => totals.map((total) => round(total / 2)));
  return x.op("Conv", bias ? [weight, bias] : [weight], { strides, pads, dilations, group });
}

/** @type {Rule} */
function convTranspose2d([x, weight, bias], [stride, padding, extra, group, dilation]) {
  const [strides, [top, left], dilations, more] = [stride, padding, dilation, extra].map((it) =>
    perAxis(it),
  );
  if (more.every((amount, axis) => amount < strides[axis])) {
    const attributes = {
      strides,
      dilations,
      group,
      pads: [top, left, top, left],
      output_padding: more,
    };
    return x.op("ConvTranspose", bias ? [weight, bias] : [weight], attributes);
  }
  // ONNX Runtime adds less than a stride.
  const whole = x.op("ConvTranspose", [weight], { strides, dilations, group });
  const cropped = whole
    .op("Pad", [[0, 0, 0, 0, 0, 0, ...more]])
    .op("Pad", [[0, 0, -top, -left, 0, 0, -top, -left]]);
  return bias ? cropped.add(bias.unsqueeze(1, 2)) : cropped;
}

/**
 * A pool's attributes. Runtimes disagree on ceil_mode, so a last window that hangs over gets padding.
 * @type {(x: Value, args: any[], shape: Dim[], dilation?: unknown) => Record<string, number[]>}
 */
function windowsOf(x, [kernelSize, stride, padding], shape, dilation = 1) {
  const [kernel, strides, before, gaps] = [kernelSize, stride, padding, dilation].map((it) =>
    perAxis(it),
  );
  const after = areaOf(shape).map((count, axis) => {
    const reach = (count - 1) * strides[axis] + gaps[axis] * (kernel[axis] - 1) + 1;
    return max(before[axis], reach - before[axis] - areaOf(x.shape)[axis]);
  });
  return { kernel_shape: kernel, strides, pads: [...before, ...after] };
}

/** @type {Rule} */
function maxPool2d([x], args, { shape }) {
  const dilations = perAxis(args[4]);
  const { pads, ...windows } = windowsOf(x, args, shape, dilations);
  const fits = pads.every((amount, i) => amount < windows.kernel_shape[i % 2]);
  const images = fits
    ? x
    : x.op("Pad", [[0, 0, ...pads.slice(0, 2), 0, 0, ...pads.slice(2)], -Infinity]);
  const pool = (/** @type {Value} */ it) =>
    it.op("MaxPool", [], { ...windows, dilations, ...(fits && { pads }) });
  // Runtimes pass over a NaN, and start from the lowest finite number. So a second pool finds the
  // windows that have a NaN (2), or nothing but -Infinity (0).
  const kinds = pool(images.gt(-Infinity).to("float32").unless(images.op("IsNaN"), 2));
  return pool(images).unless(kinds.eq(2), NaN).unless(kinds.eq(0), -Infinity);
}

/** @type {Rule} */
function avgPool2d([x], args, { graph, shape }) {
  const [countsPadding, divisor] = args.slice(4);
  const windows = windowsOf(x, args, shape);
  const { kernel_shape: kernel, strides, pads } = windows;
  if (!countsPadding && divisor == null) return x.op("AveragePool", [], windows);
  const means = x.op("AveragePool", [], { ...windows, count_include_pad: 1 });
  if (divisor != null) return means.mul((kernel[0] * kernel[1]) / divisor);
  if (pads[0] === pads[2] && pads[1] === pads[3]) return means;
  // What hangs over the padding does not count.
  const [rows, columns] = areaOf(shape).map((count, axis) => {
    const end = areaOf(x.shape)[axis] + 2 * pads[axis];
    return countTo(count).map((i) => kernel[axis] / min(kernel[axis], end - i * strides[axis]));
  });
  return means.mul(
    graph.literal(
      rows.flatMap((row) => columns.map((it) => row * it)),
      x.dtype,
      areaOf(shape),
    ),
  );
}

/** @type {Rule} */
function adaptiveAvgPool2d([x], _, { shape }) {
  const [sizes, counts] = [areaOf(x.shape), areaOf(shape)];
  if (counts.every((count) => count === 1)) return x.op("GlobalAveragePool");
  const kernel = sizes.map((size, axis) => size / counts[axis]);
  if (kernel.every(Number.isInteger))
    return x.op("AveragePool", [], { kernel_shape: kernel, strides: kernel });
  return counts.reduce((part, count, i) => {
    const [axis, size] = [2 + i, sizes[i]];
    const windows = countTo(count).map((at) =>
      part.slice(axis, floor((at * size) / count), ceil(((at + 1) * size) / count)),
    );
    return concat(
      windows.map((window) => window.reduce("Mean", [axis])),
      axis,
    );
  }, x);
}

/** @type {Rule} By Gather, since Resize rounds its positions otherwise. */
function interpolate([x], [counts, factors, isLinear, alignsCorners], { graph }) {
  return /** @type {number[]} */ (counts).map(Number).reduce((part, count, i) => {
    const [axis, size] = [2 + i, Number(x.shape[2 + i])];
    if (count === size) return part;
    const step = factors[i] ? 1 / factors[i] : size / count;
    const take = (/** @type {number[]} */ points) =>
      part.op("Gather", [points.map((it) => min(floor(it), size - 1))], { axis });
    if (!isLinear)
      return take(
        countTo(count).map((at) => (count === 2 * size ? at / 2 : fround(fround(step) * at))),
      );
    const points = countTo(count).map((at) =>
      min(
        alignsCorners ? (at * (size - 1)) / max(count - 1, 1) : max(step * (at + 0.5) - 0.5, 0),
        size - 1,
      ),
    );
    const shape = [count, ...x.shape.slice(axis + 1).map(() => 1)];
    const shares = (/** @type {(point: number) => number} */ of) =>
      graph.literal(points.map(of), x.dtype, shape);
    const below = take(points).mul(shares((it) => 1 - (it % 1)));
    return below.add(take(points.map((it) => it + 1)).mul(shares((it) => it % 1)));
  }, x);
}

/** @type {Rules} */
const spatialRules = computing({
  conv1d: batched(3)(convolve),
  ...mapRules(
    { conv2d: convolve, convTranspose2d, maxPool2d, avgPool2d, adaptiveAvgPool2d },
    batched(4),
  ),
  interpolate,
});

module.exports = { spatialRules };
