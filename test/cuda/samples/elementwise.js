"use strict";

const { Tensor } = require("catniff-native");
const { BINARY, UNARY } = require("../../../lib/engine/ops");
const records = require("../../ops/records");
const { ALL_DTYPES, sample, withSpecialValues } = require("./common");

/** The methods that run a row with parameters, which all have defaults. */
const WITH_PARAMETERS = ["relu6", "leakyRelu", "elu", "celu", "gelu"];

/** An op's inputs come from the range that its test record names, if it names one. */
function optionsFor(op) {
  if (op.startsWith("bitwise")) return anyDtype;
  const { low, high } = records.find(({ name }) => name === op).domain ?? {};
  return low === undefined ? {} : { range: [low, high] };
}

// More than one turn of the emulated grid, in packs of 8, and with a tail that fills no pack.
const LONG = 270_003;
const anyDtype = { dtypes: ALL_DTYPES };
const exactly = { ...anyDtype, exact: true };

const copies = [
  sample("transpose", [[3, 70, 45]], (x) => x.transpose(1, 2).contiguous(), exactly),
  sample("transpose many tiles", [[530, 270]], (x) => x.t().contiguous(), exactly),
  sample("permute", [[5, 17, 3, 19]], (x) => x.permute([3, 2, 0, 1]).contiguous(), exactly),
  sample("swap heads", [[3, 9, 4, 16]], (x) => x.transpose(1, 2).contiguous(), exactly),
  sample("clone", [[LONG]], (x) => x.clone(), exactly),
  sample(
    "step",
    [[9, 50]],
    (x) =>
      x
        .slice([
          [1, 8, 3],
          [3, 50, 2],
        ])
        .clone(),
    exactly,
  ),
  sample(
    "cat",
    [
      [5, 16],
      [5, 7],
    ],
    (a, b) => a.cat(b, 1),
    exactly,
  ),
  sample("pad", [[6, 8]], (x) => x.pad([8, 8, 1, 2]), exactly),
  sample(
    "fill",
    [],
    (options) => [Tensor.full([LONG], 7, options), Tensor.eye(33, 40, options)],
    exactly,
  ),
  ...[[1024], [13, 7]].map((shape) =>
    sample("cast", [shape], (x) => ALL_DTYPES.map((dtype) => x.cast(dtype)), {
      ...exactly,
      grad: false,
    }),
  ),
];

// 1024 elements take the packed loop, and 35 the general one.
const table = [[1024], [7, 5]].flatMap((shape) => [
  ...[...UNARY, ...WITH_PARAMETERS].map((op) =>
    sample(op, [shape], (x) => x[op](), optionsFor(op)),
  ),
  sample("gelu by tanh", [shape], (x) => x.gelu("tanh")),
  sample("clip", [shape], (x) => x.clip(-0.5, 1)),
  ...BINARY.map((op) => sample(op, [shape, shape], (x, z) => x[op](z), optionsFor(op))),
]);

const layouts = [
  sample("long", [[LONG], [LONG]], (x, z) => x.mul(z).tanh()),
  sample("constant", [[64, 16]], (x) => x.mul(3).sub(1), anyDtype),
  sample("row", [[37, 24], [24]], (x, z) => x.add(z), anyDtype),
  sample(
    "column",
    [
      [37, 24],
      [37, 1],
    ],
    (x, z) => x.mul(z),
    anyDtype,
  ),
  sample(
    "outer",
    [
      [3, 1, 16],
      [5, 1],
    ],
    (x, z) => x.maximum(z),
    anyDtype,
  ),
  sample(
    "transposed",
    [
      [24, 16],
      [16, 24],
    ],
    (x, z) => x.t().sub(z),
    anyDtype,
  ),
  sample("misaligned", [[1025]], (x) => x.slice([[1, 1025]]).relu()),
  sample("misaligned rows", [[6, 19]], (x) =>
    x
      .slice([
        [0, 6],
        [0, 16],
      ])
      .relu(),
  ),
  sample("mixed dtypes", [[40, 8], [8]], (x, z) => x.mul(z.cast("int8")).add(z.cast("float32"))),
  sample(
    "special values",
    [[512]],
    (x) => ["exp", "tanh", "sigmoid", "relu"].map((op) => withSpecialValues(x)[op]()),
    { grad: false },
  ),
];

const selections = [
  sample(
    "where",
    [
      [64, 16],
      [64, 16],
    ],
    (x, z) => x.gt(z).where(x, z),
    exactly,
  ),
  sample(
    "maskedFill",
    [
      [5, 33, 7],
      [33, 1],
    ],
    (x, mask) => x.maskedFill(mask.gt(0), 3),
    exactly,
  ),
  sample("tril", [[2, 40, 40]], (x) => x.tril(), exactly),
];

const interpolations = [[1024], [7, 5]].flatMap((shape) => [
  sample("lerp", [shape, shape, shape], (x, z, weight) => x.lerp(z, weight)),
  sample("lerp by a number", [shape, shape.slice(-1)], (x, z) => x.lerp(z, 0.25)),
]);

module.exports = [
  { commands: ["COPY"], samples: copies },
  { commands: ["MAP"], samples: [...table, ...layouts] },
  { commands: ["SELECT"], samples: selections },
  { commands: ["LERP"], samples: interpolations },
];
