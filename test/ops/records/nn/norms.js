"use strict";

const { BatchNorm } = require("../../../../lib");
const { real } = require("../../../support/dtypes");
const { mapLines, mean, product, range, reshape, zip } = require("../../arrays");
const { tensor } = require("../../operands");
const { TILES, VECTORS } = require("../sizes");

/** Not tiny, so that a short line of nearly equal values stays well conditioned. */
const EPSILONS = [0.01, 0.3];

function normalized(array, dims, eps, centered = true) {
  return mapLines(array, dims, (line) => {
    const center = centered ? mean(line) : 0;
    const spread = Math.sqrt(mean(line.map((value) => (value - center) ** 2)) + eps);
    return line.map((value) => (value - center) / spread);
  });
}

function affine(array, weight, bias) {
  let result = array;
  if (weight) result = zip([result, weight], (value, factor) => value * factor);
  return bias ? zip([result, bias], (value, shift) => value + shift) : result;
}

const lastDims = (shape) => range(shape.length).map((i) => -1 - i);

function groupNorm(x, groups, weight, bias, eps) {
  const [images, channels, ...space] = x.shape;
  const rows = reshape(x, [images * groups, (channels / groups) * product(space)]);
  const byChannel = (array) => array && reshape(array, [channels, ...space.map(() => 1)]);
  return affine(reshape(normalized(rows, 1, eps), x.shape), byChannel(weight), byChannel(bias));
}

function rowNorm(name, parameterCount, reference) {
  const callFor = (draw, outer, inner) => [
    tensor([...outer, ...inner]),
    inner,
    ...range(parameterCount).map(() => draw.oneOf([tensor(inner), tensor(inner), undefined])),
    draw.oneOf(EPSILONS),
  ];
  return {
    name,
    sample: (draw) =>
      callFor(draw, draw.shape({ maxRank: 2 }), draw.shape({ minRank: 1, maxRank: 2 })),
    // The gradients of the parameters are summed in up to 128 parts.
    large: (draw) =>
      draw.flag()
        ? callFor(draw, [draw.oneOf([127, 129, 1500])], [draw.oneOf(VECTORS)])
        : callFor(draw, [draw.oneOf([1, 3, 19])], [draw.oneOf(TILES)]),
    reference,
    oneDtype: true,
    dtypeFor: real,
    bad: [["SHAPE", (t) => t(2, 3)[name]([2]), /\[2, 3\] .* \[2\]/]],
  };
}

function channelNorm(name, takesGroups, reference, bad) {
  const callFor = (draw, images, space) => {
    const groups = draw.int(1, 3);
    const channels = groups * draw.int(1, 2);
    return [
      tensor([images, channels, ...space]),
      ...(takesGroups ? [groups] : []),
      ...range(2).map(() => draw.maybe(tensor([channels]))),
      draw.oneOf(EPSILONS),
    ];
  };
  return {
    name,
    sample: (draw) => callFor(draw, draw.int(0, 2), draw.shape({ minRank: 1, maxRank: 2 })),
    large: (draw) => callFor(draw, draw.int(1, 5), [draw.oneOf(VECTORS), 33]),
    reference,
    oneDtype: true,
    dtypeFor: real,
    bad,
  };
}

function batchNormCall(draw, shape) {
  return [tensor(shape), tensor([shape[1]]), tensor([shape[1]]), draw.oneOf(EPSILONS)];
}

module.exports = [
  rowNorm("layerNorm", 2, (x, shape, weight, bias, eps) =>
    affine(normalized(x, lastDims(shape), eps), weight, bias),
  ),
  rowNorm("rmsNorm", 1, (x, shape, weight, eps) =>
    affine(normalized(x, lastDims(shape), eps, false), weight),
  ),
  channelNorm("groupNorm", true, groupNorm, [
    ["SHAPE", (t) => t(1, 4, 2).groupNorm(3), /\[1, 4, 2\] .* 3/],
  ]),
  channelNorm("instanceNorm", false, (x, ...rest) => groupNorm(x, x.shape[1], ...rest), [
    ["SHAPE", (t) => t(1, 4, 2).instanceNorm(t(3)), /\[3\] .* \[1, 4, 2\]/],
  ]),
  {
    name: "nn.BatchNorm",
    sample: (draw) => batchNormCall(draw, draw.shape({ minRank: 2, maxRank: 4, least: 1 })),
    // Channels go 64 at a time when they are innermost.
    large: (draw) =>
      batchNormCall(
        draw,
        draw.oneOf([
          [300, 63],
          [300, 65],
          [70, 130],
          [9, 5, 33, 17],
          [3, 66, 7],
        ]),
      ),
    call(x, weight, bias, eps) {
      const layer = new BatchNorm(x.shape[1], eps, 0.1, true, false, "cpu", x.dtype);
      const parameters = { weight: x.handleOther(weight), bias: x.handleOther(bias) };
      return Object.assign(layer, parameters).forward(x);
    },
    reference(x, weight, bias, eps) {
      const others = range(x.shape.length).toSpliced(1, 1);
      const byChannel = (array) => reshape(array, others.map(() => 1).with(0, x.shape[1]));
      return affine(normalized(x, others, eps), byChannel(weight), byChannel(bias));
    },
    oneDtype: true,
    dtypeFor: real,
  },
];
