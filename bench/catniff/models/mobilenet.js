"use strict";

// MobileNetV3's inverted residual blocks: depthwise convolutions with squeeze-and-excite.

const { nn } = require("catniff-native");
const { NormedConv, classifyImages } = require("./resnet");

/** @import { Tensor } from "catniff-native" */
/**
 * @typedef {{ inputs: number, outputs: number, kernel: number, stride: number }} BlockSizes
 * @typedef {{ batch: number, side: number, colours: number, blocks: BlockSizes[],
 *   classes: number }} MobilenetConfig
 */

const EXPANSION = 4;

class InvertedResidual {
  /** @param {BlockSizes} sizes */
  constructor({ inputs, outputs, kernel, stride }) {
    const wide = EXPANSION * inputs;
    this.expand = new NormedConv(inputs, wide, 1);
    this.depthwise = new NormedConv(wide, wide, kernel, stride, wide);
    this.squeeze = new nn.Conv2d(wide, inputs, 1);
    this.excite = new nn.Conv2d(inputs, wide, 1);
    this.project = new NormedConv(wide, outputs, 1);
    this.isResidual = stride === 1 && inputs === outputs;
  }

  /** @param {Tensor} input */
  forward(input) {
    const wide = this.depthwise.forward(this.expand.forward(input).hardswish()).hardswish();
    const squeezed = this.squeeze.forward(wide.mean([2, 3], true)).relu();
    const output = this.project.forward(wide.mul(this.excite.forward(squeezed).hardsigmoid()));
    return this.isResidual ? output.add(input) : output;
  }
}

class Mobilenet {
  /** @param {MobilenetConfig} config */
  constructor({ colours, blocks, classes }) {
    this.stem = new NormedConv(colours, blocks[0].inputs, 3, 2);
    this.blocks = blocks.map((sizes) => new InvertedResidual(sizes));
    this.head = new nn.Linear(blocks[blocks.length - 1].outputs, classes);
  }

  /** @param {Tensor} images [batch, colours, height, width] */
  forward(images) {
    let state = this.stem.forward(images).hardswish();
    for (const block of this.blocks) state = block.forward(state);
    return this.head.forward(state.mean([2, 3]));
  }
}

/** @param {MobilenetConfig} config */
const mobilenet = (config) => classifyImages(new Mobilenet(config), config);

module.exports = { mobilenet };
