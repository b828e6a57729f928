"use strict";

const { isCount, isRecord } = require("../../engine/checks");
const { showName } = require("../../engine/errors");
const { resumeRandomState } = require("../../runtime/random");
const { Tensor: TensorClass } = require("../../tensor");
const { sameElements } = require("../elements");
const { readFrom } = require("../file");
const { openContents } = require("./contents");
const { Decoder } = require("./decoder");
const { PARTS, RESUMABLES, checkedParts, modelTensors, optimizerParameters } = require("./format");
const { matchParameters } = require("./optimizer");
const { LoadPlan } = require("./plan");
const { Restorer } = require("./restorer");
const version1 = require("./version-1");

/** @import { CheckpointParts, io, Tensor } from "../../types" */
/** @import { Entry } from "../elements" */
/** @import { InputFile } from "../file" */
/** @import { ModelTensors } from "./format" */

const OP = "loadCheckpoint";

/**
 * @param {LoadPlan} plan
 * @param {Record<string, string>} metadata
 * @param {string} name
 */
function parseSection(plan, metadata, name) {
  try {
    return JSON.parse(metadata[name]);
  } catch {
    throw plan.damage(`its ${name} section`);
  }
}

/**
 * @param {LoadPlan} plan
 * @param {any} section
 * @returns {Map<string, string>} The entry behind each path that has none of its own.
 */
function tiesOf(plan, section) {
  const ties = isRecord(section?.ties) && Object.entries(section.ties);
  if (ties && ties.every(([path, name]) => typeof name === "string" && !plan.entries.has(path)))
    return new Map(ties);
  throw plan.damage("its model section");
}

/**
 * @param {LoadPlan} plan
 * @param {ModelTensors} inModel
 * @param {Map<string, string>} ties
 */
function planModel(plan, inModel, ties) {
  for (const { tensor, paths } of inModel.values()) {
    const names = new Set(paths.map((path) => ties.get(path) ?? path));
    const [entry, ...others] = [...names].map((name) => plan.claimFor(name, tensor));
    if (!entry) continue;
    plan.refill(tensor, entry);
    for (const other of others) {
      if (!other || (other.encoding === entry.encoding && sameElements(plan.file, entry, other)))
        continue;
      const pair = `${entry.label} and ${other.label}`;
      plan.report("different", `${pair} differ in the file, but are tied here`);
    }
  }
  const known = new Set([...inModel.values()].flatMap(({ paths }) => paths));
  for (const path of ties.keys())
    if (!known.has(path)) plan.report("extra in the file", showName(path));
}

/**
 * Where each wanted entry is read to: beside its tensor in the model, beside the optimizer's
 * parameters, or on the CPU.
 * @param {CheckpointParts} parts
 * @param {ModelTensors | undefined} inModel
 */
function destinations(parts, inModel) {
  const onCpu = TensorClass.empty([0]);
  const [trained] = parts.optimizer ? optimizerParameters(parts.optimizer) : [];
  const byPath = new Map();
  for (const { tensor, paths } of inModel?.values() ?? [])
    for (const path of paths) byPath.set(path, tensor);
  return (/** @type {string} */ name) => {
    const part = PARTS.find((it) => name.startsWith(it));
    if (!part || !parts[part]) return undefined;
    return byPath.get(name) ?? (part === "optimizer" && trained ? trained[1] : onCpu);
  };
}

/**
 * @param {LoadPlan} plan
 * @param {any} section
 */
function randomStateOf(plan, section) {
  const { seed, draws } = section ?? {};
  if ((seed === null || Number.isSafeInteger(seed)) && isCount(draws)) return { seed, draws };
  throw plan.damage("its random section");
}

/**
 * @param {InputFile} file
 * @param {CheckpointParts} parts
 * @param {Map<Entry, Tensor>} tensors Receives all that is read.
 */
function loadFrom(file, parts, tensors) {
  const { model, optimizer, scheduler, loader } = parts;
  const found = model ? modelTensors(OP, model) : undefined;
  const { entries, metadata, version, readTensors } = openContents(file);
  const earlier = version === 1 ? new version1.EarlierView(file, model, found) : null;
  const inModel = earlier ? earlier.inModel : found;
  readTensors(destinations(parts, inModel), tensors);
  const absent = PARTS.filter((part) => parts[part] && !Object.hasOwn(metadata, part));
  if (absent.length > 0) throw file.refusal(`it was saved with no ${absent.join(" and no ")}.`);

  const plan = new LoadPlan(file, entries, tensors);
  const section = (/** @type {string} */ name) => parseSection(plan, metadata, name);
  /** @type {(part: "optimizer" | "scheduler", node: unknown, parameters: Tensor[]) => void} */
  const planPart = (part, node, parameters) => {
    if (typeof node !== "object" || node === null) throw plan.damage(showName(part));
    const saved = new Decoder(plan, parameters).decode(node, [part]);
    const upgrade = earlier ? version1.upgrade : (/** @type {any} */ it) => it;
    new Restorer(plan, part, parameters, upgrade).restorePart(saved, Object(parts[part]));
    plan.reportUnclaimed((name) => name.startsWith(`${part}.`));
  };

  if (inModel) planModel(plan, inModel, tiesOf(plan, section("model")));
  // Entries of no known part are the model's to answer for.
  plan.reportUnclaimed(
    (name) => Boolean(model) && !/^(optimizer|scheduler|loader|ema)\b/.test(name),
  );
  // A schedule sets the optimizer's rates as it loads, so the optimizer has the last word.
  if (scheduler) planPart("scheduler", section("scheduler"), []);
  if (optimizer) {
    const { parameters: records, state } = section("optimizer") ?? {};
    const listed =
      earlier?.parametersOf(optimizer, records?.length) ?? optimizerParameters(optimizer);
    const parameters = matchParameters(plan, records, listed, inModel);
    if (parameters) planPart("optimizer", state, parameters);
  }
  for (const name of RESUMABLES) {
    const part = parts[name];
    if (!part) continue;
    const state = new Decoder(plan).decode(section(name)?.state, [name]);
    plan.hand(part, () => part.loadStateDict(state));
  }
  earlier?.reportUnseen(plan);
  const random = randomStateOf(plan, section("random"));
  const meta = new Decoder(plan).decode(section("meta"), ["meta"]);

  plan.apply();
  // A script that takes only weights, or only `meta`, is not resuming the run.
  if (optimizer || scheduler || loader) resumeRandomState(random);
  return meta;
}

/** @type {typeof io.loadCheckpoint} */
function loadCheckpoint(path, parts = {}) {
  checkedParts(OP, parts);
  /** @type {Map<Entry, Tensor>} */
  const tensors = new Map();
  try {
    return readFrom(OP, path, (file) => loadFrom(file, parts, tensors));
  } finally {
    // Whoever took one has a view of it, and a step only updates in place what nothing else views.
    for (const tensor of tensors.values()) tensor.dispose();
  }
}

module.exports = { loadCheckpoint };
