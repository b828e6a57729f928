"use strict";
// Llama: a decoder with rotary positions, RMS norms, a gated MLP, and keys that heads may share.

const { Tensor, nn } = require("../..");
const { requireOptions } = require("../../engine/options");
const { DecoderClassifier, LanguageModel } = require("../decoder");
const { alongIds, keyMask, tokenRows } = require("../inputs");
const { ACTIVATIONS, Lookup, joinHeads, linear, splitHeads } = require("../layers");
const { Pretrained } = require("../pretrained");
const { rotaryFrom } = require("../rotary");
const { Settings } = require("../settings");

/** @import { Tensor as T } from "../../types" */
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
    const width = settings.size("hidden_size", 4096);
    const inner = settings.size("intermediate_size", 11008);
    const heads = settings.size("num_attention_heads", 32);
    const sharing = settings.share(heads, "num_key_value_heads", heads);
    const eps = settings.positive("rms_norm_eps", 1e-6);
    this.index = index;
    this.headWidth = settings.size("head_dim", Math.floor(width / heads));
    this.attentionDropout = settings.rate("attention_dropout", 0);
    this.activation = settings.choice("hidden_act", ACTIVATIONS, "silu");

    const queries = heads * this.headWidth;
    const attentionBias = settings.flag("attention_bias", false);
    this.self_attn = {
      q_proj: linear(width, queries, attentionBias),
      k_proj: linear(width, queries / sharing, attentionBias),
      v_proj: linear(width, queries / sharing, attentionBias),
      o_proj: linear(queries, width, attentionBias),
    };
    const mlpBias = settings.flag("mlp_bias", false);
    this.mlp = {
      gate_proj: linear(width, inner, mlpBias),
      up_proj: linear(width, inner, mlpBias),
      down_proj: linear(inner, width, mlpBias),
    };
    this.input_layernorm = new nn.RMSNorm(width, eps);
    this.post_attention_layernorm = new nn.RMSNorm(width, eps);
  }

  /**
   * @param {T} x [batch, length, width]
   * @param {T | undefined} mask
   * @param {(heads: T) => T} rotate
   * @param {KeyValueCache} [cache]
   */
  forward(x, mask, rotate, cache) {
    const { self_attn: attn, mlp, headWidth, attentionDropout: dropout } = this;
    let normed = this.input_layernorm.forward(x);
    const query = rotate(splitHeads(attn.q_proj.forward(normed), headWidth));
    const key = rotate(splitHeads(attn.k_proj.forward(normed), headWidth));
    const value = splitHeads(attn.v_proj.forward(normed), headWidth);
    const [keys, values] = cache?.extend(this.index, key, value) ?? [key, value];
    const attended = query.attention(keys, values, { mask, causal: true, dropout });
    x = x.add(attn.o_proj.forward(joinHeads(attended)));

    normed = this.post_attention_layernorm.forward(x);
    const gated = this.activation(mlp.gate_proj.forward(normed)).mul(mlp.up_proj.forward(normed));
    return x.add(mlp.down_proj.forward(gated));
  }
}

class LlamaModel extends Pretrained {
  /** Rotation has no table to run out of. */
  mostPositions = Infinity;

  /** @param {Config} config */
  constructor(config) {
    super(config);
    const settings = new Settings(config);
    settings.requireOnly({ is_causal: true, rope_interleaved: false, sliding_window: null });
    const width = settings.size("hidden_size", 4096);
    const depth = settings.size("num_hidden_layers", 32);
    const vocabulary = settings.size("vocab_size", 32000);

    this.embed_tokens = new Lookup(vocabulary, width, config.pad_token_id ?? undefined);
    this.layers = settings.layers("num_hidden_layers", depth, (i) => new Block(settings, i));
    this.norm = new nn.RMSNorm(width, settings.positive("rms_norm_eps", 1e-6));
    this.rotation = rotaryFrom(settings, this.layers[0].headWidth);
  }

  get tokenTable() {
    return this.embed_tokens;
  }

  /**
   * @param {Ids} inputIds
   * @param {DecoderOptions} options
   */
  forward(inputIds, options = {}) {
    requireOptions("forward", options, ["attentionMask", "positionIds", "cache"]);
    const { attentionMask, positionIds, cache } = options;
    const ids = tokenRows("forward", "ids", inputIds, this.embed_tokens.weight);
    const start = cache?.length ?? 0;
    const end = start + ids.shape[1];
    const mask = keyMask(attentionMask, ids, start);
    const positions =
      alongIds("forward", "positionIds", positionIds, ids) ??
      Tensor.arange(start, end, 1, { device: ids.device }).unsqueeze(0);

    let x = this.embed_tokens.forward(ids);
    const rotate = this.rotation(positions, end, x);
    for (const block of this.layers) x = block.forward(x, mask, rotate, cache);
    return { lastHiddenState: this.norm.forward(x) };
  }
}

class LlamaForCausalLM extends LanguageModel {
  /** @param {Config} config */
  constructor(config) {
    const isTied = new Settings(config).flag("tie_word_embeddings", false);
    super(config, "model", new LlamaModel(config), isTied);
  }
}

class LlamaForSequenceClassification extends DecoderClassifier {
  /** @param {Config} config */
  constructor(config) {
    super(config, "model", new LlamaModel(config));
  }
}

/** @type {import("../pretrained").Family} */
module.exports = {
  architectures: { LlamaModel, LlamaForCausalLM, LlamaForSequenceClassification },
  classifier: "LlamaForSequenceClassification",
  prefix: "model",
  unused: /\.inv_freq$/,
  loraTargets: ["q_proj", "v_proj"],
};
