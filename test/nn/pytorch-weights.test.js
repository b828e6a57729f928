"use strict";
// Loads the state dicts of scripts/record-state-dicts.py, and compares outputs with PyTorch's.

const { Tensor, nn } = require("../../lib");
const recorded = require("../fixtures/state-dicts.json");
const { assertClose, valuesOf } = require("../support/values");

const tensorOf = ({ data, shape, dtype }) => new Tensor(data, { shape, dtype });

class Block extends nn.Module {
  constructor(inputs, outputs, stride) {
    super();
    const conv = (size, padding) =>
      new nn.Conv2d(inputs, outputs, size, stride, padding, 1, 1, false);
    this.conv1 = conv(3, 1);
    this.bn1 = new nn.BatchNorm(outputs);
    this.downsample =
      stride > 1 ? new nn.Sequential([conv(1, 0), new nn.BatchNorm(outputs)]) : null;
  }

  forward(x) {
    return x
      .sequential([this.conv1, this.bn1])
      .add(this.downsample?.forward(x) ?? x)
      .relu();
  }
}

class Language extends nn.Module {
  tokenEmbedding = new nn.Embedding(3, 4);
  blocks = Array(2).fill(new nn.MultiheadAttention(4, 2));
  norms = new Map([["finalNorm", new nn.LayerNorm(4)]]);
  lmHead = Object.assign(new nn.Linear(4, 3, false), { weight: this.tokenEmbedding.weight });

  forward(ids) {
    const blocks = this.blocks.map((block) => (x) => x.add(block.forward(x, x, x)[0]));
    return ids.sequential([this.tokenEmbedding, ...blocks, ...this.norms.values(), this.lmHead]);
  }
}

const MODELS = {
  Sequential: () =>
    new nn.Sequential([
      new nn.BatchNorm(2),
      (x) => x.tanh(),
      new nn.Sequential([new nn.Conv1d(2, 2, 2), new nn.GroupNorm(1, 2)]),
    ]),
  ResNet: () => ({
    layer1: new nn.Sequential([new Block(1, 1, 1), new Block(1, 2, 2)]),
    fc: new nn.Linear(2, 2),
    forward(x) {
      return this.fc.forward(this.layer1.forward(x).mean([2, 3]));
    },
  }),
  Language: () => new Language(),
  RNNCell: () => new nn.RNNCell(3, 2),
  GRUCell: () => new nn.GRUCell(3, 2),
  LSTMCell: () => new nn.LSTMCell(3, 2),
  LSTM: () => new nn.LSTM(3, 1, { numLayers: 2, bidirectional: true }),
  GRU: () => new nn.GRU(3, 2, { bias: false, bidirectional: true }),
};

describe.each(Object.entries(recorded))("%s", (name, { state, in: inputs, out }) => {
  test.each([
    ["tensors", tensorOf],
    ["nested arrays", (entry) => tensorOf(entry).val()],
  ])("loads strictly from %s, and computes what PyTorch does", (_, convert) => {
    const model = MODELS[name]();
    const run = () =>
      [model.forward(...inputs.map(tensorOf).map((it) => it.cast("float32")))].flat()[0];
    // Whatever a layer caches must not outlive the load.
    run();
    const saved = new Map(Object.entries(state).map(([key, entry]) => [key, convert(entry)]));
    const leftovers = nn.state.loadStateDict(model, saved, { strict: true });
    expect(leftovers).toEqual({ missing: [], unexpected: [] });
    expect(run().shape).toEqual(out.shape);
    assertClose("the output", valuesOf(run()), out.data, "float32");
  });

  test("gives PyTorch's state dict back, in PyTorch's order", () => {
    const made = MODELS[name]();
    const model = made instanceof nn.Module ? made : Object.assign(new nn.Module(), made);
    const saved = Object.entries(state).map(([key, entry]) => [key, tensorOf(entry)]);
    model.loadStateDict(new Map(saved));
    // A script's own properties keep their names, as they do in PyTorch.
    const asOurs = (key) => key.replace(/(?<=^token|^lm|final)_(.)/, (_, it) => it.toUpperCase());
    const described = ([key, tensor]) => [asOurs(key), tensor.cast("float32").val()];
    expect(Object.entries(model.stateDict()).map(described)).toEqual(saved.map(described));
  });
});
