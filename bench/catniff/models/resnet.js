"use strict";

// A ResNet for small images: basic residual blocks, with 1x1 convolutions on the shortcuts.

const { Optim, nn } = require("catniff-native");
const { crossEntropy } = require("../../../examples/gpt/cross-entropy");
const { inputBatches, labelBatches } = require("../batches");

/** @import { Tensor } from "catniff-native" */
/** @import { Convolution, ResnetConfig } from "../../workloads/training" */

class NormedConv {
  /**
   * @param {number} inputs
   * @param {number} outputs
   * @param {number} kernel
   */
  constructor(inputs, outputs, kernel, stride = 1, groups = 1) {
    this.conv = new nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) / 2, 1, groups, false);
    this.norm = new nn.BatchNorm(outputs);
  }

  /** @param {Tensor} input */
  forward(input) {
    return this.norm.forward(this.conv.forward(input));
  }
}

class ResidualBlock {
  /** @param {Convolution} sizes */
  constructor({ inputs, outputs, stride }) {
    this.first = new NormedConv(inputs, outputs, 3, stride);
    this.second = new NormedConv(outputs, outputs, 3);
    this.shortcut = stride > 1 ? new NormedConv(inputs, outputs, 1, stride) : null;
  }

  /** @param {Tensor} input */
  forward(input) {
    const residual = this.second.forward(this.first.forward(input).relu());
    return residual.add(this.shortcut?.forward(input) ?? input).relu();
  }
}

class Resnet {
  /** @param {ResnetConfig} config */
  constructor({ colours, blocks, classes }) {
    this.stem = new NormedConv(colours, blocks[0].inputs, 3);
    this.blocks = blocks.map((sizes) => new ResidualBlock(sizes));
    this.head = new nn.Linear(blocks[blocks.length - 1].outputs, classes);
  }

  /** @param {Tensor} images [batch, colours, height, width] */
  forward(images) {
    let state = this.stem.forward(images).relu();
    for (const block of this.blocks) state = block.forward(state);
    return this.head.forward(state.mean([2, 3]));
  }
}

/**
 * @param {{ forward(images: Tensor): Tensor }} model
 * @param {Omit<ResnetConfig, "blocks">} config
 * @returns {import("../step").Task}
 */
function classifyImages(model, { batch, side, colours, classes }) {
  const nextImages = inputBatches([batch, colours, side, side]);
  const nextLabels = labelBatches([batch], classes);
  return {
    model,
    Optimizer: Optim.Adam,
    nextBatch: () => [nextImages(), nextLabels()],
    forward: (images, labels) => crossEntropy(model.forward(images), labels),
  };
}

/** @param {ResnetConfig} config */
const resnet = (config) => classifyImages(new Resnet(config), config);

module.exports = { NormedConv, classifyImages, resnet };
