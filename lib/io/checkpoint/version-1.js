"use strict";
// The migration from version 1, which held optimizers and schedules as their properties, had no
// checksum, and saw nothing that a model kept in a Map or a Set. The names here are those of
// release 0.1.0, and must never change.

const { showName } = require("../../engine/errors");
const { groupsOf } = require("../../optim/optimizer-state");
const { layoutOf } = require("../../optim/state-dict");
const { SavedObject } = require("./decoder");
const {
  identity,
  isMap,
  optimizerParameters,
  tensorsInProperties,
  withPaths,
} = require("./format");

/** @import { SavedState, Tensor } from "../../types" */
/** @import { InputFile } from "../file" */
/** @import { ModelTensors } from "./format" */

const SGD = ["lr", "momentum", "dampening", "weightDecay", "nesterov", "momentumBuffers"];
const ADAM = ["lr", "betas", "eps", "weightDecay", "momentumBuffers", "velocityBuffers"];
const RATES = ["lastEpoch", "baseLR", "baseGroupLRs"];

/** @type {Record<string, string[]>} The properties that each built-in class had. */
// prettier-ignore
const FIELDS = {
  SGD: ["paramGroups", ...SGD],
  Adam: ["paramGroups", ...ADAM, "stepCounts"],
  AdamW: ["paramGroups", ...ADAM, "stepCounts"],
  RMSprop: [
    "paramGroups", "lr", "alpha", "eps", "weightDecay", "momentum", "centered", "squareAverages",
    "gradAverages", "momentumBuffers",
  ],
  Adagrad: [
    "paramGroups", "lr", "lrDecay", "weightDecay", "initialAccumulatorValue", "eps", "squareSums",
    "stepCounts",
  ],
  "SGD of 0.4": ["params", ...SGD],
  "Adam of 0.4": ["params", ...ADAM, "stepCount"],
  StepLR: [...RATES, "stepSize", "gamma"],
  LinearLR: [...RATES, "startFactor", "endFactor", "totalIters"],
  CosineAnnealingLR: [...RATES, "TMax", "etaMin"],
  SequentialLR: ["lastEpoch", "milestones"],
  LambdaLR: RATES,
  OneCycleLR: [
    "lastEpoch", "maxLRs", "totalSteps", "pctStart", "annealStrategy", "cycleMomentum",
    "baseMomentums", "maxMomentums", "divFactor", "finalDivFactor", "threePhase",
  ],
  ReduceLROnPlateau: [
    "mode", "factor", "patience", "threshold", "thresholdMode", "cooldown", "minLR", "eps",
    "lastEpoch", "best", "numBadEpochs", "cooldownCounter",
  ],
};

/**
 * An object's properties, split into those that are among `names` and the rest.
 * @param {unknown} fields
 * @param {string[]} names
 */
function split(fields, names) {
  const entries = Object.entries(fields ?? {});
  const where = (/** @type {boolean} */ isAmong) =>
    Object.fromEntries(entries.filter(([key]) => names.includes(key) === isAmong));
  return [where(true), where(false)];
}

/**
 * Makes an optimizer's state dict of its saved properties, whose parameters are matched already.
 * @param {SavedState} state
 * @param {Record<string, unknown>[]} savedGroups
 * @param {object} optimizer
 * @param {string[]} names
 */
function listByParameter(state, savedGroups, optimizer, names) {
  const groups = groupsOf(optimizer);
  const params = groups.flatMap((group) => group.params);
  for (const [name, map] of Object.entries(state))
    if (isMap(map)) state[name] = params.map((param) => map.get(param) ?? null);
  state.paramGroups = savedGroups.map((group, i) => ({
    ...split(group, names)[0],
    shapes: groups[i]?.params.map((param) => param.shape),
  }));
}

/**
 * Gives what was saved of a built-in class, or of a subclass, the form of version 2.
 * @param {SavedObject} saved
 * @param {object} object What it is to be loaded into.
 */
function upgrade(saved, object) {
  const layout = layoutOf(object);
  const required = layout && FIELDS[layout.kind];
  if (!layout || !required?.every((name) => Object.hasOwn(saved.fields, name))) return saved;
  // Only their names tell Adam from AdamW.
  if (saved.name && saved.name in FIELDS && layout.kind.split(" ")[0] !== saved.name) return saved;

  const names = layout.list ? [...required, "initialLR"] : required;
  const [known, fields] = split(saved.fields, names);
  /** @type {SavedState} */
  const state = { ...known, kind: layout.kind };
  const groups = Array.isArray(known.paramGroups) ? known.paramGroups : [];
  if (layout.list) listByParameter(state, layout.list === "params" ? [{}] : groups, object, names);
  return Object.assign(new SavedObject(), {
    kind: layout.kind,
    // A subclass's own loadStateDict() would expect what its stateDict() gives.
    load: () => layout.load(object, state),
    fields,
    groups: groups.map((group) => split(group, [...names, "params"])[1]),
  });
}

/** A model and its optimizer, as version 1 saw them. */
class EarlierView {
  #op;
  /** @type {ModelTensors} The model's tensors that it could not see. */
  #unseen;

  /**
   * @param {InputFile} file
   * @param {object | null | undefined} model
   * @param {ModelTensors | undefined} inModel As they are found today.
   */
  constructor({ op }, model, inModel) {
    this.#op = op;
    this.inModel = model ? withPaths(op, tensorsInProperties(model, "model")) : undefined;
    this.#unseen = new Map([...(inModel ?? [])].filter(([id]) => !this.inModel?.has(id)));
  }

  /**
   * If the optimizer took its parameters from nn.state, it had none of the unseen ones. A built-in
   * one starts their state afresh.
   * @param {object} optimizer
   * @param {number} savedCount
   * @returns {[string, Tensor][]}
   */
  parametersOf(optimizer, savedCount) {
    const listed = optimizerParameters(optimizer);
    if (listed.length <= savedCount || ![optimizer].flat().every(layoutOf)) return listed;
    const lengths = new Map();
    return listed
      .filter(([, tensor]) => !this.#unseen.has(identity(this.#op, tensor)))
      .map(([place, tensor]) => {
        const list = place.replace(/\d+$/, "");
        lengths.set(list, (lengths.get(list) ?? -1) + 1);
        return [list + lengths.get(list), tensor];
      });
  }

  /**
   * Says which tensors keep their present values. A file that has none of the model's is refused.
   * @param {import("./plan").LoadPlan} plan
   */
  reportUnseen(plan) {
    const left = [...this.#unseen.values()].filter(({ tensor }) => !plan.willRefill(tensor));
    const paths = left.map(({ paths }) => showName(paths[0]));
    if (left.length === 0) return;
    if (this.inModel?.size === 0 && left.length === this.#unseen.size)
      for (const path of paths) plan.report("missing from the file", path);
    const message =
      `${this.#op}: "${plan.file.path}" is of version 1, which saved nothing from a model's Maps ` +
      `and Sets. These keep their present values: ${paths.join(", ")}.`;
    plan.defer(() => process.emitWarning(message));
  }
}

module.exports = { EarlierView, upgrade };
