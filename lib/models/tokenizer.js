"use strict";
// Text to ids and back, by Hugging Face's own library, with padding and truncation for batches.

const { Tensor } = require("..");
const { flag, oneOf, requireArray, wholeNumber } = require("../engine/checks");
const { failure, show, showShape } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { explained } = require("../io/file");
const { outputFolder, writeFiles } = require("./files");
const { SOURCE_OPTIONS, openSource } = require("./source");

/** @import { Framed } from "@huggingface/tokenizers" */
/** @import { BatchOptions, EncodeOptions, Ids } from "../types/models" */

const TOKENIZER_FILES = [
  ...["tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"],
  ...["vocab.txt", "vocab.json", "merges.txt", "chat_template.jinja"],
];
/** transformers spells "no limit" as 1e30. */
const LONGEST_REAL_LIMIT = 1e9;

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} text
 */
function requireText(op, name, text) {
  if (typeof text !== "string")
    throw failure("TYPE", op, `${name} must be a string, not ${show(text)}.`);
}

/**
 * How many tokens of two texts to keep. The longer one gives way first.
 * @param {number} first
 * @param {number} second
 * @param {number} room
 */
function shortened(first, second, room) {
  if (first + second <= room) return [first, second];
  const short = Math.min(first, second, Math.floor(room / 2));
  return first > second ? [room - short, short] : [short, room - short];
}

class Tokenizer {
  #inner;
  #files;
  #config;

  /** @param {Record<string, Uint8Array>} files */
  constructor(files) {
    const parsed = (/** @type {string} */ name) =>
      files[name] ? JSON.parse(new TextDecoder().decode(files[name])) : {};
    const config = { ...parsed("special_tokens_map.json"), ...parsed("tokenizer_config.json") };
    const definition = parsed("tokenizer.json");
    const library = require("@huggingface/tokenizers");
    this.#inner = new library.Tokenizer(definition, config);
    this.#files = files;
    this.#config = config;

    /** @type {(key: string, ...usual: string[]) => number | undefined} */
    const idOf = (key, ...usual) => {
      const names = config[key] ? [config[key].content ?? config[key]] : usual;
      return names.map((it) => this.#inner.token_to_id(it)).find((id) => id !== undefined);
    };
    // GPT-2's and BERT's files leave these to the defaults of transformers' classes.
    this.bosTokenId = idOf("bos_token", "<|endoftext|>");
    this.eosTokenId = idOf("eos_token", "<|endoftext|>");
    this.padTokenId = idOf("pad_token", "[PAD]");
    /** @type {number} */
    this.modelMaxLength =
      config.model_max_length < LONGEST_REAL_LIMIT ? config.model_max_length : Infinity;
  }

  /**
   * @param {string} op
   * @param {string} text
   * @param {EncodeOptions} options
   */
  #encoded(op, text, { pair, maxLength = Infinity, addSpecialTokens = true }) {
    requireText(op, "the text", text);
    if (pair !== undefined) requireText(op, "the pair", pair);
    if (maxLength !== Infinity) wholeNumber(op, "maxLength", maxLength, 1);
    const adds = flag(op, "addSpecialTokens", addSpecialTokens);
    const inner = this.#inner;
    /** @type {(a: string[], b: string[]) => Framed} */
    const framed = (a, b) =>
      inner.post_processor?.(a, pair ? b : null, adds) ?? { tokens: a.concat(b) };

    const [first, second] = [inner.tokenize(text), pair ? inner.tokenize(pair) : []];
    const room = maxLength - framed([], []).tokens.length;
    if (room < 0)
      throw failure("VALUE", op, `maxLength ${maxLength} leaves no room for the special tokens.`);
    const kept = shortened(first.length, second.length, room);
    const cutsLeft = this.#config.truncation_side === "left";
    const [a, b] = [first, second].map((tokens, i) =>
      cutsLeft ? tokens.slice(tokens.length - kept[i]) : tokens.slice(0, kept[i]),
    );
    const { tokens, tokens_pair: apart, token_type_ids: types } = framed(a, b);
    const all = tokens.concat(apart ?? []);
    const ids = all.map((it) => Number(inner.token_to_id(it) ?? inner.model?.unk_token_id));
    return { ids, types: types ?? ids.map(() => 0) };
  }

  /**
   * @param {string} text
   * @param {EncodeOptions} options
   */
  encode(text, options = {}) {
    requireOptions("encode", options, ["pair", "maxLength", "addSpecialTokens"]);
    return this.#encoded("encode", text, options).ids;
  }

  /**
   * @param {string[]} texts
   * @param {BatchOptions} options
   */
  encodeBatch(texts, options = {}) {
    const op = "encodeBatch";
    requireOptions(op, options, ["pairs", "maxLength", "addSpecialTokens", "paddingSide"]);
    const { pairs, paddingSide = this.#config.padding_side ?? "right", ...each } = options;
    oneOf(op, "paddingSide", paddingSide, ["left", "right"]);
    requireArray(op, "texts", texts);
    if (pairs !== undefined && (!Array.isArray(pairs) || pairs.length !== texts.length))
      throw failure("VALUE", op, `pairs must be a list of ${texts.length} texts, one for each.`);

    const rows = Array.from(texts, (it, i) => this.#encoded(op, it, { ...each, pair: pairs?.[i] }));
    const length = rows.reduce((most, { ids }) => Math.max(most, ids.length), 0);
    /** @type {(filler: number, valuesOf: (row: (typeof rows)[0]) => number[]) => import("../types").Tensor} */
    const padded = (filler, valuesOf) => {
      const all = new Int32Array(rows.length * length).fill(filler);
      for (const [i, values] of rows.map(valuesOf).entries())
        all.set(values, i * length + (paddingSide === "left" ? length - values.length : 0));
      // A tensor on a typed array would be copied again in each compiled step.
      return new Tensor(all, { shape: [rows.length, length], dtype: "int32" }).clone();
    };
    return {
      // The mask hides the padding, so any id serves where there is no pad token.
      inputIds: padded(this.padTokenId ?? this.eosTokenId ?? 0, ({ ids }) => ids),
      attentionMask: padded(0, ({ ids }) => ids.map(() => 1)),
      tokenTypeIds: padded(0, ({ types }) => types),
    };
  }

  /**
   * @param {Ids} ids
   * @param {{ skipSpecialTokens?: boolean }} options
   */
  decode(ids, options = {}) {
    const op = "decode";
    requireOptions(op, options, ["skipSpecialTokens"]);
    const skips = flag(op, "skipSpecialTokens", options.skipSpecialTokens);
    const row = ids instanceof Tensor ? ids : new Tensor(ids, { dtype: "float64" });
    if (row.numel !== (row.shape.at(-1) ?? 1))
      throw failure("SHAPE", op, `expected one sequence of ids, not ${showShape(row.shape)}.`);
    // A model may have more rows than its tokenizer has tokens. Those spell nothing.
    const known = Array.from(row.toTypedArray(), (id) => wholeNumber(op, "an id", id, 0)).filter(
      (id) => this.#inner.id_to_token(id) !== undefined,
    );
    if (known.length === 0) return "";
    return this.#inner.decode(known, {
      skip_special_tokens: skips,
      clean_up_tokenization_spaces: this.#config.clean_up_tokenization_spaces ?? false,
    });
  }

  /** @param {import("../types").FilePath} folder */
  savePretrained(folder) {
    writeFiles("savePretrained", outputFolder("savePretrained", folder), this.#files);
  }
}

/** @type {typeof import("../types/models").loadTokenizer} */
async function loadTokenizer(name, options = {}) {
  const op = "loadTokenizer";
  requireOptions(op, options, SOURCE_OPTIONS);
  const source = openSource(op, name, options);
  await source.require("tokenizer.json");
  const files = await source.readAll(TOKENIZER_FILES);
  try {
    return new Tokenizer(files);
  } catch (cause) {
    throw explained(op, `load the tokenizer of "${source.name}"`, cause);
  }
}

module.exports = { TOKENIZER_FILES, loadTokenizer };
