"use strict";

// Describes full training steps. Their FLOP counts cover only the matrix products and
// convolutions that no implementation can avoid.

/**
 * @typedef {{ batch: number, widths: number[] }} MlpConfig
 * @typedef {{ inputs: number, outputs: number, stride: number }} Convolution
 * @typedef {{ batch: number, side: number, convolutions: Convolution[], features: number,
 *   classes: number }} CnnConfig
 * @typedef {{ batch: number, side: number, colours: number, blocks: Convolution[],
 *   classes: number }} ResnetConfig
 * @typedef {{ batch: number, length: number, inputs: number, width: number,
 *   classes: number }} LstmConfig
 * @typedef {import("../../examples/gpt/model").GptConfig & { batch: number }} GptConfig
 */

const CLASSES = 10;
const COLOURS = 3;
const VOCAB_SIZE = 96;
const SECONDS = 6;
// The later losses agree only if the gradients and the optimizer do.
const CHECKED_STEPS = 3;
// Adam's first steps follow only the sign of a gradient, which rounding can flip.
const SIGN_FLIP_TOLERANCE = 2e-3;

/**
 * @param {string} name
 * @param {string} kind
 * @param {object} config
 * @param {number} [flops]
 * @returns {import(".").Workload}
 */
function training(name, kind, config, flops) {
  return {
    name,
    kind,
    config,
    flops,
    isModel: true,
    seconds: SECONDS,
    checkedSteps: CHECKED_STEPS,
  };
}

/**
 * A product runs forward and for each operand's gradient, but the data needs no gradient.
 * @param {number} onData multiply-adds in the forward products that read the data
 * @param {number} onActivations multiply-adds in the other forward products
 */
function stepFlops(onData, onActivations) {
  return 2 * (2 * onData + 3 * onActivations);
}

/** @param {number[]} values */
const total = (values) => values.reduce((sum, value) => sum + value, 0);

/** @param {MlpConfig} config */
function mlp(config) {
  const { batch, widths } = config;
  const [first, ...rest] = widths.slice(1).map((width, i) => batch * widths[i] * width);
  const name = `mlp ${widths.join("-")}, batch ${batch}`;
  return training(name, "mlp", config, stepFlops(first, total(rest)));
}

/**
 * Padded 3x3 convolutions with batch norm, all but the first of stride 2, then a linear head.
 * @param {{ batch: number, side: number, channels: number[] }} sizes
 */
function cnn({ batch, side, channels }) {
  const convolutions = channels.map((outputs, i) =>
    i === 0 ? { inputs: 1, outputs, stride: 1 } : { inputs: channels[i - 1], outputs, stride: 2 },
  );
  /** @param {number} stage */
  const pixelsAfter = (stage) => Math.ceil(side / 2 ** stage) ** 2;
  const last = channels.length - 1;
  const features = channels[last] * pixelsAfter(last);
  const [first, ...rest] = convolutions.map(
    ({ inputs, outputs }, stage) => batch * pixelsAfter(stage) * 9 * inputs * outputs,
  );
  return training(
    `cnn ${side}x${side}, ${channels.join("-")}, batch ${batch}`,
    "cnn",
    { batch, side, convolutions, features, classes: CLASSES },
    stepFlops(first, total(rest) + batch * features * CLASSES),
  );
}

/**
 * A 3x3 stem on colour images, stages of basic residual blocks, an average and a linear head. Each
 * stage after the first halves the image, with a 1x1 convolution on the shortcut.
 * @param {{ batch: number, side: number, channels: number[], depth: number }} sizes
 */
function resnet({ batch, side, channels, depth }) {
  const blocks = channels.flatMap((outputs, stage) =>
    Array.from({ length: depth }, (_, i) =>
      stage > 0 && i === 0
        ? { inputs: channels[stage - 1], outputs, stride: 2 }
        : { inputs: outputs, outputs, stride: 1 },
    ),
  );
  const products = blocks.map(({ inputs, outputs, stride }, i) => {
    const pixels = Math.ceil(side / 2 ** Math.floor(i / depth)) ** 2;
    return pixels * outputs * (9 * inputs + 9 * outputs + (stride > 1 ? inputs : 0));
  });
  const stem = side * side * 9 * COLOURS * channels[0];
  const head = channels[channels.length - 1] * CLASSES;
  const workload = training(
    `resnet ${depth}x${channels.join("-")}, batch ${batch}`,
    "resnet",
    { batch, side, colours: COLOURS, blocks, classes: CLASSES },
    stepFlops(batch * stem, batch * (total(products) + head)),
  );
  return { ...workload, tolerance: SIGN_FLIP_TOLERANCE };
}

/** @param {Omit<LstmConfig, "classes">} sizes */
function lstm(sizes) {
  const { batch, length, inputs, width } = sizes;
  const gates = batch * length * 4 * width;
  return training(
    `lstm ${inputs}-${width}, ${length} steps, batch ${batch}`,
    "lstmCell",
    { ...sizes, classes: CLASSES },
    stepFlops(gates * inputs, gates * width + batch * width * CLASSES),
  );
}

/** @param {Omit<GptConfig, "vocabSize">} sizes */
function gpt(sizes) {
  const { batch, layers, width, context } = sizes;
  // Twelve square matrices' worth of weights a block, and two causal (half) attention products.
  const perToken = layers * (12 * width * width + context * width) + width * VOCAB_SIZE;
  return training(
    `gpt ${layers}x${width}, ${context} tokens, batch ${batch}`,
    "gpt",
    { ...sizes, vocabSize: VOCAB_SIZE },
    stepFlops(0, batch * context * perToken),
  );
}

/** All overhead, so it has no FLOP count. */
function xor() {
  return { ...training("xor 2-3-1", "xor", {}), seconds: SECONDS / 2 };
}

module.exports = {
  CLASSES,
  COLOURS,
  SIGN_FLIP_TOLERANCE,
  VOCAB_SIZE,
  cnn,
  gpt,
  lstm,
  mlp,
  resnet,
  training,
  xor,
};
