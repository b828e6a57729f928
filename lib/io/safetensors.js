"use strict";

const { isRecord } = require("../engine/checks");
const { failure, show, showName } = require("../engine/errors");
const { findHandle } = require("../engine/handle");
const { destinationFrom, readTensor, writeElements } = require("./elements");
const { widened } = require("./encodings");
const { readFrom, writeAtomically } = require("./file");
const { METADATA, makeHeader, readHeader } = require("./safetensors-header");

/** @import { io, Tensor } from "../types" */

const LONE_SURROGATE = /\p{Surrogate}/u;

/**
 * @param {string} op
 * @param {Map<string, Tensor>} tensors
 * @param {Record<string, string> | undefined} metadata
 * @returns {(write: import("./file").Write) => void} Writes the file.
 */
function safetensorsWriter(op, tensors, metadata) {
  for (const text of [...tensors.keys(), ...Object.entries(metadata ?? {}).flat()]) {
    if (LONE_SURROGATE.test(text))
      throw failure("VALUE", op, `${show(text)} has half a surrogate pair, so it is not Unicode.`);
  }
  const { header, ordered } = makeHeader(op, tensors, metadata);
  return (write) => {
    write(header);
    for (const tensor of ordered) writeElements(op, tensor, write);
  };
}

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} record
 * @param {string} kind
 * @param {(value: unknown) => unknown} isOfKind
 */
function entriesOf(op, name, record, kind, isOfKind) {
  if (!isRecord(record) || findHandle(record))
    throw failure("TYPE", op, `${name} must be a plain object with a ${kind} under each name.`);
  const entries = Object.entries(record);
  for (const [key, value] of entries) {
    if (!isOfKind(value))
      throw failure("TYPE", op, `${name}[${showName(key)}] must be a ${kind}, not ${show(value)}.`);
  }
  return entries;
}

/** @type {typeof io.saveSafetensors} */
function saveSafetensors(path, tensors, metadata) {
  const op = "saveSafetensors";
  const named = new Map(entriesOf(op, "tensors", tensors, "Tensor", findHandle));
  if (named.has(METADATA))
    throw failure("VALUE", op, `the format reserves the name "${METADATA}".`);
  const notes =
    metadata == null
      ? undefined
      : entriesOf(op, "metadata", metadata, "string", (value) => typeof value === "string");
  writeAtomically(op, path, safetensorsWriter(op, named, notes && Object.fromEntries(notes)));
}

/** @type {typeof io.loadSafetensors} */
function loadSafetensors(path, options = {}) {
  const op = "loadSafetensors";
  const destination = destinationFrom(op, options, ["dtype"]);
  const { dtype } = options;
  if (dtype !== undefined && dtype !== "stored")
    throw failure("VALUE", op, `dtype must be "stored" or left out, not ${show(dtype)}.`);
  return readFrom(op, path, (file) => {
    const entries = [...readHeader(file).entries];
    return Object.fromEntries(
      entries.map(([name, entry]) => {
        const encoding = dtype === "stored" ? entry.encoding : widened(entry.encoding);
        return [name, readTensor(file, { ...entry, encoding }, destination)];
      }),
    );
  });
}

module.exports = { loadSafetensors, safetensorsWriter, saveSafetensors };
