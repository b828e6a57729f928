"use strict";
// Each algorithm of convolution, on shapes that are meant for it, against a sum over the taps.

const assert = require("node:assert/strict");
const { Tensor, autograd, getNumThreads, manualSeed, setNumThreads } = require("catniff-native");

const { pathsOf } = require("../support/commands");
const { assertClose, valuesOf } = require("../support/values");
const { forAll } = require("./draw");

const RUNS = 6;
const pairOf = (draw, least, most) => [draw.int(least, most), draw.int(least, most)];

/** `from` and `to` are the channels of a group. */
const LAYERS = {
  WINOGRAD: (draw) => ({
    ...draw.oneOf([
      { images: draw.int(4, 6), area: pairOf(draw, 17, 21), from: 32, to: draw.int(28, 70) },
      { images: 30, area: pairOf(draw, 7, 8), from: draw.int(44, 48), to: 48, padding: [1, 1] },
      // These suit the small tile, and have more channels than one block of a sum.
      { images: 140, area: [2, 2], from: draw.int(129, 140), to: 64, padding: [1, 1] },
      { images: 1, area: [10, draw.int(390, 400)], from: 29, to: 32 },
    ]),
    kernel: [3, 3],
  }),
  GROUPED: (draw) => ({
    images: draw.int(1, 3),
    area: draw.oneOf([pairOf(draw, 9, 12), [draw.int(40, 50), 37], [9, 130]]),
    groups: draw.oneOf([8, 16, 19, 43]),
    ...draw.oneOf([
      { from: 1, to: 1 },
      { from: draw.int(1, 2), to: draw.int(1, 2) },
    ]),
    kernel: draw.oneOf([[3, 3], [5, 5], pairOf(draw, 1, 4)]),
    stride: draw.oneOf([[1, 1], [2, 2], pairOf(draw, 1, 3)]),
    dilation: draw.oneOf([[1, 1], pairOf(draw, 1, 2)]),
  }),
  POINTWISE: (draw) => ({
    images: draw.int(1, 5),
    area: draw.oneOf([[8, 8], [16, draw.int(3, 40)], pairOf(draw, 19, 23)]),
    from: draw.oneOf([1, 7, 40, 270]),
    to: draw.oneOf([3, 33, 200]),
    kernel: [1, 1],
    padding: [0, 0],
  }),
  DIRECT: (draw) => ({
    images: draw.oneOf([1, 1, 3]),
    area: draw.oneOf([pairOf(draw, 24, 40), [100, draw.int(5, 7)]]),
    groups: draw.int(1, 2),
    from: draw.oneOf([30, 64, 77]),
    to: draw.oneOf([30, 48]),
    kernel: pairOf(draw, 2, 4),
    stride: [2, draw.int(1, 2)],
  }),
};

function layerFor(path, draw) {
  const plain = { groups: 1, stride: [1, 1], dilation: [1, 1], padding: pairOf(draw, 0, 2) };
  const layer = { ...plain, ...LAYERS[path](draw) };
  const { images, area, groups, from, to, kernel } = layer;
  manualSeed(draw.int(0, 1e6));
  const shapes = [[images, groups * from, ...area], [groups * to, from, ...kernel], [groups * to]];
  return { layer, operands: shapes.map((shape) => Tensor.uniform(shape, -1, 1)) };
}

function convolve({ stride, padding, dilation, groups }, [x, weight, bias]) {
  return x.conv2d(weight, bias, stride, padding, dilation, groups);
}

function sumOverTaps(layer, [x, weight, bias]) {
  const { images, groups, from, to, kernel, stride, padding, dilation } = layer;
  const padded = x.pad([padding[1], padding[1], padding[0], padding[0]]);
  const range = (axis, tap) => [
    tap * dilation[axis],
    padded.shape[2 + axis] - (kernel[axis] - 1 - tap) * dilation[axis],
    stride[axis],
  ];
  let total = bias.reshape([groups * to, 1, 1]);
  for (let row = 0; row < kernel[0]; row++) {
    for (let column = 0; column < kernel[1]; column++) {
      const pixels = padded.slice([[], [], range(0, row), range(1, column)]);
      const factors = weight.slice([[], [], [row, row + 1], [column, column + 1]]);
      const term = factors
        .reshape([groups, to, from])
        .matmul(pixels.reshape([images, groups, from, -1]));
      total = total.add(term.reshape([images, groups * to, ...pixels.shape.slice(2)]));
    }
  }
  return total;
}

/** y, the gradients for x and the weight, and the transposed convolution of y's gradient. */
function allSides(run, layer, operands, dtype) {
  const [x, weight, bias] = operands.map((it) => it.cast(dtype).detach().withGrad(true));
  const y = run(layer, [x, weight, bias]);
  const gradOutput = Tensor.arange(y.numel).sin().reshape(y.shape).cast(dtype);
  const [xGrad, weightGrad] = autograd.grad(y, [x, weight], { gradOutput });
  const shift = Tensor.linspace(-1, 1, x.shape[1]).cast(dtype);
  if (run === sumOverTaps) return [y, xGrad, weightGrad, xGrad.add(shift.reshape([-1, 1, 1]))];

  const { area, kernel, stride, padding, dilation, groups } = layer;
  const extra = area.map(
    (size, i) => (size + 2 * padding[i] - dilation[i] * (kernel[i] - 1) - 1) % stride[i],
  );
  const settings = [stride, padding, extra, groups, dilation];
  return [y, xGrad, weightGrad, gradOutput.convTranspose2d(weight, shift, ...settings)];
}

function assertSidesClose(layer, got, want) {
  for (const [i, side] of ["y", "x's gradient", "the weight's gradient", "transposed"].entries())
    assertClose(
      `${JSON.stringify(layer)}: ${side}`,
      valuesOf(got[i]),
      valuesOf(want[i]),
      "float32",
    );
}

function isRight(path, draw) {
  const { layer, operands } = layerFor(path, draw);
  let got;
  const paths = pathsOf(() => (got = allSides(convolve, layer, operands, "float32")));
  assert.equal(paths.filter((it) => it === path).length, 4, `${JSON.stringify(layer)}: ${paths}`);
  assertSidesClose(layer, got, allSides(sumOverTaps, layer, operands, "float64"));

  const threads = getNumThreads();
  for (const count of [1, 5]) {
    setNumThreads(count);
    const again = allSides(convolve, layer, operands, "float32");
    setNumThreads(threads);
    for (const [i, side] of again.entries()) assert.deepEqual(side.value, got[i].value);
  }
}

/** Transforms would spread it over a tile, and turn an infinity into NaN. */
function keepsSpecialValueInPlace(path, draw) {
  const { layer, operands } = layerFor(path, draw);
  const operand = draw.oneOf(operands.slice(0, 2));
  operand.value[draw.int(0, operand.numel - 1)] = draw.oneOf([Infinity, -Infinity, NaN]);
  assertSidesClose(
    layer,
    allSides(convolve, layer, operands, "float32"),
    allSides(sumOverTaps, layer, operands, "float64"),
  );
}

function check(path, property, runs) {
  const name = `${path}: ${property.name}`;
  return { name, run: () => forAll(name, runs, (draw) => property(path, draw)) };
}

module.exports = {
  algorithms: Object.keys(LAYERS).flatMap((path) => [
    check(path, isRight, RUNS),
    check(path, keepsSpecialValueInPlace, RUNS / 2),
  ]),
};
