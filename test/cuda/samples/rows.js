"use strict";

const { autograd, nn } = require("catniff-native");
const { ALL_DTYPES, REALS, inTraining, sample, withSpecialValues } = require("./common");

// Reduced along dimension 1. They give teams of 1 to 256 threads, split rows, partly filled groups
// of columns, and more blocks than the emulated grid has.
const EXTENTS = [
  [700, 3],
  [37, 100],
  [5, 300],
  [3, 1025],
  [140, 1100],
  [2, 70_001],
  [9, 768],
  [3, 4096],
  [2, 40_000],
  [3, 50, 5],
  [2, 70, 264],
  [2, 33, 70],
  [1, 9001, 3],
  [1, 1500, 40],
];
const ROWS = EXTENTS.filter((shape) => shape.length === 2);
const exactly = { exact: true, grad: false };

/** Dense rows of whole packs, which start one element past an aligned address. */
const misaligned = (x) => x.slice([[1]]).reshape([-1, 64]);

const reductions = [
  ...EXTENTS.flatMap((shape) => [
    sample("sum and mean", [shape], (x) => [x.sum(1), x.mean(1)]),
    sample("squares", [shape], (x) => [x.norm(2, 1), x.var(1)], { dtypes: REALS }),
    sample("max and min", [shape], (x) => [x.max(1), x.min(1)]),
    sample("prod", [shape], (x) => x.prod(1), { range: [0.99, 1.01], dtypes: ["float64"] }),
  ]),
  sample("prod", [[9, 12]], (x) => x.prod(1), { range: [0.5, 1.5] }),
  sample("any dtype", [[4, 6, 50]], (x) => [x.sum([0, 2]), x.max()], { dtypes: ALL_DTYPES }),
  sample(
    "NaN wins",
    [[300, 20]],
    (x) => [withSpecialValues(x).max(1), withSpecialValues(x).min(1)],
    exactly,
  ),
  sample("misaligned", [[1 + 6 * 64]], (x) => [misaligned(x).sum(0), misaligned(x).sum(1)]),
  sample("nothing", [[3, 0]], (x) => [x.sum(1), x.prod(1)], exactly),
];

const positions = [
  ...EXTENTS.map((shape) =>
    sample("ties", [shape], (x) => [x.argmax(1), x.argmin(1)], {
      dtypes: ["int8", "float16", "float32"],
    }),
  ),
  sample(
    "NaN wins",
    [[300, 20]],
    (x) => [withSpecialValues(x).argmax(1), withSpecialValues(x).argmin(1)],
    exactly,
  ),
];

const softmaxes = [
  // Scaled up, so that a long row's small probabilities are not lost in the tolerance.
  ...ROWS.map((shape) =>
    sample("softmax", [shape], (x) => x.softmax(1).mul(Math.min(shape[1], 1000))),
  ),
  ...ROWS.map((shape) => sample("logSoftmax", [shape], (x) => x.logSoftmax(1))),
  sample("middle dimension", [[3, 50, 5]], (x) => x.softmax(1)),
  sample("columns", [[3, 11, 300]], (x) => [x.softmax(1), x.logSoftmax(1)]),
  sample("long columns", [[2, 1500, 40]], (x) => [x.softmax(1).mul(1000), x.logSoftmax(1)]),
  sample("misaligned", [[1 + 6 * 64]], (x) => misaligned(x).softmax(1)),
  sample("special columns", [[9, 200]], (x) => withSpecialValues(x).softmax(0), { grad: false }),
  sample("special values", [[200, 9]], (x) => withSpecialValues(x).softmax(1), { grad: false }),
];

const crossEntropies = ROWS.map(([rows, classes]) => {
  const target = Array.from({ length: rows }, (_, row) => (7 * row + 1) % classes);
  return sample("crossEntropy", [[rows, classes]], (x) =>
    x.crossEntropy(target, { reduction: "none" }),
  );
});

const rowNorms = ROWS.flatMap((shape) => {
  const size = [shape[1]];
  return [
    sample("layerNorm", [shape, size, size], (x, weight, bias) => x.layerNorm(size, weight, bias)),
    sample("rmsNorm", [shape, size], (x, weight) => x.rmsNorm(size, weight)),
    sample(
      "parameters only",
      [shape, size],
      (x, bias) => x.detach().layerNorm(size, undefined, bias),
      { dtypes: REALS },
    ),
  ];
});

function batchNorm(x, weight, bias, { device, dtype }) {
  const layer = new nn.BatchNorm(x.shape[1], 1e-5, 0.1, true, true, device, dtype);
  Object.assign(layer, { weight, bias });
  const trained = inTraining(() => layer.forward(x));
  return [trained, layer.forward(x), layer.runningMean, layer.runningVar];
}

const groupNorms = [
  [2, 6, 5],
  [3, 12, 7, 9],
  [1, 3, 61, 67],
  [4, 48, 1],
  [1, 6, 160, 128],
].flatMap((shape) => [
  sample("groupNorm", [shape, [shape[1]], [shape[1]]], (x, weight, bias) =>
    x.groupNorm(3, weight, bias),
  ),
  sample("instanceNorm", [shape], (x) => x.instanceNorm()),
]);

const channelNorms = [
  [9, 5],
  [3000, 37],
  [700, 40],
  [3, 5, 8, 8],
  [1, 2, 200, 200],
  [4, 3, 7, 5],
  [20, 2, 31, 33],
].map((shape) => sample("batchNorm", [shape, [shape[1]], [shape[1]]], batchNorm));

// Sums of squares would lose all of this variance in float32.
channelNorms.push(
  sample(
    "a large mean",
    [[50, 3, 40]],
    (x, options) => batchNorm(x.add(4096), undefined, undefined, options)[3],
    {
      dtypes: REALS,
      grad: false,
    },
  ),
);

/** Plain ops take over in forward mode and for a second derivative, from the same 16-bit operands. */
function composed(name, op) {
  const run = (x, direction, options) => {
    const apply = (it) => op(it, options);
    const [slope] = autograd.grad(apply(x).square().sum(), [x], { createGraph: true });
    return [slope, autograd.jvp(apply, x.detach(), direction.detach())[1]];
  };
  return sample(`${name}, composed`, Array(2).fill([6, 24]), run);
}

crossEntropies.push(composed("crossEntropy", (x) => x.crossEntropy([0, 5, 23, 7, 7, 1])));
rowNorms.push(composed("layerNorm", (x) => x.layerNorm([24]).tanh()));
channelNorms.push(
  composed("batchNorm", (x, options) => batchNorm(x, undefined, undefined, options)[0].tanh()),
);

module.exports = [
  { commands: ["REDUCE"], samples: reductions },
  { commands: ["ARG_REDUCE"], samples: positions },
  { commands: ["SOFTMAX", "SOFTMAX_BACKWARD"], samples: softmaxes },
  { commands: ["CROSS_ENTROPY", "CROSS_ENTROPY_BACKWARD"], samples: crossEntropies },
  { commands: ["ROW_NORM", "ROW_NORM_BACKWARD"], samples: rowNorms },
  { commands: ["GROUP_NORM", "GROUP_NORM_BACKWARD"], samples: groupNorms },
  { commands: ["CHANNEL_NORM", "CHANNEL_NORM_BACKWARD"], samples: channelNorms },
];
