"use strict";
// Whole models, exported at one batch size and run at others.

const path = require("node:path");

const benchmarks = require("../../bench/catniff/models");
const { seedWeights } = require("../../bench/catniff/seeded");
const { Tensor, manualSeed } = require("../../lib");
const { fromPretrained, lora } = require("../../lib/models");
const { Comparisons } = require("./runtime");

const TOLERANCE = 1e-4;
const [EXAMPLE_BATCH, ...OTHER_BATCHES] = [2, 1, 4, 7];

const text = { context: 6, vocabSize: 23, layers: 2, width: 16, heads: 2, hidden: 24, classes: 3 };
const blocks = [
  { inputs: 8, outputs: 8, kernel: 3, stride: 1 },
  { inputs: 8, outputs: 16, kernel: 5, stride: 2 },
];
const images = { side: 16, colours: 3, classes: 5, blocks };
const sequences = { ...text, length: 5, inputs: 7 };

/**
 * Small settings for each family. A row exports the task's loss and its model's output, unless it has a
 * `forward` of its own.
 */
const FAMILIES = {
  bert: { config: text, inputs: 2 },
  bottleneckResnet: { config: images, inputs: 1 },
  cnn: {
    config: { ...images, convolutions: [{ inputs: 1, outputs: 4, stride: 2 }], features: 256 },
  },
  // The task's own caches have its batch size.
  decoding: {
    config: { ...text, prompt: 3 },
    batchOf: (task, batch) => [
      ...task.nextBatch(),
      ...[0, 1].map(() => Tensor.randn([batch, 2, 3, 8])),
    ],
    forward({ model }, token, key, value) {
      const caches = model.blocks.map(() => ({ key, value }));
      return [model.forward(model.forward(token, caches).argmax(-1), caches), caches];
    },
  },
  gpt: { config: text, inputs: 1 },
  gpt2: { config: text, inputs: 1 },
  graphNet: { config: text, inputs: 3 },
  llama: { config: text, inputs: 1 },
  lstmCell: {
    config: sequences,
    forward({ model: { cell, head } }, labels, ...steps) {
      let state = [0, 1].map(() => Tensor.zeros([labels.shape[0], sequences.width]));
      for (const input of steps) state = cell.forward(input, ...state);
      return head.forward(state[0]);
    },
  },
  mlp: { config: { widths: [6, 9, 4] } },
  mobilenet: { config: images, inputs: 1 },
  neuralField: { config: { ...text, components: 2 }, inputs: 1 },
  // The task's loss takes derivatives.
  pinn: { config: text, forward: ({ model }, points) => model.forward(...points.chunk(2, 1)) },
  recommender: { config: { ...text, rows: 11 }, inputs: 2 },
  recurrent: { config: { ...sequences, layer: "LSTM" }, inputs: 1 },
  "recurrent GRU": { config: { ...sequences, layer: "GRU" }, inputs: 1 },
  resnet: { config: images, inputs: 1 },
  unet: { config: { ...images, channels: [4, 8], groups: 2 }, inputs: 1 },
  xor: { batchOf: (_, batch) => [Tensor.rand([batch, 2]), Tensor.rand([batch, 1])] },
};

beforeAll(() => manualSeed(1));

describe("the benchmark's", () => {
  const comparisons = new Comparisons();

  function compare(name, { config, inputs, batchOf = (task) => task.nextBatch(), forward }) {
    const taskAt = (batch) =>
      benchmarks[name.split(" ")[0]]({
        ...config,
        batch,
        points: batch,
        nodes: batch + 2,
        edges: 5 * batch,
      });
    const task = taskAt(EXAMPLE_BATCH);
    seedWeights(task.model);
    const fn = forward
      ? (...batch) => forward(task, ...batch)
      : (...batch) => [
          task.forward(...batch),
          inputs && task.model.forward(...batch.slice(0, inputs)),
        ];
    const feeds = OTHER_BATCHES.map((batch) => batchOf(taskAt(batch), batch));
    return comparisons.add(fn, batchOf(task, EXAMPLE_BATCH), feeds, TOLERANCE);
  }

  test("families are all here", () => {
    expect(Object.keys(FAMILIES)).toEqual(expect.arrayContaining(Object.keys(benchmarks)));
  });
  comparisons.testEach(FAMILIES, compare);
});

describe("the pretrained", () => {
  const comparisons = new Comparisons();
  const LENGTH = 6;

  /** Rows are padded on the left and on the right in turn. */
  function paddedBatch(batch) {
    const mask = Array.from({ length: batch }, (_, row) =>
      Array.from({ length: LENGTH }, (_, i) =>
        Number(row % 2 ? i >= row % 4 : i < LENGTH - (row % 3)),
      ),
    );
    return [Tensor.randint([batch, LENGTH], 1, 26), new Tensor(mask, { dtype: "int32" })];
  }

  async function compare(name, { dtype, rank, tolerance = TOLERANCE }) {
    const model = await fromPretrained(
      path.join(__dirname, "../fixtures/models", name.split(" ")[0]),
      { dtype },
    );
    if (rank) lora(model, { rank });
    const takesImages = name.startsWith("resnet");
    const batchOf = takesImages ? (batch) => [Tensor.randn([batch, 3, 32, 32])] : paddedBatch;
    const fn = takesImages
      ? (pixels) => model.forward(pixels)
      : (ids, attentionMask) => model.forward(ids, { attentionMask });
    return [1, EXAMPLE_BATCH].map((batch) =>
      comparisons.add(fn, batchOf(batch), OTHER_BATCHES.map(batchOf), tolerance),
    );
  }

  comparisons.testEach(
    {
      bert: {},
      "bert-classifier": {},
      "bert-tagger": {},
      "bert in float16": { dtype: "float16", tolerance: 2e-2 },
      gpt2: {},
      "gpt2 with adapters": { rank: 2 },
      llama: {},
      "llama-untied": {},
      "llama-classifier": {},
      resnet: {},
      "resnet-basic": {},
    },
    compare,
  );
});
