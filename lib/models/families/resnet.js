"use strict";
// ResNet: stages of residual blocks. Each stage but the first halves the image.

const { nn } = require("../..");
const { failure, showShape } = require("../../engine/errors");
const { requireOptions } = require("../../engine/options");
const { beside } = require("../inputs");
const { ACTIVATIONS, convolution, linear } = require("../layers");
const { Pretrained, labelCount, withLoss } = require("../pretrained");
const { Settings } = require("../settings");

/** @import { Tensor, TensorValue } from "../../types" */
/** @import { Config, ForwardOptions } from "../../types/models" */

class ConvNorm extends nn.Module {
  /** @param {Parameters<typeof convolution>} args */
  constructor(...args) {
    super();
    this.convolution = convolution(...args);
    this.normalization = new nn.BatchNorm(args[1]);
  }

  /** @param {Tensor} x */
  forward(x) {
    return this.normalization.forward(this.convolution.forward(x));
  }
}

class Block extends nn.Module {
  /**
   * @param {Settings} settings
   * @param {number} from Channels.
   * @param {number} to
   * @param {number} stride
   */
  constructor(settings, from, to, stride) {
    super();
    const inner = Math.floor(to / 4);
    const [early, late] = settings.flag("downsample_in_bottleneck", false)
      ? [stride, 1]
      : [1, stride];
    const kinds = {
      basic: () => [new ConvNorm(from, to, 3, stride), new ConvNorm(to, to, 3, 1)],
      bottleneck: () => [
        new ConvNorm(from, inner, 1, early),
        new ConvNorm(inner, inner, 3, late),
        new ConvNorm(inner, to, 1, 1),
      ],
    };
    this.activation = settings.choice("hidden_act", ACTIVATIONS, "relu");
    this.shortcut = from === to && stride === 1 ? undefined : new ConvNorm(from, to, 1, stride);
    this.layer = settings.choice("layer_type", kinds, "bottleneck")();
  }

  /** @param {Tensor} x */
  forward(x) {
    // Between the convolutions it is a ReLU, whatever the config says.
    const branch = this.layer.reduce((y, layer, i) => layer.forward(i === 0 ? y : y.relu()), x);
    return this.activation(branch.add(this.shortcut?.forward(x) ?? x));
  }
}

class ResNetModel extends Pretrained {
  /** @param {Config} config */
  constructor(config) {
    super(config);
    const settings = new Settings(config);
    const depths = settings.sizes("depths", [3, 4, 6, 3]);
    const sizes = settings.sizes("hidden_sizes", [256, 512, 1024, 2048]);
    if (depths.length !== sizes.length) throw settings.refusal("depths", "hidden_sizes must match");
    const widths = [settings.size("embedding_size", 64), ...sizes];
    const halvesFirst = settings.flag("downsample_in_first_stage", false);
    this.width = widths[sizes.length];
    this.activation = settings.choice("hidden_act", ACTIVATIONS, "relu");

    this.embedder = { embedder: new ConvNorm(settings.size("num_channels", 3), widths[0], 7, 2) };
    const stages = depths.map((depth, stage) => {
      const [from, to, stride] = [widths[stage], sizes[stage], stage > 0 || halvesFirst ? 2 : 1];
      const block = (/** @type {number} */ i) =>
        i === 0 ? new Block(settings, from, to, stride) : new Block(settings, to, to, 1);
      return { layers: settings.layers("depths", depth, block) };
    });
    this.encoder = { stages };
  }

  /** @param {Tensor | TensorValue} pixelValues */
  forward(pixelValues, options = {}) {
    requireOptions("forward", options, []);
    const stem = this.embedder.embedder;
    const { weight } = stem.convolution;
    const pixels = beside("forward", "the images", pixelValues, weight);
    if (pixels.shape.length !== 4 || pixels.shape[1] !== weight.shape[1]) {
      const shapes = `[batch, ${weight.shape[1]}, height, width], not ${showShape(pixels.shape)}`;
      throw failure("SHAPE", "forward", `the images must be ${shapes}.`);
    }

    let x = this.activation(stem.forward(pixels.cast(weight.dtype))).maxPool2d(3, 2, 1);
    for (const { layers } of this.encoder.stages) x = x.sequential(layers);
    return { lastHiddenState: x, poolerOutput: x.adaptiveAvgPool2d(1) };
  }
}

class ResNetForImageClassification extends Pretrained {
  /** @param {Config} config */
  constructor(config) {
    super(config);
    this.resnet = new ResNetModel(config);
    const head = linear(this.resnet.width, labelCount(config));
    this.classifier = new nn.Sequential([new nn.Flatten(), head]);
    this.taskModules = ["classifier"];
  }

  /**
   * @param {Tensor | TensorValue} pixelValues
   * @param {ForwardOptions} options
   */
  forward(pixelValues, options = {}) {
    requireOptions("forward", options, ["labels"]);
    const output = this.resnet.forward(pixelValues);
    const logits = this.classifier.forward(output.poolerOutput);
    return withLoss({ logits, ...output }, options.labels, this.config);
  }
}

/** @type {import("../pretrained").Family} */
module.exports = {
  architectures: { ResNetModel, ResNetForImageClassification },
  classifier: "ResNetForImageClassification",
  prefix: "resnet",
  unused: /\.num_batches_tracked$/,
  loraTargets: ["convolution"],
};
