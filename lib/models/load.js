"use strict";
// fromPretrained: picks the architecture that a config names, and matches its weights by name.

const { Tensor } = require("..");
const { oneOf, requireDeviceName, wholeNumber } = require("../engine/checks");
const { DTYPES, isFloat } = require("../engine/dtype");
const { requireOptions } = require("../engine/options");
const { FAMILIES } = require("./families");
const { readJson } = require("./files");
const { labelCount } = require("./pretrained");
const { Settings } = require("./settings");
const { SOURCE_OPTIONS, openSource } = require("./source");
const { TOKENIZER_FILES } = require("./tokenizer");
const { fillWeights, findCheckpoint, namesByTensor, requireMatch } = require("./weights");

/** @import { dtype, Tensor as T } from "../types" */
/** @import { Config } from "../types/models" */
/** @import { Family, Pretrained } from "./pretrained" */

const OP = "fromPretrained";
const WEIGHT_FILES = ["model.safetensors", "pytorch_model.bin"].flatMap((name) => [
  name,
  `${name}.index.json`,
]);
const HEAD = /^(classifier|score|lm_head)\./;
/** What a config without a generation_config.json beside it says about generating. */
const GENERATION_KEYS =
  /^((bos|eos|pad|forced_.os)_token_id|repetition_penalty|num_beams|min_length|no_repeat_ngram_size|bad_words_ids|(begin_)?suppress_tokens)$/;

/**
 * A name as the body alone spells it today. Checkpoints have the prefix or not, as they have a head
 * or not, and old ones call a norm's weights gamma and beta.
 * @param {Family} family
 * @param {string} name
 */
function plainName({ prefix }, name) {
  const inBody = name.startsWith(`${prefix}.`) ? name.slice(prefix.length + 1) : name;
  return inBody
    .replace(/(?<=LayerNorm\.)gamma$/, "weight")
    .replace(/(?<=LayerNorm\.)beta$/, "bias");
}

/**
 * The architecture that a config names, or undefined if it names none.
 * @param {Settings} settings
 * @param {Family} family
 * @returns {string | undefined}
 */
function namedArchitecture({ values }, { architectures, loadedAsBody = [] }) {
  const [name] = [values.architectures ?? []].flat();
  if (name === undefined) return undefined;
  const known = Object.keys(architectures);
  oneOf(OP, "the architecture in config.json", name, [...known, ...loadedAsBody]);
  return known.includes(name) ? name : known[0];
}

/**
 * @param {Config} config
 * @param {number} count
 * @returns {Config}
 */
function withNewLabels(config, count) {
  const names = Array.from({ length: count }, (_, i) => `LABEL_${i}`);
  const label2id = Object.fromEntries(names.map((name, i) => [name, i]));
  const stale = { num_labels: undefined, _num_labels: undefined, problem_type: undefined };
  return { ...config, ...stale, id2label: { ...names }, label2id };
}

/**
 * Sorts the names into those that match, those that are left over, and the new head's.
 * @param {Pretrained} model
 * @param {Family} family
 * @param {string[]} stored
 * @param {boolean} hasNewHead
 */
function matchNames(model, family, stored, hasNewHead) {
  const kept = stored.filter((name) => !(hasNewHead && HEAD.test(name)));
  const byPlainName = new Map(kept.map((name) => [plainName(family, name), name]));
  // BERT's pooler serves only its classifier, so a checkpoint for another task may have none.
  const lacksPooler = ![...byPlainName.keys()].some((name) => name.startsWith("pooler."));
  /** @type {[Map<T, string[]>, Map<string, T>, string[]]} */
  const [entries, fresh, missing] = [new Map(), new Map(), []];
  for (const [tensor, names] of namesByTensor(model)) {
    const found = names.flatMap((name) => byPlainName.get(plainName(family, name)) ?? []);
    const [name] = names;
    const mayBeNew = HEAD.test(name) || (lacksPooler && name.includes(".pooler."));
    if (found.length > 0) entries.set(tensor, found);
    else if (hasNewHead && mayBeNew) fresh.set(name, tensor);
    else missing.push(name);
  }
  const used = new Set([...entries.values()].flat());
  const unexpected = kept.filter(
    (it) => !used.has(it) && !family.unused.test(plainName(family, it)),
  );
  return { entries, fresh, leftovers: { missing, unexpected } };
}

/**
 * @param {Pretrained} model
 * @param {Map<string, T>} fresh
 * @param {{ dtype: dtype, device: string }} placement
 */
function startHead(model, fresh, { dtype, device }) {
  const spread = new Settings(model.config).positive("initializer_range", 0.02);
  for (const [name, tensor] of fresh) {
    const { shape } = tensor;
    const values = name.endsWith(".bias") ? Tensor.zeros(shape) : Tensor.normal(shape, 0, spread);
    tensor.replace(values.cast(dtype)).to_(device);
    if (name.endsWith("pooler.dense.weight")) model.taskModules.push("pooler");
  }
}

/** @type {typeof import("../types/models").fromPretrained} */
async function fromPretrained(name, options = {}) {
  requireOptions(OP, options, ["dtype", "device", "numLabels", ...SOURCE_OPTIONS]);
  const { dtype = "float32", device = "cpu", numLabels } = options;
  oneOf(OP, "dtype", dtype, DTYPES.filter(isFloat));
  requireDeviceName(OP, device);
  // A device that is not there is reported before anything is downloaded.
  Tensor.zeros([1]).to(device);
  if (numLabels !== undefined) wholeNumber(OP, "numLabels", numLabels, 1);

  const source = openSource(OP, name, options);
  const saved = readJson(OP, await source.require("config.json"));
  const settings = new Settings(saved);
  const family = settings.choice("model_type", FAMILIES);
  settings.requireOnly({ quantization_config: null, pruned_heads: {}, add_cross_attention: false });
  const named = namedArchitecture(settings, family);
  // So is a setting that is not implemented. A model of placeholders costs next to nothing.
  const [body, withHead] = Object.keys(family.architectures);
  new family.architectures[body](saved, () => false);

  const checkpoint = await findCheckpoint(source, WEIGHT_FILES);
  const stored = [...checkpoint.shapes.keys()];
  const plainNames = new Set(stored.map((it) => plainName(family, it)));
  const storedAs = named ?? (stored.some((it) => HEAD.test(it)) ? withHead : body);
  const hasNewHead =
    numLabels !== undefined && !(storedAs === family.classifier && labelCount(saved) === numLabels);
  const config = hasNewHead ? withNewLabels(saved, numLabels) : saved;
  const Architecture = family.architectures[hasNewHead ? family.classifier : storedAs];
  const model = new Architecture(config, (it) => plainNames.has(it));

  const { entries, fresh, leftovers } = matchNames(model, family, stored, hasNewHead);
  requireMatch(OP, checkpoint, entries, leftovers);
  fillWeights(OP, checkpoint, entries, { dtype, device });
  startHead(model, fresh, { dtype, device });

  if ("stream" in model) {
    const path = await source.find("generation_config.json");
    const inConfig = Object.entries(saved).filter(([key]) => GENERATION_KEYS.test(key));
    model.generationConfig = path ? readJson(OP, path) : Object.fromEntries(inConfig);
  }
  model.companions = await source.readAll([...TOKENIZER_FILES, "preprocessor_config.json"]);
  model.source = source.name;
  return /** @type {any} */ (model.eval());
}

module.exports = { fromPretrained };
