"use strict";

const { ALL_DTYPES, REALS, sample } = require("./common");

const matmul = (a, b) => a.matmul(b);
const flipped = (x) => x.transpose(-2, -1);

const products = [
  sample(
    "plain",
    [
      [33, 47],
      [47, 29],
    ],
    matmul,
    { dtypes: ALL_DTYPES, range: [0, 9] },
  ),
  ...[
    [1, 5, 7],
    [5, 1, 7],
    [5, 7, 1],
    [1, 1, 1],
    [18, 40, 9],
  ].flatMap(([m, k, n]) => [
    sample(
      "left transposed",
      [
        [k, m],
        [k, n],
      ],
      (a, b) => flipped(a).matmul(b),
    ),
    sample(
      "right transposed",
      [
        [m, k],
        [n, k],
      ],
      (a, b) => a.matmul(flipped(b)),
    ),
  ]),
  sample(
    "padded rows",
    [
      [9, 20],
      [20, 11],
    ],
    (a, b) =>
      a
        .slice([
          [1, 8],
          [3, 16],
        ])
        .matmul(
          b.slice([
            [2, 15],
            [1, 6],
          ]),
        ),
  ),
  sample(
    "strided batch",
    [
      [2, 3, 9, 7],
      [2, 3, 7, 5],
    ],
    matmul,
  ),
  sample(
    "shared left",
    [
      [9, 7],
      [4, 7, 5],
    ],
    matmul,
  ),
  sample(
    "batch by pointers",
    [
      [3, 1, 8, 16],
      [4, 16, 8],
    ],
    matmul,
  ),
  sample(
    "misaligned batch",
    [
      [3, 1, 5, 7],
      [4, 7, 3],
    ],
    matmul,
  ),
  sample(
    "long batch",
    [
      [70_000, 1, 2],
      [70_000, 2, 1],
    ],
    matmul,
    { dtypes: ["float32"] },
  ),
  sample(
    "long batch by pointers",
    [
      [300, 1, 2, 2],
      [240, 2, 2],
    ],
    matmul,
    { dtypes: ["float32"] },
  ),
  sample(
    "an odd batch by pointers",
    [
      [3, 1, 8, 16],
      [3, 16, 8],
    ],
    matmul,
  ),
  sample("heads of odd length", [[2, 7, 3, 5]], (x) =>
    x.transpose(1, 2).matmul(x.permute([0, 2, 3, 1])),
  ),
  sample(
    "a large matrix, shared at odd places",
    [
      [3, 1, 3, 201],
      [2, 201, 201],
    ],
    matmul,
    { dtypes: ["float32"] },
  ),
  sample("bias on one output", [[9, 24], [1, 24], [1]], (x, weight, bias) =>
    x.linear(weight, bias),
  ),
  sample("misaligned bias", [[9, 24], [16, 24], [17]], (x, weight, bias) =>
    x.linear(weight, bias.slice([[1]])),
  ),
  sample("bias", [[4, 9, 24], [16, 24], [16]], (x, weight, bias) => x.linear(weight, bias)),
  sample(
    "accumulated gradient",
    [
      [9, 12],
      [12, 12],
    ],
    (x, weight) => x.linear(weight).linear(weight),
  ),
];

const conv =
  (...geometry) =>
  (x, weight, bias) =>
    x.conv2d(weight, bias, ...geometry);

const convolutions = [
  sample("plain", [[2, 3, 9, 8], [4, 3, 3, 2], [4]], conv()),
  sample(
    "no bias",
    [
      [2, 3, 9, 8],
      [4, 3, 1, 1],
    ],
    (x, weight) => x.conv2d(weight),
  ),
  sample("one position", [[3, 2, 3, 3], [1, 2, 3, 3], [1]], conv()),
  sample("uneven geometry", [[2, 2, 13, 11], [3, 2, 3, 2], [3]], conv([2, 3], [2, 1], [2, 3])),
  sample("groups", [[3, 8, 8, 8], [4, 4, 3, 3], [4]], conv(1, 1, 1, 2)),
  sample("depthwise", [[3, 5, 7, 7], [5, 1, 3, 3], [5]], conv(1, 1, 1, 5)),
  sample(
    "depthwise, two filters each",
    [[2, 3, 13, 11], [6, 1, 5, 3], [6]],
    conv([2, 3], [2, 1], [1, 2], 3),
  ),
  sample("depthwise in parts", [[5, 2, 31, 33], [2, 1, 3, 3], [2]], conv(1, 1, 1, 2)),
  sample("pointwise groups", [[3, 6, 5, 7], [8, 3, 1, 1], [8]], conv(1, 0, 1, 2)),
  sample("strided pointwise", [[3, 6, 5, 7], [8, 6, 1, 1], [8]], conv(2)),
  sample("misaligned", [[1 + 2 * 3 * 25], [4, 3, 3, 3]], (x, weight) =>
    x
      .slice([[1]])
      .reshape([2, 3, 5, 5])
      .conv2d(weight),
  ),
  ...[1, 4].map((groups) =>
    sample("transposed", [[2, 4, 5, 6], [4, 1, 3, 3], [groups]], (x, weight, bias) =>
      x.convTranspose2d(weight, bias, 2, 1, 1, groups),
    ),
  ),
  sample("samples in pieces", [[11, 4, 20, 20], [3, 4, 3, 3], [3]], conv(1, 1)),
  sample("positions in pieces", [[2, 6, 51, 47], [4, 3, 3, 3], [4]], conv(1, 1, 1, 2)),
];

/** One weight, used at enough steps for its gradient to be summed in more than one go. */
function recurrent(state, weight) {
  for (let step = 0; step < 12; step++) state = state.linear(weight).div(weight.shape[0]).tanh();
  return state;
}

const sharedWeights = [
  [31, 9],
  [1, 5],
  [4, 1],
].map(([rows, width]) =>
  sample(
    "shared weight",
    [
      [rows, width],
      [width, width],
    ],
    recurrent,
    { dtypes: REALS },
  ),
);

module.exports = [
  { commands: ["MATMUL"], samples: products },
  { commands: ["PRODUCT_SUM"], samples: sharedWeights },
  { commands: ["CONV", "CONV_INPUT_GRAD", "CONV_WEIGHT_GRAD"], samples: convolutions },
];
