"use strict";
// What printing a module shows.

const { inspect } = require("node:util");

const { showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { descendantsOf, membersOf } = require("./tree");

/** @import { Tensor } from "../types" */

const LONGEST_LIST = 8;

/** @param {unknown} value */
function isSetting(value) {
  const items = Array.isArray(value) ? value : [value];
  const isPlain = (/** @type {unknown} */ it) =>
    ["number", "boolean", "string"].includes(typeof it);
  return items.length > 0 && items.length <= LONGEST_LIST && items.every(isPlain);
}

/** @param {Tensor} tensor */
function describeTensor(tensor) {
  if (findHandle(tensor)?.disposed) return "disposed";
  const { shape, dtype, device } = tensor;
  const unusual = [dtype, device].filter((it) => it !== "float32" && it !== "cpu");
  return [showShape(shape), ...unusual].join(" ");
}

/**
 * A module's tensors and settings on one line, and its modules below that.
 * @param {object} module
 * @param {Map<object, string>} shown The path of each module so far.
 * @returns {string}
 */
function outline(module, path = "", shown = new Map()) {
  if (shown.has(module)) return `the same as ${shown.get(module) || "the whole model"}`;
  shown.set(module, path);
  const members = membersOf(module);
  const details = [
    ...members
      .filter(({ kind }) => kind !== "module")
      .map(({ name, value }) => `${name}: ${describeTensor(value)}`),
    ...Object.entries(module)
      .filter(([, value]) => isSetting(value))
      .map(([key, value]) => `${key}: ${inspect(value, { maxStringLength: 40 })}`),
  ].join(", ");
  const children = members
    .filter(({ kind }) => kind === "module")
    .map(
      ({ name, value }) => `(${name}): ${outline(value, path ? `${path}.${name}` : name, shown)}`,
    );
  const { name } = module.constructor;
  if (children.length === 0) return `${name}(${details})`;
  const lines = [...(details ? [details] : []), ...children].join("\n");
  return `${name}(\n${lines.replace(/^/gm, "  ")}\n)`;
}

/** @param {object} module */
function summaryOf(module) {
  /** @type {Tensor[]} */
  const parameters = descendantsOf(module)
    .filter(({ kind, value }) => kind === "parameter" && !findHandle(value)?.disposed)
    .map(({ value }) => value);
  if (parameters.length === 0) return outline(module);
  const [all, trainable] = [parameters, parameters.filter((it) => it.requiresGrad)].map((list) =>
    list.reduce((sum, { numel }) => sum + numel, 0).toLocaleString("en-US"),
  );
  return `${outline(module)} with ${all} parameters, ${trainable} trainable`;
}

module.exports = { summaryOf };
