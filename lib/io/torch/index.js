"use strict";
// What torch.save wrote. The whole structure is checked before any tensor is made.

const { showName } = require("../../engine/errors");
const { sizeOf } = require("../../engine/input");
const { byteLength, readTensor, stridedCopy } = require("../elements");
const { limitExpansion } = require("../expansion");
const { readFrom } = require("../file");
const { requestFrom, selected } = require("../request");
const { isIndex, readShards } = require("../shards");
const { openSaved } = require("./formats");
const { Container } = require("./pickle");
const { pairsOf, toPlain } = require("./plain");

/** @import { io, Tensor } from "../../types" */
/** @import { InputFile } from "../file" */
/** @import { Request } from "../request" */
/** @import { View } from "./dialect" */
/** @import { Saved } from "./formats" */

/**
 * @param {InputFile} file
 * @param {unknown} root
 * @param {Request} request
 */
function selectFrom(file, root, request) {
  if (request.names === undefined) return root;
  const pairs = root instanceof Container && root.kind === "dict" ? pairsOf(root.items) : null;
  if (!pairs?.every(([key]) => typeof key === "string"))
    throw file.refusal("it is not a dict of names, so there are none to select.");
  const entries = /** @type {Map<string, unknown>} */ (new Map(pairs));
  return new Container("dict", selected(file, entries, request).flat());
}

/** @param {View} view */
function isContiguous({ shape, strides }) {
  const inOrder = (/** @type {number} */ size, /** @type {number} */ dim) =>
    size === 1 || strides[dim] === sizeOf(shape.slice(dim + 1));
  return shape.includes(0) || shape.every(inOrder);
}

/**
 * Reads the tensors of one storage. A contiguous one comes straight from the file, and the others
 * from a copy of the storage.
 * @param {Saved} saved
 * @param {View[]} views
 * @param {Request} request
 * @param {Map<string, Tensor>} tensors Takes each under its id.
 */
function readViews({ read, bigEndian }, views, { destination, encodingFor }, tensors) {
  read(views[0].storage, (file) => {
    /** @type {(view: View, shape: number[], offset: number) => Tensor} */
    const readRun = ({ encoding, label }, shape, offset) => {
      const start = offset * encoding.size;
      const entry = { label, encoding: encodingFor(encoding), shape, start, bigEndian };
      return readTensor(file, entry, destination);
    };
    /** @type {Map<unknown, Tensor>} An untyped storage may be viewed as several dtypes. */
    const wholes = new Map();
    try {
      for (const view of views.sort((a, b) => a.offset - b.offset)) {
        const { encoding } = view;
        if (isContiguous(view)) {
          tensors.set(view.id, readRun(view, view.shape, view.offset));
          continue;
        }
        const whole =
          wholes.get(encoding) ?? readRun(view, [Math.floor(file.size / encoding.size)], 0);
        wholes.set(encoding, whole);
        tensors.set(view.id, stridedCopy(file.op, whole, view));
      }
    } finally {
      for (const whole of wholes.values()) whole.dispose();
    }
  });
}

/**
 * @param {InputFile} file
 * @param {Request} request
 * @returns {any}
 */
function readSaved(file, request) {
  const saved = openSaved(file);
  const root = selectFrom(file, saved.root, request);
  /** @type {Map<string, View>} */
  const views = new Map();
  toPlain(file, root, (view, key) => {
    if (typeof key === "string") view.label = `entry ${showName(key)}`;
    views.set(view.id, view);
  });

  /** @type {Map<string, View[]>} */
  const byStorage = new Map();
  let bytes = 0;
  for (const view of views.values()) {
    const { key } = view.storage;
    (byStorage.get(key) ?? byStorage.set(key, []).get(key))?.push(view);
    bytes += byteLength(view);
  }
  limitExpansion(file, bytes);

  /** @type {Map<string, Tensor>} */
  const tensors = new Map();
  for (const group of byStorage.values()) readViews(saved, group, request, tensors);
  return toPlain(file, root, (view) => tensors.get(view.id));
}

/** @type {typeof io.loadTorch} */
function loadTorch(path, options = {}) {
  const op = "loadTorch";
  const request = requestFrom(op, options);
  return readFrom(op, path, (file) =>
    isIndex(file) ? readShards(file, request, readSaved).entries : readSaved(file, request),
  );
}

module.exports = { loadTorch };
