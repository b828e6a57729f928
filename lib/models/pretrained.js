"use strict";
// What all published models share. Their members have transformers' names, and so have their weights.

const { nn } = require("..");
const { failure } = require("../engine/errors");
const { beside } = require("./inputs");
const { Settings } = require("./settings");

/** @import { Tensor as T } from "../types" */
/** @import { Config } from "../types/models" */

/**
 * What a family's file exports.
 * @typedef {object} Family
 * @property {Record<string, new (config: Config, has: Has) => Pretrained>} architectures The first is the body alone.
 * @property {string[]} [loadedAsBody] Architectures whose heads serve only for pretraining.
 * @property {string} classifier The architecture that `numLabels` asks for.
 * @property {string} prefix The name of the body in a model that has a head.
 * @property {RegExp} unused Entries of checkpoints that hold nothing learned, or such a head.
 * @property {string[]} loraTargets
 */
/** @typedef {(name: string) => boolean} Has Whether the checkpoint has this weight of the body. */

class Pretrained extends nn.Module {
  /** @param {Config} config */
  constructor(config) {
    super();
    this.config = config;
    /** @type {Config} */
    this.generationConfig = {};
    /** @type {Record<string, Uint8Array>} The tokenizer's and the preprocessor's files. */
    this.companions = {};
    /** @type {string | undefined} What fromPretrained was given. */
    this.source = undefined;
    /** @type {string[]} The modules that are particular to a task, which LoRA trains whole. */
    this.taskModules = [];
  }

  /** @param {import("../types").FilePath} folder */
  savePretrained(folder) {
    require("./save").savePretrained(this, folder);
  }

  /** @type {(...args: any[]) => unknown} */
  generate() {
    throw failure("TYPE", "generate", `a ${this.constructor.name} has no language-model head.`);
  }
}

/** @param {Config} config */
function labelCount(config) {
  const named = config.id2label && Object.keys(config.id2label).length;
  return named || new Settings(config).size("num_labels", 2);
}

/**
 * A classifier's output, with the loss that transformers takes for these labels.
 * @template {{ logits: T }} Output
 * @param {Output} output
 * @param {unknown} labels
 * @param {Config} config
 */
function withLoss(output, labels, config) {
  if (labels == null) return output;
  const { logits } = output;
  const targets = beside("forward", "labels", labels, logits);
  const isClassEach = targets.numel < logits.numel;
  const problem = config.problem_type ?? (logits.shape[1] === 1 ? "regression" : undefined);
  if (problem === "regression")
    return { ...output, loss: logits.mseLoss(targets.reshape(logits.shape)) };
  if (problem === "multi_label_classification" || (!problem && !isClassEach))
    return { ...output, loss: logits.binaryCrossEntropyWithLogits(targets) };
  return { ...output, loss: logits.crossEntropy(isClassEach ? targets.flatten() : targets) };
}

module.exports = { Pretrained, labelCount, withLoss };
