"use strict";
// GPT-2: a decoder with learned positions, and a layer norm before each sublayer.

const { nn } = require("../..");
const { requireOptions } = require("../../engine/options");
const { DecoderClassifier, LanguageModel } = require("../decoder");
const { keyMask, learnedPositions, tokenRows } = require("../inputs");
const { ACTIVATIONS, Lookup, TransposedLinear, joinHeads, splitHeads } = require("../layers");
const { Pretrained } = require("../pretrained");
const { Settings } = require("../settings");

/** @import { Tensor } from "../../types" */
/** @import { Config, Ids } from "../../types/models" */
/** @import { KeyValueCache } from "../cache" */
/** @import { DecoderOptions } from "../decoder" */

class Block extends nn.Module {
  /**
   * @param {Settings} settings
   * @param {number} index
   */
  constructor(settings, index) {
    super();
    const width = settings.size("n_embd", 768);
    const inner = settings.size("n_inner", 4 * width);
    const eps = settings.positive("layer_norm_epsilon", 1e-5);
    this.index = index;
    this.headWidth = settings.share(width, "n_head", 12);
    this.scale = settings.flag("scale_attn_weights", true) ? this.headWidth ** -0.5 : 1;
    if (settings.flag("scale_attn_by_inverse_layer_idx", false)) this.scale /= index + 1;
    this.attentionDropout = settings.rate("attn_pdrop", 0.1);
    this.dropout = settings.rate("resid_pdrop", 0.1);
    this.activation = settings.choice("activation_function", ACTIVATIONS, "gelu_new");

    this.ln_1 = new nn.LayerNorm(width, eps);
    this.attn = {
      c_attn: new TransposedLinear(width, 3 * width),
      c_proj: new TransposedLinear(width, width),
    };
    this.ln_2 = new nn.LayerNorm(width, eps);
    this.mlp = {
      c_fc: new TransposedLinear(width, inner),
      c_proj: new TransposedLinear(inner, width),
    };
  }

  /**
   * @param {Tensor} x [batch, length, width]
   * @param {Tensor | undefined} mask
   * @param {KeyValueCache} [cache]
   */
  forward(x, mask, cache) {
    const { attn, mlp, scale, attentionDropout: dropout } = this;
    const heads = splitHeads(attn.c_attn.forward(this.ln_1.forward(x)), this.headWidth);
    const [query, key, value] = heads.chunk(3, 1);
    const [keys, values] = cache?.extend(this.index, key, value) ?? [key, value];
    const attended = query.attention(keys, values, { mask, causal: true, scale, dropout });
    x = x.add(attn.c_proj.forward(joinHeads(attended)).dropout(this.dropout));

    const inner = this.activation(mlp.c_fc.forward(this.ln_2.forward(x)));
    return x.add(mlp.c_proj.forward(inner).dropout(this.dropout));
  }
}

class GPT2Model extends Pretrained {
  /** @param {Config} config */
  constructor(config) {
    super(config);
    const settings = new Settings(config);
    settings.requireOnly({ is_causal: true });
    const [width, depth] = [settings.size("n_embd", 768), settings.size("n_layer", 12)];
    this.mostPositions = settings.size("n_positions", 1024);
    this.dropout = settings.rate("embd_pdrop", 0.1);

    this.wte = new Lookup(settings.size("vocab_size", 50257), width);
    this.wpe = new Lookup(this.mostPositions, width);
    this.h = settings.layers("n_layer", depth, (index) => new Block(settings, index));
    this.ln_f = new nn.LayerNorm(width, settings.positive("layer_norm_epsilon", 1e-5));
  }

  get tokenTable() {
    return this.wte;
  }

  /**
   * @param {Ids} inputIds
   * @param {DecoderOptions} options
   */
  forward(inputIds, options = {}) {
    requireOptions("forward", options, ["attentionMask", "positionIds", "cache"]);
    const { attentionMask, positionIds, cache } = options;
    const ids = tokenRows("forward", "ids", inputIds, this.wte.weight);
    const mask = keyMask(attentionMask, ids, cache?.length);
    const positions = learnedPositions(this.wpe, positionIds, ids, cache?.length);

    let x = this.wte.forward(ids).add(positions).dropout(this.dropout);
    for (const block of this.h) x = block.forward(x, mask, cache);
    return { lastHiddenState: this.ln_f.forward(x) };
  }
}

class GPT2LMHeadModel extends LanguageModel {
  /** @param {Config} config */
  constructor(config) {
    const isTied = new Settings(config).flag("tie_word_embeddings", true);
    super(config, "transformer", new GPT2Model(config), isTied);
  }
}

class GPT2ForSequenceClassification extends DecoderClassifier {
  /** @param {Config} config */
  constructor(config) {
    super(config, "transformer", new GPT2Model(config));
  }
}

/** @type {import("../pretrained").Family} */
module.exports = {
  architectures: { GPT2Model, GPT2LMHeadModel, GPT2ForSequenceClassification },
  classifier: "GPT2ForSequenceClassification",
  prefix: "transformer",
  unused: /\.attn\.(masked_)?bias$/,
  loraTargets: ["c_attn"],
};
