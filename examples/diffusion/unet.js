"use strict";

const { Tensor, nn } = require("catniff-native");

const FREQUENCIES = 16;
const GROUPS = 4;

/**
 * @param {number} inChannels
 * @param {number} outChannels
 */
function normalizedConv(inChannels, outChannels) {
  const conv = new nn.Conv2d(inChannels, outChannels, 3, { padding: "same" });
  return new nn.Sequential([new nn.GroupNorm(GROUPS, inChannels), new nn.SiLU(), conv]);
}

/** A residual block that is told how noisy its input is. */
class Block extends nn.Module {
  /**
   * @param {number} inChannels
   * @param {number} outChannels
   */
  constructor(inChannels, outChannels) {
    super();
    this.first = normalizedConv(inChannels, outChannels);
    this.time = new nn.Linear(2 * FREQUENCIES, outChannels);
    this.second = normalizedConv(outChannels, outChannels);
    this.shortcut =
      inChannels === outChannels ? new nn.Identity() : new nn.Conv2d(inChannels, outChannels, 1);
  }

  /**
   * @param {Tensor} x
   * @param {Tensor} time
   */
  forward(x, time) {
    const shift = this.time.forward(time).unsqueeze(-1).unsqueeze(-1);
    return this.second.forward(this.first.forward(x).add(shift)).add(this.shortcut.forward(x));
  }
}

/** Lets every pixel see every other. */
class Attention extends nn.Module {
  /** @param {number} channels */
  constructor(channels) {
    super();
    this.norm = new nn.LayerNorm(channels);
    this.qkv = new nn.Linear(channels, 3 * channels);
  }

  /** @param {Tensor} x */
  forward(x) {
    const pixels = this.norm.forward(x.flatten(2).transpose(1, 2));
    const [q, k, v] = this.qkv.forward(pixels).chunk(3, -1);
    return x.add(q.attention(k, v).transpose(1, 2).reshape(x.shape));
  }
}

/** Takes images whose sides divide by 4 to images of the same shape. */
class UNet extends nn.Module {
  /** @param {number} width The channels at full resolution. */
  constructor(width) {
    super();
    this.frequencies = Tensor.linspace(0, 4, FREQUENCIES).exp();
    this.registerBuffer("frequencies", this.frequencies);
    const features = 2 * FREQUENCIES;
    this.time = new nn.Sequential([new nn.Linear(features, features), new nn.SiLU()]);
    this.input = new nn.Conv2d(1, width, 3, { padding: "same" });
    this.down = [new Block(width, width), new Block(width, 2 * width)];
    this.pool = new nn.AvgPool2d(2);
    this.middle = new Block(2 * width, 2 * width);
    this.attention = new Attention(2 * width);
    this.upsample = new nn.Upsample({ scaleFactor: 2 });
    this.up = [new Block(4 * width, width), new Block(2 * width, width)];
    this.output = normalizedConv(width, 1);
  }

  /**
   * @param {Tensor} images [batch, 1, height, width]
   * @param {Tensor} levels Each one's noise level.
   */
  forward(images, levels) {
    const phases = levels.view(-1, 1).mul(this.frequencies);
    const time = this.time.forward(phases.sin().cat(phases.cos(), 1));
    let x = this.input.forward(images);
    const skips = [];
    for (const block of this.down) {
      skips.unshift(block.forward(x, time));
      x = this.pool.forward(skips[0]);
    }
    x = this.attention.forward(this.middle.forward(x, time));
    for (const [i, block] of this.up.entries())
      x = block.forward(this.upsample.forward(x).cat(skips[i], 1), time);
    return this.output.forward(x);
  }
}

module.exports = { UNet };
