"use strict";
// BERT: an encoder with learned positions, and a layer norm after each sublayer.

const { nn } = require("../..");
const { requireOptions } = require("../../engine/options");
const { alongIds, keyMask, learnedPositions, tokenRows } = require("../inputs");
const { ACTIVATIONS, Lookup, joinHeads, linear, splitHeads } = require("../layers");
const { Pretrained, labelCount, withLoss } = require("../pretrained");
const { Settings } = require("../settings");

/** @import { Tensor } from "../../types" */
/** @import { Config, ForwardOptions, Ids } from "../../types/models" */
/** @import { Has } from "../pretrained" */

const INPUTS = ["attentionMask", "tokenTypeIds", "positionIds"];

/** Ends a sublayer: a projection, the residual sum and a norm. */
class Output extends nn.Module {
  /**
   * @param {Settings} settings
   * @param {number} inner
   * @param {number} width
   */
  constructor(settings, inner, width) {
    super();
    this.dropout = settings.rate("hidden_dropout_prob", 0.1);
    this.dense = linear(inner, width);
    this.LayerNorm = new nn.LayerNorm(width, settings.positive("layer_norm_eps", 1e-12));
  }

  /**
   * @param {Tensor} x
   * @param {Tensor} residual
   */
  forward(x, residual) {
    return this.LayerNorm.forward(this.dense.forward(x).dropout(this.dropout).add(residual));
  }
}

class Block extends nn.Module {
  /**
   * @param {Settings} settings
   * @param {number} width
   */
  constructor(settings, width) {
    super();
    const inner = settings.size("intermediate_size", 3072);
    this.headWidth = settings.share(width, "num_attention_heads", 12);
    this.attentionDropout = settings.rate("attention_probs_dropout_prob", 0.1);
    this.activation = settings.choice("hidden_act", ACTIVATIONS, "gelu");

    this.attention = {
      self: { query: linear(width, width), key: linear(width, width), value: linear(width, width) },
      output: new Output(settings, width, width),
    };
    this.intermediate = { dense: linear(width, inner) };
    this.output = new Output(settings, inner, width);
  }

  /**
   * @param {Tensor} x [batch, length, width]
   * @param {Tensor | undefined} mask
   */
  forward(x, mask) {
    const { self, output } = this.attention;
    const [query, key, value] = [self.query, self.key, self.value].map((projection) =>
      splitHeads(projection.forward(x), this.headWidth),
    );
    const attended = query.attention(key, value, { mask, dropout: this.attentionDropout });
    x = output.forward(joinHeads(attended), x);
    return this.output.forward(this.activation(this.intermediate.dense.forward(x)), x);
  }
}

class BertModel extends Pretrained {
  /**
   * @param {Config} config
   * @param {Has} has
   */
  constructor(config, has) {
    super(config);
    const settings = new Settings(config);
    settings.requireOnly({
      position_embedding_type: "absolute",
      is_decoder: false,
      is_causal: false,
    });
    const width = settings.size("hidden_size", 768);
    const depth = settings.size("num_hidden_layers", 12);
    const { pad_token_id: padding = 0 } = config;
    this.dropout = settings.rate("hidden_dropout_prob", 0.1);

    this.embeddings = {
      word_embeddings: new Lookup(settings.size("vocab_size", 30522), width, padding ?? undefined),
      position_embeddings: new Lookup(settings.size("max_position_embeddings", 512), width),
      token_type_embeddings: new Lookup(settings.size("type_vocab_size", 2), width),
      LayerNorm: new nn.LayerNorm(width, settings.positive("layer_norm_eps", 1e-12)),
    };
    this.encoder = {
      layer: settings.layers("num_hidden_layers", depth, () => new Block(settings, width)),
    };
    const hasPooler = has("pooler.dense.weight") || has("pooler.dense.bias");
    this.pooler = hasPooler ? { dense: linear(width, width) } : undefined;
  }

  /**
   * @param {Ids} inputIds
   * @param {ForwardOptions} options
   * @returns {{ lastHiddenState: Tensor, poolerOutput?: Tensor }}
   */
  forward(inputIds, options = {}) {
    requireOptions("forward", options, INPUTS);
    const { word_embeddings, position_embeddings, token_type_embeddings, LayerNorm } =
      this.embeddings;
    const ids = tokenRows("forward", "ids", inputIds, word_embeddings.weight);
    const mask = keyMask(options.attentionMask, ids);
    const typeIds = alongIds("forward", "tokenTypeIds", options.tokenTypeIds, ids);
    const types = typeIds
      ? token_type_embeddings.forward(typeIds)
      : token_type_embeddings.weight.select(0, 0);
    const positions = learnedPositions(position_embeddings, options.positionIds, ids);

    let x = word_embeddings.forward(ids).add(types).add(positions);
    x = LayerNorm.forward(x).dropout(this.dropout);
    for (const block of this.encoder.layer) x = block.forward(x, mask);
    if (!this.pooler) return { lastHiddenState: x };
    return { lastHiddenState: x, poolerOutput: this.pooler.dense.forward(x.select(1, 0)).tanh() };
  }
}

/** Classifies the pooled sequence if there is a pooler, and otherwise each token. */
class BertClassifier extends Pretrained {
  /**
   * @param {Config} config
   * @param {boolean} pools
   */
  constructor(config, pools) {
    super(config);
    const settings = new Settings(config);
    this.bert = new BertModel(config, () => pools);
    this.dropout = settings.rate("classifier_dropout", this.bert.dropout);
    this.classifier = linear(settings.size("hidden_size", 768), labelCount(config));
    this.taskModules = ["classifier"];
  }

  /**
   * @param {Ids} ids
   * @param {ForwardOptions} options
   */
  forward(ids, options = {}) {
    requireOptions("forward", options, [...INPUTS, "labels"]);
    const { labels, ...inputs } = options;
    const output = this.bert.forward(ids, inputs);
    const features = output.poolerOutput ?? output.lastHiddenState;
    const logits = this.classifier.forward(features.dropout(this.dropout));
    if (output.poolerOutput) return withLoss({ logits, ...output }, labels, this.config);
    const targets = alongIds("forward", "labels", labels, logits);
    if (!targets) return { logits, ...output };
    return { logits, ...output, loss: logits.flatten(0, 1).crossEntropy(targets.flatten()) };
  }
}

class BertForSequenceClassification extends BertClassifier {
  /** @param {Config} config */
  constructor(config) {
    super(config, true);
  }
}

class BertForTokenClassification extends BertClassifier {
  /** @param {Config} config */
  constructor(config) {
    super(config, false);
  }
}

/** @type {import("../pretrained").Family} */
module.exports = {
  architectures: { BertModel, BertForSequenceClassification, BertForTokenClassification },
  loadedAsBody: ["BertForMaskedLM", "BertForPreTraining"],
  classifier: "BertForSequenceClassification",
  prefix: "bert",
  unused: /^(cls|pooler)\.|^embeddings\.(position|token_type)_ids$/,
  loraTargets: ["query", "value"],
};
