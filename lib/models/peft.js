"use strict";
// Adapters in PEFT's format: adapter_config.json beside adapter_model.safetensors.

const path = require("node:path");

const { io, nn } = require("..");
const { failure, show } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { writeTogether } = require("../io/atomic");
const { jsonBytes, outputFolder, readJson, writeFiles } = require("./files");
const { TransposedLinear } = require("./layers");
const { Adapters, parametersUnder } = require("./lora");
const { Settings } = require("./settings");
const { SOURCE_OPTIONS, openSource } = require("./source");
const { findCheckpoint, requireMatch } = require("./weights");

/** @import { Module, Tensor } from "../types" */

const CONFIG = "adapter_config.json";
const PREFIX = "base_model.model.";
/** Variants that compute something else from the same two factors. Others bring extra weights. */
const ONLY_PLAIN_LORA = {
  peft_type: "LORA",
  bias: "none",
  lora_bias: false,
  use_dora: false,
  use_qalora: false,
  rank_pattern: {},
  alpha_pattern: {},
  layer_replication: null,
  target_parameters: [],
  trainable_token_indices: null,
  alora_invocation_tokens: null,
  arrow_config: null,
};
/** The other ways to start also change the frozen weights, which the files do not hold. */
const PLAIN_STARTS = [undefined, true, false, "gaussian", "eva", "orthogonal"];

/**
 * @param {[string, Tensor][]} members
 * @returns {[string, Tensor][]}
 */
function prefixed(members) {
  return members.map(([name, tensor]) => [PREFIX + name, tensor]);
}

/**
 * Training moves a batch norm's running statistics even if its weights are frozen, so they are saved
 * with the adapters. PEFT loads them too.
 * @param {Module} model
 */
function statisticsOf(model) {
  return model.namedBuffers().filter(([name]) => /\.running_(mean|var)$/.test(name));
}

/** @param {Module} model */
function taskOf(model) {
  const { name } = model.constructor;
  if ("stream" in model) return "CAUSAL_LM";
  if (name.endsWith("ForSequenceClassification")) return "SEQ_CLS";
  return name.endsWith("ForTokenClassification") ? "TOKEN_CLS" : null;
}

/**
 * @param {Adapters} adapters
 * @param {Module} model
 * @param {unknown} folder
 */
function saveAdapters(adapters, model, folder) {
  const op = "savePretrained";
  const { rank, alpha, dropout, targets, alsoTrain } = adapters.options;
  const config = {
    peft_type: "LORA",
    // For a classifier's task, PEFT expects the head in the file.
    task_type: alsoTrain.length > 0 || "stream" in model ? taskOf(model) : null,
    base_model_name_or_path: Reflect.get(model, "source") ?? null,
    r: rank,
    lora_alpha: alpha,
    lora_dropout: dropout,
    target_modules: targets,
    modules_to_save: alsoTrain.length > 0 ? alsoTrain : null,
    fan_in_fan_out: model.modules().some((it) => it instanceof TransposedLinear),
    bias: "none",
    inference_mode: true,
  };
  const tensors = prefixed([...adapters.namedParameters(), ...statisticsOf(model)]);
  const target = outputFolder(op, folder, "config.json");
  const file = path.join(target, "adapter_model.safetensors");
  writeTogether(() => {
    io.saveSafetensors(file, Object.fromEntries(tensors), { format: "pt" });
    writeFiles(op, target, { [CONFIG]: jsonBytes(config) });
  });
}

/** @type {typeof import("../types/models").loadLora} */
async function loadLora(model, name, options = {}) {
  const op = "loadLora";
  requireOptions(op, options, SOURCE_OPTIONS);
  if (!(model instanceof nn.Module))
    throw failure("TYPE", op, `the model must be an nn.Module, not ${show(model)}.`);
  const source = openSource(op, name, options);
  const config = readJson(op, await source.require(CONFIG));
  const settings = new Settings(config, CONFIG, op);
  settings.requireOnly(ONLY_PLAIN_LORA);
  if (!PLAIN_STARTS.includes(config.init_lora_weights))
    throw settings.refusal("init_lora_weights", "is not implemented");
  const checkpoint = await findCheckpoint(source, [
    "adapter_model.safetensors",
    "adapter_model.bin",
  ]);

  // The file says which layers are adapted, whichever of its several ways the config spells that in.
  const stored = [...checkpoint.shapes.keys()];
  const targets = stored.flatMap(
    (it) => /^base_model\.model\.(.+)\.lora_A\.weight$/.exec(it)?.[1] ?? [],
  );
  // PEFT lists every name that a head may have.
  const alsoTrain = [...new Set([config.modules_to_save ?? []].flat())].filter(
    (it) => parametersUnder(model, [it]).length > 0,
  );
  const rank = settings.size("r", 8);
  const boost = settings.flag("use_rslora", false) ? Math.sqrt(rank) : 1;
  const alpha = boost * settings.positive("lora_alpha", 8);
  const dropout = settings.rate("lora_dropout", 0);
  const adapters = new Adapters(op, model, { rank, alpha, dropout, targets, alsoTrain });

  // The model changes only after everything is checked and read.
  const statistics = prefixed(statisticsOf(model)).filter(([it]) => checkpoint.shapes.has(it));
  const wanted = new Map([...prefixed(adapters.namedParameters()), ...statistics]);
  const present = [...wanted].filter(([it]) => checkpoint.shapes.has(it));
  requireMatch(op, checkpoint, new Map(present.map(([it, tensor]) => [tensor, [it]])), {
    missing: [...wanted.keys()].filter((it) => !checkpoint.shapes.has(it)),
    unexpected: stored.filter((it) => !wanted.has(it) && !it.endsWith(".num_batches_tracked")),
  });
  const values = present.map(([it, { dtype, device }]) => checkpoint.take(it, dtype).to(device));
  for (const [i, [, tensor]] of present.entries()) tensor.replace(values[i]);
  return Adapters.attach(adapters);
}

module.exports = { loadLora, saveAdapters };
