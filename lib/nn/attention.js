"use strict";

const { failure, showShape } = require("../engine/errors");
const { attentionWeights } = require("../tensor/methods/nn/layers");
const { PLACEMENT, REQUIRED, checkArguments, settingsFrom } = require("./arguments");
const { maskForScores } = require("./attention-mask");
const { Linear } = require("./basic");
const { Module } = require("./module");
const { inputTensor } = require("./parameters");
const { PYTORCH_NAMES } = require("./spellings");

/** @import { Tensor } from "../types" */
/** @import { ArgumentsOf } from "../types/layer-arguments" */

const LAYER = "MultiheadAttention";

/**
 * [batch, positions, embedDim] to [batch, heads, positions, headDim].
 * @param {MultiheadAttention} layer
 * @param {{ forward(input: Tensor): Tensor }} projection
 * @param {Tensor} input
 */
function splitHeads({ embedDim, numHeads, headDim }, projection, input) {
  const { shape } = inputTensor(LAYER, input);
  if (shape.length !== 3) {
    throw failure(
      "SHAPE",
      LAYER,
      `expected inputs of [batch, positions, ${embedDim}], not ${showShape(shape)}.`,
    );
  }
  if (numHeads * headDim !== embedDim) {
    throw failure(
      "SHAPE",
      LAYER,
      `embedDim ${embedDim} cannot be split into ${numHeads} equal heads.`,
    );
  }
  return projection.forward(input).reshape([shape[0], shape[1], numHeads, headDim]).transpose(1, 2);
}

class MultiheadAttention extends Module {
  /** @param {ArgumentsOf["MultiheadAttention"]} args */
  constructor(...args) {
    super();
    const defaults = { embedDim: REQUIRED, numHeads: REQUIRED, dropout: 0, bias: true };
    const { embedDim, numHeads, dropout, bias, device, dtype, batchFirst } = settingsFrom(
      LAYER,
      args,
      { ...defaults, ...PLACEMENT, batchFirst: true },
    );
    if (!batchFirst)
      throw failure("VALUE", LAYER, "batchFirst must be true. Transpose the inputs instead.");
    const projection = () => new Linear(embedDim, embedDim, bias, device, dtype);
    this.qProjection = projection();
    this.kProjection = projection();
    this.vProjection = projection();
    this.oProjection = projection();
    /** @type {number} */
    this.embedDim = embedDim;
    /** @type {number} */
    this.numHeads = numHeads;
    this.headDim = Math.floor(embedDim / numHeads);
    this.dropout = dropout;
  }

  get [PYTORCH_NAMES]() {
    const inputs = ["qProjection", "kProjection", "vProjection"];
    return {
      in_proj_weight: inputs.map((projection) => `${projection}.weight`),
      in_proj_bias: inputs.map((projection) => `${projection}.bias`),
      out_proj: ["oProjection"],
    };
  }

  /**
   * Inputs are [batch, positions, embedDim]. It is faster when the weights are not needed.
   * @param {Tensor} query
   * @param {Tensor} key
   * @param {Tensor} value
   * @param {Tensor} [attnMask]
   * @returns {[Tensor, Tensor | undefined]} The output, and the weights if they are needed.
   */
  forward(
    query,
    key,
    value,
    needWeights = true,
    attnMask,
    averageAttnWeights = true,
    isCausal = false,
  ) {
    const named = { query, key, value, needWeights, attnMask, averageAttnWeights, isCausal };
    checkArguments(LAYER, named, [], "forward");
    const queries = splitHeads(this, this.qProjection, query);
    const keys = splitHeads(this, this.kProjection, key);
    const values = splitHeads(this, this.vProjection, value);
    const scores = [...queries.shape.slice(0, 3), keys.shape[2]];
    const mask = attnMask && maskForScores(LAYER, queries.handleOther(attnMask), scores);

    // The fused kernel never makes the weights, so it serves only when they are not wanted.
    const weights = needWeights
      ? attentionWeights(LAYER, queries, keys, mask, isCausal).dropout(this.dropout)
      : undefined;
    const heads = weights
      ? weights.matmul(values)
      : queries.scaledDotProductAttention(keys, values, mask, this.dropout, isCausal);
    const output = this.oProjection.forward(heads.transpose(1, 2).reshape(query.shape));
    return [output, averageAttnWeights ? weights?.mean(1) : weights];
  }
}

module.exports = { MultiheadAttention };
