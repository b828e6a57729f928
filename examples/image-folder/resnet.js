"use strict";

const { nn } = require("catniff-native");

/** @import { Tensor } from "catniff-native" */

const WIDTHS = [16, 32, 64];

/**
 * @param {number} inChannels
 * @param {number} outChannels
 */
function convAndNorm(inChannels, outChannels, stride = 1) {
  const conv = new nn.Conv2d(inChannels, outChannels, 3, { stride, padding: 1, bias: false });
  return [conv, new nn.BatchNorm(outChannels)];
}

/** Halves the image's sides, and then refines it. */
class Stage extends nn.Module {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   */
  constructor(inChannels, outChannels) {
    super();
    this.shrink = new nn.Sequential([...convAndNorm(inChannels, outChannels, 2), new nn.ReLU()]);
    this.refine = new nn.Sequential(convAndNorm(outChannels, outChannels));
  }

  /** @param {Tensor} input */
  forward(input) {
    const x = this.shrink.forward(input);
    return x.add(this.refine.forward(x)).relu();
  }
}

/**
 * Takes RGB images of any size to logits.
 * @param {number} classes
 */
function createResNet(classes) {
  return new nn.Sequential([
    ...WIDTHS.map((width, i) => new Stage(WIDTHS[i - 1] ?? 3, width)),
    new nn.AdaptiveAvgPool2d(1),
    new nn.Flatten(),
    new nn.Dropout(0.1),
    new nn.Linear(WIDTHS[WIDTHS.length - 1], classes),
  ]);
}

module.exports = { createResNet };
