"use strict";

// A U-Net from images to images, with group norm, SiLU and transposed convolutions.

const { Optim, nn } = require("catniff-native");
const { inputBatches, targetBatches } = require("../batches");

/** @import { Tensor } from "catniff-native" */
/**
 * @typedef {{ batch: number, side: number, colours: number, channels: number[],
 *   groups: number }} UnetConfig
 */

class DoubleConv {
  /**
   * @param {number} inputs
   * @param {number} outputs
   * @param {number} groups
   */
  constructor(inputs, outputs, groups) {
    this.convs = [inputs, outputs].map((width) => new nn.Conv2d(width, outputs, 3, 1, 1));
    this.norms = this.convs.map(() => new nn.GroupNorm(groups, outputs));
  }

  /** @param {Tensor} state */
  forward(state) {
    for (const [i, conv] of this.convs.entries()) {
      state = this.norms[i].forward(conv.forward(state)).silu();
    }
    return state;
  }
}

class Unet {
  /** @param {UnetConfig} config */
  constructor({ colours, channels, groups }) {
    this.stem = new DoubleConv(colours, channels[0], groups);
    const levels = channels.slice(1).map((wide, i) => [channels[i], wide]);
    this.down = levels.map(([narrow, wide]) => new DoubleConv(narrow, wide, groups));
    this.up = levels.toReversed().map(([narrow, wide]) => ({
      enlarge: new nn.ConvTranspose2d(wide, narrow, 4, 2, 1),
      merge: new DoubleConv(2 * narrow, narrow, groups),
    }));
    this.head = new nn.Conv2d(channels[0], colours, 1);
  }

  /** @param {Tensor} images [batch, colours, height, width] */
  forward(images) {
    let state = this.stem.forward(images);
    const skips = [];
    for (const block of this.down) {
      skips.unshift(state);
      state = block.forward(state.maxPool2d(2));
    }
    for (const [i, { enlarge, merge }] of this.up.entries()) {
      state = merge.forward(enlarge.forward(state).cat(skips[i], 1));
    }
    return this.head.forward(state);
  }
}

/**
 * @param {UnetConfig} config
 * @returns {import("../step").Task}
 */
function unet(config) {
  const model = new Unet(config);
  const shape = [config.batch, config.colours, config.side, config.side];
  const nextImages = inputBatches(shape);
  const nextTargets = targetBatches(shape);
  return {
    model,
    Optimizer: Optim.AdamW,
    nextBatch: () => [nextImages(), nextTargets()],
    forward: (images, targets) => model.forward(images).mseLoss(targets),
  };
}

module.exports = { unet };
