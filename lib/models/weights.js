"use strict";
// Moves a checkpoint's weights into a model, one at a time.

const { io, tidy } = require("..");
const { computeDtype, isFloat } = require("../engine/dtype");
const { failure, showName, showShape } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { showNames } = require("../io/request");
const { readJson } = require("./files");

/** @import { dtype, Module, Tensor } from "../types" */
/** @import { Source } from "./source" */
/**
 * @typedef {object} Checkpoint
 * @property {string} path
 * @property {Map<string, readonly number[]>} shapes
 * @property {(name: string, dtype: dtype) => Tensor} take Hands an entry over, in a float dtype.
 */

const ROWS_COMPARED = 1024;

/**
 * @param {string} op
 * @param {string} path
 * @returns {Checkpoint}
 */
function openCheckpoint(op, path) {
  /** @type {(name: string, tensor: Tensor, dtype: dtype) => Tensor} */
  const converted = (name, tensor, dtype) => {
    if (!isFloat(tensor.dtype))
      throw failure("FILE", op, `${showName(name)} in "${path}" is ${tensor.dtype}, not a float.`);
    return tensor.cast(dtype);
  };
  if (path.endsWith(".safetensors") || path.endsWith(".safetensors.index.json")) {
    const entries = Object.entries(io.inspectSafetensors(path).entries);
    /** @type {Checkpoint["take"]} */
    const take = (name, dtype) => {
      // By default bfloat16 is widened while it is read, which needs no second copy.
      const stored = dtype === "float32" ? undefined : "stored";
      const read = () => io.loadSafetensors(path, { names: [name], dtype: stored })[name];
      return tidy(() => converted(name, read(), dtype));
    };
    return { path, shapes: new Map(entries.map(([name, { shape }]) => [name, shape])), take };
  }
  // A pickle can only be read whole. Each name gets a view, since tied weights are one tensor.
  const views = tidy(() => {
    const entries = Object.entries(Object(io.loadTorch(path, { dtype: "stored" })));
    return new Map(entries.flatMap(([name, it]) => (findHandle(it) ? [[name, it.detach()]] : [])));
  });
  /** @type {Checkpoint["take"]} */
  const take = (name, dtype) => {
    const tensor = converted(name, views.get(name), dtype);
    if (tensor !== views.get(name)) views.get(name).dispose();
    return tensor;
  };
  return { path, shapes: new Map([...views].map(([name, { shape }]) => [name, shape])), take };
}

/**
 * Opens the first of these files that the source has, and fetches the shards of an index.
 * @param {Source} source
 * @param {string[]} names
 */
async function findCheckpoint(source, names) {
  const path = await source.require(...names);
  if (path.endsWith(".json"))
    for (const shard of new Set(Object.values(readJson(source.op, path).weight_map ?? {})))
      await source.require(shard);
  return openCheckpoint(source.op, path);
}

/**
 * A model's tensors, each with its names. A tied weight has several.
 * @param {Module} model
 */
function namesByTensor(model) {
  const members = [...model.namedParameters(), ...model.namedBuffers()];
  const names = new Map(members.map(([name, tensor]) => [tensor, [name]]));
  for (const [path, module] of model.namedModules()) {
    const known = names.get(Reflect.get(module, "weight"));
    if (path && known && known[0] !== `${path}.weight`) known.push(`${path}.weight`);
  }
  return names;
}

/**
 * @param {string} op
 * @param {Checkpoint} checkpoint
 * @param {Map<Tensor, string[]>} entries
 * @param {{ missing: string[], unexpected: string[] }} leftovers
 */
function requireMatch(op, { path, shapes }, entries, { missing, unexpected }) {
  const misshapen = [...entries].flatMap(([{ shape }, names]) =>
    names.flatMap((name) => {
      const stored = showShape(shapes.get(name) ?? []);
      if (stored === showShape(shape)) return [];
      return [`${showName(name)} is ${stored} in the file, but ${showShape(shape)} here`];
    }),
  );
  const problems = [
    missing.length > 0 && `missing from the file: ${showNames(missing)}`,
    unexpected.length > 0 && `extra in the file: ${showNames(unexpected)}`,
    misshapen.length > 0 && `misshapen: ${misshapen.slice(0, 3).join("; ")}`,
  ].filter(Boolean);
  if (problems.length === 0) return;
  throw failure("FILE", op, [`"${path}" does not match the model.`, ...problems].join("\n  "));
}

/**
 * @param {Tensor} a
 * @param {Tensor} b
 */
function areEqual(a, b) {
  const [ours, theirs] = [a, b].map((it) => it.split(ROWS_COMPARED));
  const agree = ours.every((rows, i) => !tidy(() => rows.ne(theirs[i]).any().item()));
  for (const view of [...ours, ...theirs]) view.dispose();
  return agree;
}

/**
 * @param {string} op
 * @param {Checkpoint} checkpoint
 * @param {Map<Tensor, string[]>} entries The checkpoint's names for each of the model's tensors.
 * @param {{ dtype: dtype, device: string }} placement
 */
function fillWeights(op, checkpoint, entries, { dtype, device }) {
  // The largest go first, so that a conversion's second copy fits in room that the rest will need.
  for (const [target, [name, ...ties]] of [...entries].sort(([a], [b]) => b.numel - a.numel)) {
    const wanted = findHandle(target)?.isBuffer ? computeDtype(dtype) : dtype;
    const values = checkpoint.take(name, wanted);
    for (const tie of ties) {
      const other = checkpoint.take(tie, wanted);
      if (!areEqual(values, other)) {
        const problem = `the config ties ${showNames([name, tie])}, but they differ`;
        throw failure("FILE", op, `${problem} in "${checkpoint.path}".`);
      }
      other.dispose();
    }
    target.replace(values);
    values.dispose();
    target.to_(device);
  }
}

module.exports = { fillWeights, findCheckpoint, namesByTensor, requireMatch };
