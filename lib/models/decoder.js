"use strict";
// The heads that go on a decoder, such as GPT-2 or Llama.

const { Tensor } = require("..");
const { requireOptions } = require("../engine/options");
const { generate, stream } = require("./generate");
const { alongIds, tokenRows } = require("./inputs");
const { linear } = require("./layers");
const { Pretrained, labelCount, withLoss } = require("./pretrained");

/** @import { Tensor as T } from "../types" */
/** @import { Config, ForwardOptions, GenerateOptions, Ids } from "../types/models" */
/** @import { KeyValueCache } from "./cache" */
/** @typedef {ForwardOptions & { cache?: KeyValueCache }} DecoderOptions */
/**
 * @typedef {object} DecoderParts
 * @property {(ids: Ids, options?: DecoderOptions) => { lastHiddenState: T }} forward
 * @property {import("./layers").Lookup} tokenTable
 * @property {number} mostPositions
 * @typedef {Pretrained & DecoderParts} Decoder
 */

const IGNORED_LABEL = -100;

class WithDecoder extends Pretrained {
  #prefix;

  /**
   * @param {Config} config
   * @param {string} prefix
   * @param {Decoder} body
   */
  constructor(config, prefix, body) {
    super(config);
    this.#prefix = prefix;
    Reflect.set(this, prefix, body);
  }

  /** @returns {Decoder} */
  get body() {
    return /** @type {any} */ (this)[this.#prefix];
  }
}

/** @param {ForwardOptions} options */
function labelsApart(options) {
  requireOptions("forward", options, ["attentionMask", "positionIds", "labels"]);
  const { labels, ...inputs } = options;
  return { labels, inputs };
}

class LanguageModel extends WithDecoder {
  /**
   * @param {Config} config
   * @param {string} prefix
   * @param {Decoder} body
   * @param {boolean} isTied
   */
  constructor(config, prefix, body, isTied) {
    super(config, prefix, body);
    const { weight } = body.tokenTable;
    this.lm_head = linear(weight.shape[1], weight.shape[0], false);
    if (isTied) this.lm_head.weight = weight;
  }

  /**
   * @param {Ids} ids
   * @param {ForwardOptions} options
   */
  forward(ids, options = {}) {
    const { labels, inputs } = labelsApart(options);
    const { lastHiddenState } = this.body.forward(ids, inputs);
    const logits = this.lm_head.forward(lastHiddenState);
    const targets = alongIds("forward", "labels", labels, logits);
    if (!targets) return { logits, lastHiddenState };
    // Each position predicts the next label. Shifting the logits instead would copy them.
    const next = targets
      .cast("float32")
      .narrow(1, 1, targets.shape[1] - 1)
      .pad([0, 1], "constant", IGNORED_LABEL);
    return { logits, lastHiddenState, loss: logits.flatten(0, 1).crossEntropy(next.flatten()) };
  }

  /** @type {(ids: Ids, options?: GenerateOptions) => T} */
  generate(ids, options = {}) {
    return generate(this, ids, options);
  }

  /** @type {(ids: Ids, options?: GenerateOptions) => Generator<number[], void>} */
  stream(ids, options = {}) {
    return stream(this, ids, options);
  }
}

/** Classifies a sequence by its last token that is not padding. */
class DecoderClassifier extends WithDecoder {
  /**
   * @param {Config} config
   * @param {string} prefix
   * @param {Decoder} body
   */
  constructor(config, prefix, body) {
    super(config, prefix, body);
    this.score = linear(body.tokenTable.weight.shape[1], labelCount(config), false);
    this.taskModules = ["score"];
  }

  /**
   * @param {Ids} ids
   * @param {ForwardOptions} options
   */
  forward(ids, options = {}) {
    const { labels, inputs } = labelsApart(options);
    const rows = tokenRows("forward", "ids", ids, this.body.tokenTable.weight);
    const { lastHiddenState } = this.body.forward(rows, inputs);
    const mask = alongIds("forward", "attentionMask", inputs.attentionMask, rows);
    const isToken = mask?.ne(0) ?? rows.cast("int32").ne(this.config.pad_token_id ?? -1);
    const places = Tensor.arange(0, rows.shape[1], 1, { device: rows.device });
    const isLast = places.eq(places.mul(isToken).max(1, true)).unsqueeze(-1);
    const last = lastHiddenState.maskedFill(isLast.logicalNot(), 0).sum(1);
    return withLoss({ logits: this.score.forward(last), lastHiddenState }, labels, this.config);
  }
}

module.exports = { DecoderClassifier, LanguageModel };
