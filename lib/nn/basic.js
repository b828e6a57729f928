"use strict";

const { requireCallables } = require("../engine/callables");
const { failure } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { Tensor } = require("../tensor");
const { PLACEMENT, REQUIRED, checkArguments, settingsFrom } = require("./arguments");
const { init } = require("./init");
const { Module } = require("./module");
const { inputTensor, uniformParameters } = require("./parameters");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { Callable, Tensor as T } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */

class Linear extends Module {
  /** @param {ArgumentsOf["Linear"]} args */
  constructor(...args) {
    super();
    const defaults = { inFeatures: REQUIRED, outFeatures: REQUIRED, bias: true, ...PLACEMENT };
    const { inFeatures, outFeatures, bias, device, dtype } = settingsFrom("Linear", args, defaults);
    const parameter = uniformParameters(inFeatures, device, dtype);
    this.weight = parameter(outFeatures, inFeatures);
    this.bias = bias ? parameter(outFeatures) : undefined;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Linear", input).linear(this.weight, this.bias);
  }
}

class Embedding extends Module {
  /** @param {ArgumentsOf["Embedding"]} args */
  constructor(...args) {
    super();
    const sizes = { numEmbeddings: REQUIRED, embeddingDim: REQUIRED };
    const defaults = { ...sizes, ...PLACEMENT, paddingIdx: REQUIRED };
    const { numEmbeddings, embeddingDim, paddingIdx, ...placement } = settingsFrom(
      "Embedding",
      args,
      defaults,
    );
    const options = { requiresGrad: true, ...placement };
    this.weight = Tensor.randn([numEmbeddings, embeddingDim], options);
    if (paddingIdx == null) return;
    if (!Number.isInteger(paddingIdx) || paddingIdx < -numEmbeddings || paddingIdx >= numEmbeddings)
      throw failure(
        "INDEX",
        "Embedding",
        `paddingIdx ${paddingIdx} is not one of ${numEmbeddings} rows.`,
      );
    /** This row gets no gradient. */
    this.paddingIdx = Number((paddingIdx + numEmbeddings) % numEmbeddings);
    init.zeros(this.weight.detach().slice([[this.paddingIdx, this.paddingIdx + 1]]));
  }

  /** @param {T} input */
  forward(input) {
    const { weight, paddingIdx } = this;
    const rows = weight.index(input);
    if (paddingIdx === undefined || !weight.requiresGrad) return rows;
    const given = findHandle(input)
      ? input.detach()
      : new Tensor(/** @type {any} */ (input), { dtype: "int32" });
    const indices = given.cast("int32").to(weight.device).unsqueeze(-1);
    const isPadding = indices.eq(paddingIdx).logicalOr(indices.eq(paddingIdx - weight.shape[0]));
    return isPadding.where(rows.detach(), rows);
  }
}

/** Does nothing outside training. */
class Dropout extends Module {
  /** @param {[options: { p?: number, inplace?: boolean }] | [p?: number, inplace?: boolean]} args */
  constructor(...args) {
    super();
    this.p = settingsFrom("Dropout", args, { p: 0.5, inplace: false }).p;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Dropout", input).dropout(this.p);
  }
}

class Flatten extends Module {
  /** @param {[options: { startDim?: number, endDim?: number }] | [startDim?: number, endDim?: number]} args */
  constructor(...args) {
    super();
    const { startDim, endDim } = settingsFrom("Flatten", args, { startDim: 1, endDim: -1 });
    this.startDim = startDim;
    this.endDim = endDim;
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Flatten", input).flatten(this.startDim, this.endDim);
  }
}

/** Stands where a layer is left out. */
class Identity extends Module {
  /** @param {T} input */
  forward(input) {
    return input;
  }
}

class Sequential extends Module {
  /**
   * @param {Callable[]} callables
   * @param {unknown[]} surplus
   */
  constructor(callables, ...surplus) {
    super();
    // A subclass may assign its layers after super().
    if (callables !== undefined) requireCallables("Sequential", callables);
    checkArguments("Sequential", { callables }, surplus);
    this.callables = callables;
  }

  get [PYTORCH_NAMES]() {
    return Object.fromEntries(
      Object.keys(this.callables ?? []).map((i) => [i, [`callables.${i}`]]),
    );
  }

  /** @param {T} input */
  forward(input) {
    return inputTensor("Sequential", input).sequential(this.callables);
  }
}

module.exports = { Linear, Embedding, Dropout, Flatten, Identity, Sequential };
