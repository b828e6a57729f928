"use strict";

// The calls that the sweep times. An element-wise op's own test record supplies one. The other
// records draw odd shapes at random, so those ops get ordinary ones here.

/**
 * A tensor among a call's arguments, which both sides fill with the same numbers.
 * @typedef {object} Operand
 * @property {number[]} shape
 * @property {number} low
 * @property {number} high
 * @property {"index" | "mask" | "int32" | "float16" | "float64"} [kind] float32 by default
 * @property {boolean} [isFixed] It gets no gradient.
 * @property {number[]} [order] It is then permuted, without a copy.
 */
/** @typedef {Record<string, unknown[]>} Calls The arguments, by a label that may be empty. */

/** @type {(shape: number[], rest?: Partial<Operand>) => Operand} */
const tensor = (shape, rest) => ({ shape, low: -1, high: 1, ...rest });
/** @type {(shape: number[], limit: number) => Operand} */
const indices = (shape, limit) => tensor(shape, { low: 0, high: limit, kind: "index" });
/** @type {(shape: number[]) => Operand} */
const mask = (shape) => tensor(shape, { low: 0, high: 2, kind: "mask" });

/** A matrix is `rows` by `columns`, and images are `batch` by `channels` by `side` by `side`. */
const SIZES = {
  small: { rows: 24, columns: 48, batch: 2, channels: 8, side: 8 },
  large: { rows: 720, columns: 1000, batch: 8, channels: 64, side: 28 },
};
/** @typedef {typeof SIZES.small} Size */

/**
 * @param {string} names
 * @param {Calls} calls
 */
const each = (names, calls) => Object.fromEntries(names.split(" ").map((name) => [name, calls]));
/** @param {unknown[]} args */
const only = (...args) => ({ "": args });

/** @param {Size} size */
function mathCalls({ rows, columns }) {
  const shape = [rows, columns];
  const x = tensor(shape);
  const [half, wide, whole] = /** @type {const} */ (["float16", "float64", "int32"]).map((kind) =>
    tensor(shape, { kind, low: 0, high: 16 }),
  );
  const positive = tensor(shape, { low: 0.5, high: 2 });
  /** @param {Operand} input */
  const alongEach = (input) => ({ rows: [input, 1], columns: [input, 0] });
  return {
    add: {
      "a row": [x, tensor([columns])],
      "a column": [x, tensor([rows, 1])],
      transposed: [x, tensor([columns, rows], { order: [1, 0] })],
      float16: [half, half],
      float64: [wide, wide],
      int32: [whole, whole],
    },
    mul: { "a number": [x, 0.5] },
    pow: { 2: [x, 2], 0.5: [positive, 0.5], 1.7: [positive, 1.7] },
    gelu: { tanh: [x, "tanh"] },
    ...each("bitwiseAnd bitwiseOr bitwiseXor", only(whole, whole)),
    ...each("bitwiseLeftShift bitwiseRightShift", only(whole, whole)),
    bitwiseNot: only(whole),
    ...each("logicalAnd logicalOr logicalXor", only(mask(shape), mask(shape))),
    logicalNot: only(mask(shape)),
    ...each("isNaN isFinite nanToNum triu tril", only(x)),
    ...each("cast toDtype", { "": [x, "float16"], float64: [x, "float64"] }),
    allclose: only(x, x),
    lerp: only(x, x, x),
    where: only(mask(shape), x, x),
    maskedFill: only(x, mask(shape), -9),
    ...each("sum mean nanmean var std max min", { all: [x], ...alongEach(x) }),
    ...each("prod cumprod", alongEach(tensor(shape, { low: 0.99, high: 1.01 }))),
    ...each("all any", alongEach(mask(shape))),
    ...each("argmax argmin softmax softmin logSoftmax logsumexp cumsum", alongEach(x)),
    norm: { 2: [x, 2, 1], 1: [x, 1, 1], 3: [x, 3, 1] },
  };
}

/** @param {Size} size */
function shapeCalls({ rows, columns, batch, channels, side }) {
  const x = tensor([rows, columns]);
  const images = [batch, channels, side, side];
  return {
    contiguous: {
      transposed: [tensor([rows, columns], { order: [1, 0] })],
      "channels last": [tensor(images, { order: [0, 2, 3, 1] })],
      heads: [tensor([batch, rows / 4, 4, channels], { order: [0, 2, 1, 3] })],
    },
    ...each("view reshape", only(x, [columns, rows])),
    ...each("flatten t", only(x)),
    expand: only(tensor([rows, 1]), [rows, columns]),
    transpose: only(x, 0, 1),
    permute: only(tensor(images), [0, 2, 3, 1]),
    squeeze: only(tensor([rows, 1, columns]), 1),
    unsqueeze: only(x, 1),
    slice: only(x, [
      [1, rows],
      [0, columns, 2],
    ]),
    narrow: only(x, 1, 1, columns / 2),
    select: only(x, 1, 1),
    unbind: only(tensor([4, rows, columns / 4])),
    diag: { matrix: [x], vector: [tensor([rows])] },
    chunk: only(x, 2, 1),
    split: only(x, columns / 4, 1),
    unfold: only(x, 1, 4, 2),
    pad: { "": [tensor(images), [1, 1, 1, 1]], reflect: [tensor(images), [1, 1, 1, 1], "reflect"] },
    cat: { rows: [x, x, 0], columns: [x, x, 1] },
    stack: { first: [x, [x, x], 0], last: [x, [x], 2] },
    flip: { rows: [x, [0]], columns: [x, [1]] },
    roll: only(x, 3, 1),
    repeat: only(tensor([rows / 2, columns / 2]), [2, 2]),
  };
}

/** @param {Size} size */
function indexCalls({ rows, columns }) {
  const x = tensor([rows, columns]);
  const line = tensor([(rows * columns) / 8]);
  const places = indices([rows, columns], columns);
  return {
    index: only(x, indices([rows], rows)),
    indexWithArray: only(
      x,
      Array.from({ length: rows }, (_, i) => (7 * i) % rows),
    ),
    indexSelect: {
      rows: [x, 0, indices([rows], rows)],
      columns: [x, 1, indices([columns], columns)],
    },
    gather: only(x, 1, places),
    // Which of several writes to one place wins is undefined in PyTorch.
    scatter: only(x, 1, indices([rows, 1], columns), tensor([rows, 1])),
    scatterAdd: only(x, 1, places, x),
    oneHot: only(indices([rows], columns), columns),
    sort: { rows: [tensor([rows / 4, columns]), 1], line: [line, 0] },
    argsort: only(tensor([rows / 4, columns]), 1),
    topk: {
      rows: [x, 5, 1],
      line: [line, 50, 0],
      half: [tensor([rows / 4, columns]), columns / 2, 1],
    },
    topkWithIndices: only(x, 5, 1),
    median: { all: [line], rows: [tensor([rows / 4, columns]), 1] },
    nonzero: only(mask([rows, columns])),
    maskedSelect: only(x, mask([rows, columns])),
    repeatInterleave: { rows: [x, 2, 0], columns: [x, 2, 1], counts: [x, indices([rows], 3), 0] },
    multinomial: only(tensor([rows / 4, columns], { low: 0, isFixed: true }), 1),
  };
}

/** @param {Size} size */
function productCalls({ rows, columns, batch, channels }) {
  const [x, line] = [tensor([rows, columns]), tensor([rows * columns])];
  const [left, right] = [tensor([rows / 2, columns / 2]), tensor([columns / 2, rows / 2])];
  const [lefts, rights] = [
    tensor([batch, rows / 4, channels]),
    tensor([batch, channels, rows / 4]),
  ];
  const half = (/** @type {number[]} */ ...shape) =>
    tensor(shape, { kind: "float16", isFixed: true });
  return {
    dot: only(line, line),
    mv: only(x, tensor([columns])),
    mm: only(left, right),
    bmm: only(lefts, rights),
    matmul: { "": [lefts, tensor([channels, rows])], "one row": [tensor([1, rows]), x] },
    tensordot: only(left, right, 1),
    einsum: only(lefts, "bik,bkj->bij", rights),
    linear: {
      "": [left, left, tensor([rows / 2])],
      "one row": [tensor([1, columns]), x],
      "four rows": [tensor([4, columns]), x],
      "one row, float16": [half(1, columns), half(rows, columns)],
      "four rows, float16": [half(4, columns), half(rows, columns)],
    },
  };
}

/** @param {Size} size */
function layerCalls({ rows, columns, batch, channels, side }) {
  const [x, row] = [tensor([rows, columns]), tensor([columns])];
  const [images, bias] = [tensor([batch, channels, side, side]), tensor([channels])];
  const kernel = (/** @type {number[]} */ ...shape) => tensor([channels, ...shape]);
  const [tokens, cache] = [rows / 4, rows].map((length) => tensor([1, batch, length, channels]));
  const shared = tensor([1, 1, rows / 4, channels]);
  return {
    layerNorm: only(x, [columns], row, row),
    rmsNorm: only(x, [columns], row, 1e-5),
    groupNorm: only(images, 4, bias, bias),
    instanceNorm: only(images, bias, bias),
    "nn.BatchNorm": only(images, bias, bias, 1e-5),
    dropout: only(x, 0.1),
    scaledDotProductAttention: {
      "": [tokens, tokens, tokens],
      causal: [tokens, tokens, tokens, null, 0, true],
      "one query": [tensor([1, batch, 1, channels]), cache, cache],
      "four queries": [tensor([1, batch, 4, channels]), cache, cache],
    },
    attention: {
      "grouped heads": [tokens, shared, shared, { causal: true }],
      "one query, grouped heads": [tensor([1, batch, 1, channels]), shared, shared],
    },
    conv1d: only(tensor([batch, channels, side * side]), kernel(channels, 3), bias, 1, 1),
    conv2d: {
      "3x3": [images, kernel(channels, 3, 3), bias, 1, 1],
      "1x1": [images, kernel(channels, 1, 1), bias],
      depthwise: [images, kernel(1, 3, 3), bias, 1, 1, 1, channels],
    },
    convTranspose2d: only(images, kernel(channels, 2, 2), bias, 2),
    ...each("maxPool2d avgPool2d", { "2x2": [images, 2], "3x3": [images, 3, 2, 1] }),
    interpolate: {
      nearest: [images, { scaleFactor: 2, mode: "nearest" }],
      bilinear: [images, { scaleFactor: 2, mode: "bilinear" }],
    },
    adaptiveAvgPool2d: { global: [images, 1], "3x3": [images, 3] },
  };
}

/** @param {Size} size */
function lossCalls({ rows, columns }) {
  const x = tensor([rows, columns]);
  const chances = tensor([rows, columns], { low: 0.05, high: 0.95 });
  const target = { ...chances, isFixed: true };
  return {
    ...each("crossEntropy nllLoss", only(x, indices([rows], columns))),
    ...each("mseLoss l1Loss huberLoss binaryCrossEntropyWithLogits klDiv", only(x, target)),
    binaryCrossEntropy: only(chances, target),
  };
}

/**
 * @param {Size} size
 * @returns {Record<string, Calls>} by op
 */
function callsAt(size) {
  const families = [mathCalls, shapeCalls, indexCalls, productCalls, layerCalls, lossCalls];
  return Object.assign({}, ...families.map((family) => family(size)));
}

module.exports = { SIZES, callsAt };
