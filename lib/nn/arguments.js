"use strict";
// Layers' arguments, by position or by name. A name means the same in every layer,
// so the name picks the check.

const {
  anyNumber,
  finiteNumber,
  flag,
  isRecord,
  numberInRange,
  oneOf,
  positiveNumber,
  requireDeviceName,
  wholeNumber,
} = require("../engine/checks");
const { dtypeNumber } = require("../engine/dtype");
const { failure, show } = require("../engine/errors");
const { MAX_RANK, findHandle } = require("../engine/handle");
const { requireOptions } = require("../engine/options");

/** @typedef {(layer: string, name: string, value: any) => unknown} Check */

/** @type {(least: number) => Check} */
const atLeast = (least) => (layer, name, value) => wholeNumber(layer, name, value, least);

/** @type {(check: Check) => Check} */
const optional = (check) => (layer, name, value) => value == null || check(layer, name, value);

/** @type {(check: Check) => Check} One value for all axes, or a list with one for each. */
const perAxis = (check) => (layer, name, value) => {
  for (const entry of Array.isArray(value) ? value : [value]) check(layer, name, entry);
};

/** @type {Check} */
const padding = (layer, name, value) =>
  typeof value === "string" && /^Conv\dd$/.test(layer)
    ? oneOf(layer, name, value, ["same", "valid"])
    : perAxis(atLeast(0))(layer, name, value);

/** @type {[Check, string][]} */
const KINDS = [
  [atLeast(0), "inFeatures outFeatures inChannels outChannels inputSize hiddenSize numFeatures"],
  [atLeast(0), "numChannels numEmbeddings embeddingDim embedDim"],
  [atLeast(1), "groups numGroups numHeads numLayers numParameters"],
  [atLeast(-MAX_RANK), "startDim endDim dim"],
  [perAxis(atLeast(0)), "kernelSize outputPadding normalizedShape"],
  [padding, "padding"],
  [perAxis(atLeast(1)), "dilation"],
  [optional(perAxis(atLeast(1))), "stride size"],
  [optional(perAxis(positiveNumber)), "scaleFactor"],
  [flag, "bias affine elementwiseAffine trackRunningStats batchFirst bidirectional inplace"],
  [flag, "alignCorners"],
  [flag, "returnIndices ceilMode countIncludePad needWeights averageAttnWeights isCausal"],
  [(layer, name, value) => numberInRange(layer, name, value, 0), "eps"],
  [(layer, name, value) => numberInRange(layer, name, value, 0, 1), "p dropout momentum"],
  [finiteNumber, "negativeSlope alpha init"],
  [anyNumber, "minVal maxVal"],
  [positiveNumber, "beta"],
  [(layer, name, value) => oneOf(layer, name, value, ["none", "tanh"]), "approximate"],
  [optional(finiteNumber), "divisorOverride paddingIdx"],
  [optional((layer, _, value) => requireDeviceName(layer, value)), "device"],
  [optional((layer, _, value) => dtypeNumber(layer, value)), "dtype"],
];
const CHECKS = new Map(
  KINDS.flatMap(([check, names]) => names.split(" ").map((name) => [name, check])),
);

/**
 * Layers keep their settings for later, so one in the wrong place would be noticed late or never.
 * @param {string} layer
 * @param {Record<string, unknown>} named Every argument, in order. Those with no check here pass.
 * @param {unknown[]} [surplus] Any that came after the last.
 */
function checkArguments(layer, named, surplus = [], callee = `new nn.${layer}`) {
  const form = () => `${callee}(${Object.keys(named).join(", ")})`;
  for (const [name, value] of Object.entries(named)) {
    const check = CHECKS.get(name);
    if (check && isRecord(value)) {
      const found = findHandle(value) ? "a Tensor" : "an object";
      throw failure("TYPE", layer, `${name} cannot be ${found}. The order is ${form()}.`);
    }
    check?.(layer, name, value);
  }
  const extra = surplus.find((value) => value !== undefined);
  if (extra !== undefined)
    throw failure("TYPE", layer, `${show(extra)} is one argument too many for ${form()}.`);
}

/** @type {any} Stands among the defaults for an argument that has none. */
const REQUIRED = undefined;
/** @type {{ device: string | undefined, dtype: import("../types").dtype | undefined }} */
const PLACEMENT = { device: undefined, dtype: undefined };

/**
 * A constructor's checked arguments. As in Python, some may come by position and the rest by name,
 * which here is in one last object.
 * @template {Record<string, unknown>} Settings
 * @param {string} layer
 * @param {unknown[]} args
 * @param {Settings} defaults Every argument, in order.
 * @returns {Settings}
 */
function settingsFrom(layer, args, defaults) {
  const names = Object.keys(defaults);
  const end = args.findLastIndex((it) => it !== undefined);
  const last = args[end];
  const hasOptions = isRecord(last) && !findHandle(last);
  const [positional, options] = hasOptions ? [args.slice(0, end), last] : [args, {}];
  requireOptions(layer, options, names);
  const entries = names.map((name, i) => {
    const given = [positional[i], options[name]].filter((it) => it !== undefined);
    if (given.length > 1)
      throw failure("TYPE", layer, `${name} is given twice, by position and by name.`);
    return [name, given.length > 0 ? given[0] : defaults[name]];
  });
  const settings = Object.fromEntries(entries);
  checkArguments(layer, settings, positional.slice(names.length));
  return settings;
}

module.exports = { PLACEMENT, REQUIRED, checkArguments, settingsFrom };
