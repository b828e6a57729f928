"use strict";

// A ResNet for large images, such as ResNet-50: a 7x7 stem, a pool, and bottleneck blocks.

const { nn } = require("catniff-native");
const { NormedConv, classifyImages } = require("./resnet");

/** @import { Tensor } from "catniff-native" */
/** @import { Convolution, ResnetConfig } from "../../workloads/training" */

const NARROWING = 4;

class Bottleneck {
  /** @param {Convolution} sizes */
  constructor({ inputs, outputs, stride }) {
    const width = outputs / NARROWING;
    this.first = new NormedConv(inputs, width, 1);
    this.second = new NormedConv(width, width, 3, stride);
    this.third = new NormedConv(width, outputs, 1);
    this.shortcut = inputs !== outputs ? new NormedConv(inputs, outputs, 1, stride) : null;
  }

  /** @param {Tensor} input */
  forward(input) {
    const narrow = this.second.forward(this.first.forward(input).relu()).relu();
    return this.third
      .forward(narrow)
      .add(this.shortcut?.forward(input) ?? input)
      .relu();
  }
}

class BottleneckResnet {
  /** @param {ResnetConfig} config */
  constructor({ colours, blocks, classes }) {
    this.stem = new NormedConv(colours, blocks[0].inputs, 7, 2);
    this.pool = new nn.MaxPool2d(3, 2, 1);
    this.blocks = blocks.map((sizes) => new Bottleneck(sizes));
    this.head = new nn.Linear(blocks[blocks.length - 1].outputs, classes);
  }

  /** @param {Tensor} images [batch, colours, height, width] */
  forward(images) {
    let state = this.pool.forward(this.stem.forward(images).relu());
    for (const block of this.blocks) state = block.forward(state);
    return this.head.forward(state.mean([2, 3]));
  }
}

/** @param {ResnetConfig} config */
const bottleneckResnet = (config) => classifyImages(new BottleneckResnet(config), config);

module.exports = { bottleneckResnet };
