"use strict";
// Sequences, random numbers and optimizer steps. Both devices start from the same seed.

const { Optim, Tensor, clipGradNorm, clipGradValue } = require("catniff-native");
const { ALL_DTYPES, REALS, inTraining, sample } = require("./common");

const exactly = { exact: true, grad: false };

const sequences = [
  sample("arange", [], (options) => Tensor.arange(-3, 40_000, 0.7, options), {
    ...exactly,
    dtypes: ALL_DTYPES,
  }),
  sample("linspace", [], (options) => Tensor.linspace(-0.3, 0.9, 1001, options), exactly),
];

const dropout = (x) => inTraining(() => x.dropout(0.3));

const draws = [
  ...[1, 7, 140_001].flatMap((count) => [
    sample(`rand of ${count}`, [], (options) => Tensor.rand([count], options), exactly),
    sample(`uniform of ${count}`, [], (options) => Tensor.uniform([count], -3, 5, options)),
    sample(`normal of ${count}`, [], (options) => Tensor.normal([count], 1, 2, options)),
  ]),
  sample("randint", [], (options) => Tensor.randint([999], 0, 100, options), {
    dtypes: ["uint8", "int32"],
  }),
  sample("randperm", [], (options) => Tensor.randperm(3000, options), { dtypes: ["int32"] }),
  sample("dropout", [[50, 41]], dropout, { exact: true }),
];

const multinomials = [[1], [5, 37], [2, 3000], [300, 6]].flatMap((shape) => [
  sample("with replacement", [shape], (x) => x.multinomial(50, true), {
    ...exactly,
    range: [0.1, 2],
  }),
  sample(
    "until no weight is left",
    [shape],
    (x) =>
      x
        .relu()
        .add(Tensor.arange(0, shape.at(-1), 1, { device: x.device }).eq(0))
        .multinomial(shape.at(-1)),
    exactly,
  ),
]);

// More parameters than one launch holds, with tails and several chunks.
const PARAMETER_SHAPES = [[9001], [64, 64], [0], ...Array.from({ length: 40 }, (_, i) => [i + 1])];

const threeSteps =
  (Optimizer, settings) =>
  (...inputs) => {
    const parameters = inputs.slice(0, -1);
    const optimizer = new Optimizer(parameters, { lr: 0.05, ...settings });
    for (let step = 0; step < 3; step++) {
      for (const parameter of parameters) {
        // A slice that starts at element 1 is not aligned.
        const noise = Tensor.uniform([parameter.numel + 1], 0.1, 1, { dtype: parameter.dtype });
        const start = step % 2;
        parameter.grad = noise
          .to(parameter.device)
          .slice([[start, start + parameter.numel]])
          .reshape(parameter.shape);
      }
      optimizer.step();
    }
    return parameters.map((parameter) => parameter.detach());
  };

const steps = [
  ["SGD", {}],
  ["SGD", { momentum: 0.9, dampening: 0.2, weightDecay: 0.1 }],
  ["SGD", { momentum: 0.9, nesterov: true }],
  ["Adam", { weightDecay: 0.01 }],
  ["AdamW", { weightDecay: 0.1, betas: [0.8, 0.9] }],
].map(([name, settings]) => ({
  name: `${name} ${JSON.stringify(settings)}`,
  shapes: PARAMETER_SHAPES,
  run: threeSteps(Optim[name], settings),
  dtypes: name === "SGD" ? undefined : REALS,
}));

/** The inputs serve as gradients. Views are clipped into new storage, and copies in place. */
const clipping =
  (clip) =>
  (...inputs) => {
    const params = inputs
      .slice(0, -1)
      .map((x, i) => Object.assign(x.detach(), { grad: i % 2 ? x.detach() : x.detach().clone() }));
    return [...clip(params), ...params.map(({ grad }) => grad)];
  };

// More gradients than one launch holds.
const GRADIENT_SHAPES = [[70_001], [64, 64], [], ...Array.from({ length: 130 }, (_, i) => [i + 1])];

const clips = [
  ...[2, 1, 3, Infinity].map((order) => [order, (params) => [clipGradNorm(params, 1.5, order)]]),
  ["a limit that is not reached", (params) => [clipGradNorm(params, 1e9)]],
  ["each value", (params) => clipGradValue(params, 0.75) ?? []],
].map(([name, clip]) => ({ name, shapes: GRADIENT_SHAPES, run: clipping(clip), grad: false }));

module.exports = [
  { commands: ["SEQUENCE"], samples: sequences },
  { commands: ["RANDOM"], samples: draws },
  { commands: ["MULTINOMIAL"], samples: multinomials },
  { commands: ["OPTIMIZER_STEP"], samples: steps },
  { commands: ["JOINT_NORM", "CLIP"], samples: clips },
];
