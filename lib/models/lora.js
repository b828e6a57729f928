"use strict";
// LoRA: chooses the layers to adapt, freezes the rest, and merges the result.

const { nn } = require("..");
const { numberInRange, positiveNumber, wholeNumber } = require("../engine/checks");
const { failure, show, showName } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { showNames } = require("../io/request");
const { FAMILIES } = require("./families");
const { Adapted, isAdaptable } = require("./lora-layer");
const { Pretrained } = require("./pretrained");

/** @import { Module, Tensor } from "../types" */
/** @import { LoraOptions } from "../types/models" */

/**
 * Whether a path is this name, or ends in it after a dot.
 * @param {string} path
 * @param {string} name
 */
function endsIn(path, name) {
  return path === name || path.endsWith(`.${name}`);
}

/**
 * @param {string} op
 * @param {string} option
 * @param {unknown} names
 * @returns {string[]}
 */
function nameList(op, option, names) {
  if (Array.isArray(names) && names.every((it) => typeof it === "string")) return names;
  throw failure("TYPE", op, `${option} must be a list of names, not ${show(names)}.`);
}

/**
 * The parameters that lie inside a module with one of these names.
 * @param {Module} model
 * @param {string[]} names
 */
function parametersUnder(model, names) {
  return model
    .namedParameters()
    .filter(([path]) => names.some((it) => `.${path}`.includes(`.${it}.`)));
}

/**
 * @param {string} op
 * @param {Module} model
 * @param {unknown} targets
 * @param {Set<Tensor>} trained Weights that are trained whole, and so need no adapter.
 */
function chooseLayers(op, model, targets, trained) {
  const modules = model.namedModules();
  if (modules.some(([, it]) => it instanceof Adapted))
    throw failure("VALUE", op, "the model already has adapters. Merge those first.");
  const weights = modules.map(([, it]) => Reflect.get(it, "weight"));
  // Merging into a tied weight would change the other layer too.
  const isTied = (/** @type {Tensor} */ it) => weights.indexOf(it) !== weights.lastIndexOf(it);
  const candidates = modules.flatMap(([path, layer]) =>
    path && isAdaptable(layer) && !trained.has(layer.weight) && !isTied(layer.weight)
      ? [{ path, layer }]
      : [],
  );
  const names =
    targets === "all-linear"
      ? candidates
          .filter(({ path, layer }) => path !== "lm_head" && !(layer instanceof nn.Conv2d))
          .map(({ path }) => path)
      : nameList(op, "targets", targets);
  const stray = names.find((name) => !candidates.some(({ path }) => endsIn(path, name)));
  if (stray !== undefined || names.length === 0) {
    const known = [...new Set(candidates.map(({ path }) => path.replace(/.*\.(?=\D)/, "")))];
    const subject = stray === undefined ? "targets" : showName(stray);
    const problem = `${subject} names no linear layer or convolution that is untied and frozen`;
    throw failure("VALUE", op, `${problem}. The model has ${showNames(known) || "none"}.`);
  }
  return { names, layers: candidates.filter(({ path }) => names.some((it) => endsIn(path, it))) };
}

/** A model's adapters. They take effect when they are attached. */
class Adapters {
  /** @type {Module} */
  #model;
  /** @type {Map<string, Adapted>} */
  #layers;
  /** @type {[string, Tensor][]} */
  #whole;
  /** @type {Tensor[] | undefined} What was trainable before. It is set while they are attached. */
  #thawed;

  /**
   * @param {string} op
   * @param {Module} model
   * @param {LoraOptions} options
   */
  constructor(op, model, options) {
    if (!(model instanceof nn.Module))
      throw failure("TYPE", op, `the model must be an nn.Module, not ${show(model)}.`);
    const published = model instanceof Pretrained ? model : undefined;
    const family = published && FAMILIES[published.config.model_type];
    const { targets = family?.loraTargets ?? "all-linear" } = options;
    const alsoTrain = nameList(op, "alsoTrain", options.alsoTrain ?? published?.taskModules ?? []);
    const stray = alsoTrain.find((name) => parametersUnder(model, [name]).length === 0);
    if (stray !== undefined)
      throw failure("VALUE", op, `${showName(stray)} in alsoTrain names no module with weights.`);
    const rank = wholeNumber(op, "rank", options.rank ?? 8, 1);
    const alpha = positiveNumber(op, "alpha", options.alpha ?? rank);
    const dropout = numberInRange(op, "dropout", options.dropout ?? 0, 0, 1);

    this.#model = model;
    this.#whole = parametersUnder(model, alsoTrain);
    const trained = new Set(this.#whole.map(([, tensor]) => tensor));
    const { names, layers } = chooseLayers(op, model, targets, trained);
    const settings = { rank, scale: alpha / rank, dropout };
    this.#layers = new Map(layers.map(({ path, layer }) => [path, new Adapted(layer, settings)]));
    this.options = Object.freeze({ rank, alpha, dropout, targets: names, alsoTrain });
  }

  /** @param {Adapters} adapters */
  static attach(adapters) {
    const model = adapters.#model;
    adapters.#thawed = model.parameters().filter((it) => it.requiresGrad);
    model.requiresGrad_(false);
    for (const [path, layer] of adapters.#layers) model.setSubmodule(path, layer);
    for (const parameter of adapters.parameters()) parameter.requiresGrad = true;
    return adapters;
  }

  /** @returns {[string, Tensor][]} */
  namedParameters() {
    /** @type {[string, Tensor][]} */
    const factors = [...this.#layers].flatMap(([path, { lora_A, lora_B }]) => [
      [`${path}.lora_A.weight`, lora_A.weight],
      [`${path}.lora_B.weight`, lora_B.weight],
    ]);
    return [...factors, ...this.#whole];
  }

  parameters() {
    return this.namedParameters().map(([, tensor]) => tensor);
  }

  merge() {
    if (!this.#thawed) throw failure("VALUE", "merge", "these adapters are merged already.");
    for (const [path, layer] of this.#layers) {
      layer.fold();
      this.#model.setSubmodule(path, layer.base_layer);
    }
    for (const parameter of this.#thawed) parameter.requiresGrad = true;
    this.#thawed = undefined;
  }

  /** @param {import("../types").FilePath} folder */
  savePretrained(folder) {
    require("./peft").saveAdapters(this, this.#model, folder);
  }
}

/** @type {typeof import("../types/models").lora} */
function lora(model, options = {}) {
  requireOptions("lora", options, ["rank", "alpha", "dropout", "targets", "alsoTrain"]);
  return Adapters.attach(new Adapters("lora", model, options));
}

module.exports = { Adapters, lora, parametersUnder };
