"use strict";

// Describes the twelve common models, whose code is in ../catniff/models and ../pytorch/models.

const { CLASSES, COLOURS, SIGN_FLIP_TOLERANCE, VOCAB_SIZE, training } = require("./training");

/** @type {typeof training} */
const model = (name, kind, config) => ({ ...training(name, kind, config), usesAdditions: true });

/** @param {import("../catniff/models/llama").LlamaConfig} config */
function llama(config) {
  const { layers, width, context, batch } = config;
  return model(`llama ${layers}x${width}, ${context} tokens, batch ${batch}`, "llama", config);
}

/** @param {import("../catniff/models/decoding").DecodingConfig} config */
function decoding(config) {
  const { layers, width, context, prompt } = config;
  const tokens = context - prompt === 1 ? "1 token" : `${context - prompt} tokens`;
  const name = `decoding ${layers}x${width}, ${tokens} after ${prompt}`;
  return model(config.bfloat16 ? `${name}, bfloat16` : name, "decoding", config);
}

/** @param {Omit<import("../catniff/models/bert").BertConfig, "classes">} sizes */
function bert(sizes) {
  const { layers, width, context, batch } = sizes;
  const name = `bert ${layers}x${width}, ${context} tokens, batch ${batch}`;
  return { ...model(name, "bert", { ...sizes, classes: CLASSES }), hasDropout: true };
}

/**
 * Each stage halves the image with a 3x3 block, and then has a residual 5x5 one.
 * @param {{ batch: number, side: number, channels: number[] }} sizes the stem's channels first
 */
function mobilenet({ batch, side, channels }) {
  const blocks = channels.slice(1).flatMap((outputs, i) => [
    { inputs: channels[i], outputs, kernel: 3, stride: 2 },
    { inputs: outputs, outputs, kernel: 5, stride: 1 },
  ]);
  const name = `mobilenet ${channels.join("-")}, batch ${batch}`;
  const config = { batch, side, colours: COLOURS, blocks, classes: CLASSES };
  return { ...model(name, "mobilenet", config), tolerance: SIGN_FLIP_TOLERANCE };
}

/** @param {Omit<import("../catniff/models/unet").UnetConfig, "colours">} sizes */
function unet(sizes) {
  const name = `unet ${sizes.channels.join("-")}, batch ${sizes.batch}`;
  return model(name, "unet", { ...sizes, colours: COLOURS });
}

/** @param {Omit<import("../catniff/models/recurrent").RecurrentConfig, "vocabSize">} sizes */
function recurrent(sizes) {
  const { layer, layers, width, length, batch } = sizes;
  const name = `nn.${layer} ${layers}x${width}, ${length} steps, batch ${batch}`;
  return model(name, "recurrent", { ...sizes, vocabSize: VOCAB_SIZE });
}

/** @param {import("../catniff/models/recommender").RecommenderConfig} config */
function recommender(config) {
  const { rows, width, batch } = config;
  return model(`recommender ${rows}x${width}, batch ${batch}`, "recommender", config);
}

/** @param {Omit<import("../catniff/models/graph-net").GraphNetConfig, "classes">} sizes */
function graphNet(sizes) {
  const { layers, width, edges } = sizes;
  const name = `graph net ${layers}x${width}, ${edges} edges`;
  return model(name, "graphNet", { ...sizes, classes: CLASSES });
}

/** @param {import("../catniff/models/pinn").PinnConfig} config */
function pinn(config) {
  const { layers, width, points } = config;
  return model(`pinn ${layers}x${width}, ${points} points`, "pinn", config);
}

/** @param {import("../catniff/models/neural-field").FieldConfig} config */
function neuralField(config) {
  const { layers, width, points } = config;
  return model(`neural field ${layers}x${width}, ${points} points`, "neuralField", config);
}

/** @param {import("./training").GptConfig} config */
function gpt2(config) {
  const { layers, width, context, batch } = config;
  return model(`gpt-2 ${layers}x${width}, ${context} tokens, batch ${batch}`, "gpt2", config);
}

/**
 * Each stage has twice the channels of the one before, on half the side.
 * @param {{ batch: number, side: number, stem: number, depths: number[], classes: number }} sizes
 */
function bottleneckResnet({ batch, side, stem, depths, classes }) {
  const widths = depths.flatMap((depth, stage) => Array(depth).fill(4 * stem * 2 ** stage));
  const blocks = widths.map((outputs, i) => {
    const inputs = widths[i - 1] ?? stem;
    return { inputs, outputs, stride: i > 0 && inputs !== outputs ? 2 : 1 };
  });
  const name = `resnet-${3 * blocks.length + 2} ${side}x${side}, batch ${batch}`;
  const config = { batch, side, colours: COLOURS, blocks, classes };
  return { ...model(name, "bottleneckResnet", config), tolerance: SIGN_FLIP_TOLERANCE };
}

// prettier-ignore
const GPT2_SMALL = gpt2({ layers: 12, width: 768, heads: 12, vocabSize: 50257, context: 1024, batch: 8 });
// prettier-ignore
const RESNET_50 = bottleneckResnet({ side: 224, stem: 64, depths: [3, 4, 6, 3], classes: 1000, batch: 64 });

module.exports = {
  GPT2_SMALL,
  RESNET_50,
  bert,
  bottleneckResnet,
  decoding,
  gpt2,
  graphNet,
  llama,
  mobilenet,
  neuralField,
  pinn,
  recommender,
  recurrent,
  unet,
};
