"use strict";
// The table of public ops. Aliases, the functional entry, what a backend may take over and the name
// unions in lib/types follow from it. Run `npm run generate` after changing it.

const { BINARY, UNARY } = require("./elementwise.generated");

/**
 * @typedef {object} Op
 * @property {string} family Its folder in lib/tensor/methods/.
 * @property {[number, number]} args The fewest and the most that its function takes, counting the
 *   tensor.
 * @property {string[]} aliases Other names for the method and the function.
 * @property {string[]} functionAliases Other names for the function alone.
 * @property {boolean} backend Whether a script's backend may take the method over. The method has
 *   to ask `isTakenOver`.
 */

/** @type {Record<string, Record<string, Partial<Op>>>} */
const FAMILIES = {
  math: {
    // A row of elementwise.def is listed only where it differs from the defaults below.
    add: { args: [2, 4] },
    sub: { args: [2, 4], aliases: ["subtract"] },
    mul: { args: [2, 3], aliases: ["multiply"] },
    div: { args: [2, 3], aliases: ["divide"] },
    neg: { aliases: ["negative"], functionAliases: ["negate"] },
    abs: { aliases: ["absolute"] },
    pow: { functionAliases: ["power"] },
    remainder: { functionAliases: ["fmod"] },
    asin: { aliases: ["arcsin"] },
    acos: { aliases: ["arccos"] },
    atan: { aliases: ["arctan"] },
    atan2: { aliases: ["arctan2"] },
    asinh: { aliases: ["arcsinh"] },
    acosh: { aliases: ["arccosh"] },
    atanh: { aliases: ["arctanh"] },
    silu: { aliases: ["swish"] },
    trunc: { aliases: ["fix"] },
    eq: { aliases: ["equal"] },
    ne: { aliases: ["notEqual"] },
    lt: { aliases: ["less"] },
    le: { aliases: ["lessEqual"] },
    gt: { aliases: ["greater"] },
    ge: { aliases: ["greaterEqual"] },
    // catniff never offers these to a backend.
    selu: { backend: false },
    hardsigmoid: { backend: false },
    hardswish: { backend: false },
    copysign: { backend: false },
    logaddexp: { backend: false },
    floorDiv: { backend: false },
    truncDiv: { backend: false },
    isNaN: { backend: false },
    isFinite: { backend: false },

    clip: { args: [1, 3], aliases: ["clamp"], backend: true },
    hardtanh: { args: [1, 3] },
    relu6: { args: [1, 1] },
    leakyRelu: { args: [1, 2] },
    elu: { args: [1, 2] },
    celu: { args: [1, 2] },
    gelu: { args: [1, 2] },
    lerp: { args: [3, 3] },
    where: { args: [3, 3] },
    maskedFill: { args: [3, 3] },
    triu: { args: [1, 2] },
    tril: { args: [1, 2] },

    sum: { args: [1, 3], backend: true },
    prod: { args: [1, 3], backend: true },
    mean: { args: [1, 3], backend: true },
    nanmean: { args: [1, 3] },
    max: { args: [1, 3], backend: true },
    min: { args: [1, 3], backend: true },
    all: { args: [1, 3] },
    any: { args: [1, 3] },
    var: { args: [1, 3] },
    std: { args: [1, 3] },
    argmax: { args: [1, 3] },
    argmin: { args: [1, 3] },
    norm: { args: [1, 4] },
    softmax: { args: [1, 2], backend: true },
    softmin: { args: [1, 2] },
    logSoftmax: { args: [1, 2] },
    logsumexp: { args: [1, 2] },
    cumsum: { args: [2, 2] },
    cumprod: { args: [2, 2] },

    // Functions with no method, from lib/functional.
    addMultiplyScalar: { args: [3, 3] },
    powerScalar: { args: [3, 3] },
    hardSigmoid: { args: [3, 3] },
    clipBackward: { args: [2, 4] },
    nanToNum: { args: [1, 4], functionAliases: ["nan_to_num"] },
    allclose: { args: [2, 5] },
  },
  shape: {
    numel: { args: [1, 1] },
    clone: { args: [1, 1] },
    detach: { args: [1, 1] },
    cast: { args: [2, 2] },
    toDtype: { args: [2, 2] },
    contiguous: { args: [1, 1] },
    view: { args: [2, Infinity] },
    reshape: { args: [2, Infinity] },
    expand: { args: [2, Infinity] },
    flatten: { args: [1, 3] },
    transpose: { args: [3, 3], aliases: ["swapaxes", "swapdims"] },
    t: { args: [1, 1] },
    permute: { args: [2, Infinity] },
    squeeze: { args: [1, 2] },
    unsqueeze: { args: [1, 2] },
    slice: { args: [2, 2] },
    narrow: { args: [4, 4] },
    select: { args: [3, 3] },
    unbind: { args: [1, 2] },
    chunk: { args: [2, 3] },
    split: { args: [2, 3] },
    unfold: { args: [4, 4] },
    pad: { args: [2, 4] },
    cat: { args: [1, 2], functionAliases: ["concat", "concatenate"] },
    stack: { args: [1, 2] },
    flip: { args: [1, Infinity] },
    roll: { args: [2, 3] },
    repeat: { args: [2, Infinity] },
    diag: { args: [1, 2] },
  },
  index: {
    index: { args: [2, 2] },
    indexWithArray: { args: [2, 2] },
    indexSelect: { args: [3, 3] },
    gather: { args: [3, 3] },
    scatter: { args: [4, 4] },
    scatterAdd: { args: [4, 4] },
    oneHot: { args: [1, 2] },
    sort: { args: [1, 3] },
    argsort: { args: [1, 3] },
    topk: { args: [2, 4] },
    topkWithIndices: { args: [2, 4] },
    median: { args: [1, 3] },
    nonzero: { args: [1, 1] },
    maskedSelect: { args: [2, 2] },
    repeatInterleave: { args: [2, 3] },
  },
  products: {
    dot: { args: [2, 2], backend: true },
    mv: { args: [2, 2], backend: true },
    mm: { args: [2, 2], backend: true },
    bmm: { args: [2, 2], backend: true },
    matmul: { args: [2, 2], backend: true },
    tensordot: { args: [2, 3] },
    einsum: { args: [2, Infinity] },
    linear: { args: [2, 3] },
  },
  nn: {
    layerNorm: { args: [2, 5] },
    rmsNorm: { args: [2, 4] },
    instanceNorm: { args: [1, 4] },
    groupNorm: { args: [2, 5] },
    scaledDotProductAttention: { args: [3, 7] },
    attention: { args: [3, 4] },
    dropout: { args: [2, 2] },
    multinomial: { args: [2, 3] },

    conv1d: { args: [2, 7] },
    conv2d: { args: [2, 7] },
    convTranspose2d: { args: [2, 8] },
    maxPool2d: { args: [2, 6] },
    avgPool2d: { args: [2, 7] },
    adaptiveAvgPool2d: { args: [2, 2] },
    interpolate: { args: [2, 2] },

    crossEntropy: { args: [2, 3] },
    nllLoss: { args: [2, 3] },
    mseLoss: { args: [2, 3] },
    l1Loss: { args: [2, 3] },
    huberLoss: { args: [2, 3] },
    binaryCrossEntropy: { args: [2, 3] },
    binaryCrossEntropyWithLogits: { args: [2, 3] },
    klDiv: { args: [2, 3] },
  },
};

/** @type {Record<string, Op>} */
const OPS = {};

/**
 * @param {string} name
 * @param {Partial<Op>} fields
 */
function declare(name, fields) {
  const before = OPS[name] ?? { aliases: [], functionAliases: [], backend: false };
  OPS[name] = { ...before, ...fields };
}

for (const name of UNARY) declare(name, { family: "math", args: [1, 1], backend: true });
for (const name of BINARY) declare(name, { family: "math", args: [2, 2], backend: true });
for (const [family, rows] of Object.entries(FAMILIES))
  for (const [name, fields] of Object.entries(rows)) declare(name, { family, ...fields });

/**
 * From each of the other names in one column to its op's own.
 * @param {"aliases" | "functionAliases"} column
 */
function namesIn(column) {
  const pairs = Object.entries(OPS).flatMap(([name, op]) => op[column].map((it) => [it, name]));
  return /** @type {Record<string, string>} */ (Object.fromEntries(pairs));
}

const ALIASES = namesIn("aliases");

/** From every name in the functional entry to its op's own. */
const FUNCTIONS = {
  ...Object.fromEntries(Object.keys(OPS).map((name) => [name, name])),
  ...ALIASES,
  ...namesIn("functionAliases"),
};

module.exports = { ALIASES, BINARY, FUNCTIONS, OPS, UNARY };
