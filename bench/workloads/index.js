"use strict";

// What the benchmark runs. A workload is plain data, so every side builds it from the same sizes.

const kernels = require("./kernels");
const models = require("./models");
const training = require("./training");

/**
 * @typedef {object} Workload
 * @property {string} name
 * @property {string} kind the builder to call, in ../catniff and in ../pytorch
 * @property {object} config the builder's argument
 * @property {number} seconds the default timing budget, shared by the sides
 * @property {number} checkedSteps how many steps' results must agree before timing starts
 * @property {number} [tolerance] for that agreement, where the default does not fit
 * @property {boolean} [isRandom] compare the result's moments instead of its elements
 * @property {boolean} [isModel] more than one op, so torch.compile has something to work on
 * @property {boolean} [usesAdditions] the original catniff lacks some of its ops
 * @property {boolean} [hasDropout] the sides draw different masks, so the checked steps draw none
 * @property {number} [flops] arithmetic in one step, if that is what bounds it
 * @property {number} [bytes] memory traffic in one step, if that is what bounds it
 * @property {boolean} [isFloat64]
 * @property {boolean} [autocast] our side runs under it, and PyTorch both with and without
 * @property {string} [blas] a GEMM to force through CATNIFF_BLAS
 */
/** @typedef {{ title: string, averaged: boolean, needs?: "cpu" | "gpu", workloads: Workload[] }} Group */

// PyTorch's convolutions round to TF32 on a GPU by default.
const TF32_TOLERANCE = 1e-2;

const LARGE_MATMUL = kernels.matmul(2048, 2048, 2048);

// Two libraries do not round in the same places.
const BFLOAT16_TOLERANCE = 5e-2;

// prettier-ignore
const LLAMA = models.llama({ layers: 4, width: 192, heads: 6, hidden: 512, vocabSize: 4096, context: 128, batch: 4 });
// prettier-ignore
const BERT = models.bert({ layers: 4, width: 128, heads: 4, vocabSize: 4096, context: 128, batch: 8 });
const RESNET = training.resnet({ side: 32, channels: [32, 64, 128], depth: 2, batch: 16 });
const LARGE_GPT = {
  ...training.gpt({ layers: 6, width: 384, heads: 6, context: 256, batch: 8 }),
  seconds: 12,
};
// Its products read 340 MB in float32. With one token, no rounding can change which comes next.
// prettier-ignore
const LARGE_DECODER = { layers: 6, width: 1024, heads: 16, hidden: 2816, vocabSize: 8192, prompt: 127, context: 128, batch: 1 };

/**
 * @param {Workload} workload
 * @returns {Workload} with no rate, since the peak that is measured is float32's
 */
function underAutocast(workload) {
  const name = `${workload.name}, autocast`;
  return {
    ...workload,
    name,
    flops: undefined,
    autocast: true,
    usesAdditions: true,
    tolerance: BFLOAT16_TOLERANCE,
  };
}

/** @type {Group[]} */
const GROUPS = [
  {
    title: "Twelve models",
    averaged: true,
    // prettier-ignore
    workloads: [
      LLAMA,
      BERT,
      RESNET,
      models.mobilenet({ side: 64, channels: [16, 24, 40, 80], batch: 32 }),
      models.unet({ side: 32, channels: [32, 64, 128], groups: 8, batch: 8 }),
      models.recurrent({ layer: "LSTM", layers: 2, inputs: 128, width: 256, length: 60, batch: 32 }),
      models.recurrent({ layer: "GRU", layers: 2, inputs: 128, width: 128, length: 60, batch: 32 }),
      models.recommender({ rows: 100000, width: 32, hidden: 128, batch: 2048 }),
      models.graphNet({ nodes: 8192, edges: 65536, layers: 3, width: 64 }),
      models.pinn({ layers: 4, width: 64, points: 4096 }),
      models.neuralField({ layers: 3, width: 128, components: 8, points: 4096 }),
      models.decoding({ layers: 4, width: 256, heads: 4, hidden: 704, vocabSize: 4096, prompt: 96, context: 128, batch: 1 }),
    ],
  },
  {
    title: "Twelve models, odd sizes",
    averaged: true,
    // prettier-ignore
    workloads: [
      models.llama({ layers: 3, width: 210, heads: 5, hidden: 555, vocabSize: 3001, context: 101, batch: 5 }),
      models.bert({ layers: 3, width: 147, heads: 3, vocabSize: 3001, context: 101, batch: 9 }),
      training.resnet({ side: 29, channels: [27, 57, 115], depth: 2, batch: 15 }),
      models.mobilenet({ side: 59, channels: [15, 23, 43, 77], batch: 27 }),
      models.unet({ side: 36, channels: [25, 55, 105], groups: 5, batch: 7 }),
      models.recurrent({ layer: "LSTM", layers: 2, inputs: 101, width: 139, length: 57, batch: 27 }),
      models.recurrent({ layer: "GRU", layers: 2, inputs: 101, width: 235, length: 61, batch: 27 }),
      models.recommender({ rows: 100003, width: 37, hidden: 101, batch: 1999 }),
      models.graphNet({ nodes: 7001, edges: 50021, layers: 3, width: 75 }),
      models.pinn({ layers: 5, width: 50, points: 5003 }),
      models.neuralField({ layers: 3, width: 118, components: 5, points: 3989 }),
      models.decoding({ layers: 3, width: 290, heads: 5, hidden: 777, vocabSize: 5003, prompt: 77, context: 106, batch: 1 }),
    ].map((workload) => ({ ...workload, seconds: 3 })),
  },
  {
    title: "Training steps",
    averaged: true,
    workloads: [
      training.mlp({ widths: [784, 256, 128, 10], batch: 128 }),
      training.cnn({ side: 28, channels: [32, 64, 64], batch: 64 }),
      training.lstm({ inputs: 64, width: 128, length: 50, batch: 32 }),
      training.gpt({ layers: 4, width: 128, heads: 4, context: 64, batch: 16 }),
    ],
  },
  {
    title: "Training steps, large and tiny",
    averaged: false,
    workloads: [LARGE_GPT, training.xor()],
  },
  {
    title: "Training steps, odd shapes",
    averaged: true,
    workloads: [
      training.mlp({ widths: [781, 250, 131, 10], batch: 100 }),
      training.cnn({ side: 27, channels: [30, 60, 67], batch: 50 }),
      training.lstm({ inputs: 61, width: 125, length: 47, batch: 30 }),
      training.gpt({ layers: 4, width: 132, heads: 3, context: 61, batch: 15 }),
    ].map((workload) => ({ ...workload, seconds: 3 })),
  },
  {
    title: "Ten times the batch",
    averaged: true,
    workloads: [
      training.mlp({ widths: [784, 256, 128, 10], batch: 1280 }),
      training.cnn({ side: 28, channels: [32, 64, 64], batch: 640 }),
      training.lstm({ inputs: 64, width: 128, length: 50, batch: 320 }),
      training.gpt({ layers: 4, width: 128, heads: 4, context: 64, batch: 160 }),
    ],
  },
  {
    title: "Memory of training",
    averaged: false,
    workloads: [
      training.gpt({ layers: 4, width: 256, heads: 4, context: 128, batch: 16 }),
      training.gpt({ layers: 4, width: 512, heads: 8, context: 512, batch: 4 }),
      training.resnet({ side: 32, channels: [16, 32, 64], depth: 3, batch: 128 }),
      training.resnet({ side: 32, channels: [64, 128, 256], depth: 2, batch: 64 }),
    ],
  },
  {
    title: "Mixed precision",
    averaged: true,
    workloads: [LLAMA, BERT, LARGE_GPT, RESNET].map(underAutocast),
  },
  {
    title: "Decoding with weights beyond the cache",
    averaged: false,
    workloads: [
      models.decoding(LARGE_DECODER),
      { ...models.decoding({ ...LARGE_DECODER, bfloat16: true }), tolerance: BFLOAT16_TOLERANCE },
    ],
  },
  {
    title: "Kernels",
    averaged: true,
    workloads: [
      LARGE_MATMUL,
      kernels.matmul(1023, 1025, 1021),
      kernels.matmul(1024, 1024, 1024, { layout: "NT" }),
      kernels.matmul(1024, 1024, 1024, { layout: "TN" }),
      kernels.matmul(1024, 1024, 1024, { layout: "TT" }),
      kernels.matmul(1024, 1024, 1024, { dtype: "float64" }),
      kernels.matmul(8192, 256, 16),
      kernels.matmul(16, 1024, 1024),
      kernels.matmul(64, 32, 64, { batch: [64] }),
      kernels.matrixVector(2048, 2048),
      kernels.add([1024, 1024], [1024]),
      kernels.add([1021, 1027], [1021, 1]),
      kernels.unary("exp", [1024, 1024]),
      kernels.unary("tanh", [1024, 1024]),
      kernels.unary("gelu", [1024, 1024]),
      kernels.unary("softmax", [1024, 1024]),
      kernels.unary("softmax", [10007, 97]),
      kernels.layerNorm([2048, 512]),
      kernels.sum([128, 128, 128], [0]),
      kernels.sum([128, 128, 128], [1]),
      kernels.sum([128, 128, 128], [2]),
      kernels.sum([1021, 2053], [0, 1]),
      kernels.transposedCopy([1024, 1024]),
      kernels.transposedCopy([1021, 1027]),
      kernels.embeddingBackward({ rows: 5000, width: 128, lookups: 8192 }),
      kernels.unary("sort", [256, 1024]),
      kernels.unary("sort", [250007]),
      kernels.randn([1024, 1024]),
    ],
  },
  {
    title: "Kernels, short rows and few rows",
    averaged: true,
    workloads: [
      kernels.matmul(65, 33, 63, { batch: [63] }),
      kernels.matrixVector(20001, 33),
      kernels.add([255, 257], [255, 1]),
      kernels.add([10007, 97], [10007, 1]),
      kernels.add([100003, 10], [10]),
      kernels.sum([30011, 33], [1]),
      kernels.sum([300007, 3], [0]),
      kernels.sum([7, 100003], [0]),
    ],
  },
  {
    title: "Full-size models",
    averaged: false,
    needs: "gpu",
    workloads: [models.GPT2_SMALL, models.RESNET_50].map((it) => ({ ...it, seconds: 15 })),
  },
  {
    // Each is several times the size of a GPU's cache.
    title: "Memory-bound kernels",
    averaged: true,
    needs: "gpu",
    workloads: [
      kernels.add([65536, 1024], [1024]),
      kernels.unary("gelu", [65536, 1024]),
      kernels.unary("softmax", [65536, 1024]),
      kernels.unary("softmax", [2048, 50257]),
      kernels.layerNorm([65536, 768]),
      kernels.crossEntropy([2048, 50257]),
      kernels.sum([65536, 1024], [0]),
      kernels.sum([65536, 1024], [1]),
      kernels.sum([65537, 1021], [0, 1]),
      kernels.transposedCopy([8192, 8192]),
      kernels.embeddingBackward({ rows: 50257, width: 768, lookups: 32768 }),
      kernels.inBfloat16(kernels.unary("gelu", [131072, 1024])),
      kernels.inBfloat16(kernels.unary("softmax", [131072, 1024])),
      kernels.inBfloat16(kernels.layerNorm([131072, 768])),
      kernels.inBfloat16(kernels.crossEntropy([4096, 50257])),
    ],
  },
  {
    title: "Large matmul on each GEMM",
    averaged: false,
    needs: "cpu",
    workloads: ["builtin", "openblas"].map((blas) => ({
      ...LARGE_MATMUL,
      name: `${LARGE_MATMUL.name}, ${blas}`,
      blas,
    })),
  },
];

/**
 * @param {Workload} workload
 * @param {boolean} isOnGpu
 * @returns {Workload}
 */
function withTolerance(workload, isOnGpu) {
  const hasConvolutions = /cnn|resnet|mobilenet|unet/i.test(workload.kind);
  return isOnGpu && hasConvolutions && !workload.autocast
    ? { ...workload, tolerance: TF32_TOLERANCE }
    : workload;
}

/**
 * @param {RegExp} pattern
 * @param {{ device?: string, autocast?: boolean }} [options] autocast is for training steps alone
 * @returns {Group[]} the workloads for that device whose name or group title matches
 */
function selectGroups(pattern, { device = "cpu", autocast = false } = {}) {
  const isOnGpu = device !== "cpu";
  return GROUPS.filter(({ needs }) => needs !== (isOnGpu ? "cpu" : "gpu"))
    .map((group) => ({
      ...group,
      workloads: group.workloads
        .filter(({ name }) => pattern.test(name) || pattern.test(group.title))
        .filter((it) => !autocast || (it.isModel && it.kind !== "decoding" && !it.autocast))
        .map((workload) => (autocast ? underAutocast(workload) : withTolerance(workload, isOnGpu))),
    }))
    .filter(({ workloads }) => workloads.length > 0);
}

module.exports = { selectGroups };
