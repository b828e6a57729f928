"use strict";

const { randomState } = require("../../runtime/random");
const { world } = require("../../runtime/world");
const { writeAtomically } = require("../atomic");
const { safetensorsWriter } = require("../safetensors");
const { BLANK_CHECKSUM, withChecksum } = require("./checksum");
const { Encoder } = require("./encoder");
const {
  FORMAT,
  VERSION,
  checkedParts,
  identity,
  modelTensors,
  optimizerParameters,
  sumText,
} = require("./format");

/** @import { io, Tensor } from "../../types" */
/** @import { ModelTensors, ParameterRecord } from "./format" */

const OP = "saveCheckpoint";

/**
 * @param {ModelTensors} inModel
 * @param {Map<string, Tensor>} tensors The file's entries, to add to.
 */
function describeModel(inModel, tensors) {
  /** @type {Record<string, string>} */
  const ties = {};
  for (const {
    tensor,
    paths: [first, ...others],
  } of inModel.values()) {
    tensors.set(first, tensor);
    for (const path of others) ties[path] = first;
  }
  return { ties };
}

/**
 * @param {object} optimizer
 * @param {ModelTensors | undefined} inModel
 * @param {Map<string, Tensor>} tensors
 */
function describeOptimizer(optimizer, inModel, tensors) {
  const listed = optimizerParameters(optimizer);
  /** @type {ParameterRecord[]} */
  const parameters = listed.map(([place, tensor]) => {
    const name = inModel?.get(identity(OP, tensor))?.paths[0];
    const record = { place, shape: tensor.shape, sum: sumText(tensor), name };
    if (!inModel || name || !tensor.requiresGrad) return record;
    // It is trained with the model, so a resumed run needs it as much.
    tensors.set(place, tensor);
    return { ...record, entry: place };
  });
  const trained = listed.map(([, tensor]) => tensor);
  return { parameters, state: new Encoder("optimizer", tensors, trained).encode(optimizer) };
}

/** @type {typeof io.saveCheckpoint} */
function saveCheckpoint(path, contents) {
  const { model, optimizer, scheduler, loader, ema, meta } = checkedParts(OP, contents);
  /** @type {Map<string, Tensor>} */
  const tensors = new Map();
  const inModel = model ? modelTensors(OP, model) : undefined;
  const sections = {
    model: inModel && describeModel(inModel, tensors),
    optimizer: optimizer && describeOptimizer(optimizer, inModel, tensors),
    scheduler: scheduler && new Encoder("scheduler", tensors).encode(scheduler),
    loader: loader && { state: new Encoder("loader", tensors).encode(loader.stateDict()) },
    ema: ema && { state: new Encoder("ema", tensors).encode(ema.stateDict()) },
    meta: new Encoder("meta", tensors).encode(meta),
    random: randomState(),
  };
  // Every rank gets this far, so that all of them refuse the same mistakes.
  if (world.rank !== 0) return;

  /** @type {Record<string, string>} */
  const metadata = { checksum: BLANK_CHECKSUM, format: FORMAT, version: String(VERSION) };
  for (const [name, section] of Object.entries(sections))
    if (section != null || name === "meta") metadata[name] = JSON.stringify(section);
  writeAtomically(OP, path, withChecksum(safetensorsWriter(OP, tensors, metadata)));
}

module.exports = { saveCheckpoint };
