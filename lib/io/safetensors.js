"use strict";

const { failure } = require("../engine/errors");
const { writeAtomically } = require("./atomic");
const { readTensor, writeElements } = require("./elements");
const { readFrom } = require("./file");
const { entriesOf, requireUnicode, tensorsByName } = require("./named");
const { requestFrom, selected } = require("./request");
const { METADATA, makeHeader, readHeader } = require("./safetensors-header");
const { isIndex, readShards } = require("./shards");

/** @import { io, Tensor } from "../types" */
/** @import { InputFile } from "./file" */
/** @import { Request } from "./request" */

/**
 * @param {string} op
 * @param {Map<string, Tensor>} tensors
 * @param {Record<string, string> | undefined} metadata
 * @returns {(write: import("./file").Write) => void} Writes the file.
 */
function safetensorsWriter(op, tensors, metadata) {
  requireUnicode(op, [...tensors.keys(), ...Object.entries(metadata ?? {}).flat()]);
  const { header, ordered } = makeHeader(op, tensors, metadata);
  return (write) => {
    write(header);
    for (const tensor of ordered) writeElements(op, tensor, write);
  };
}

/** @type {typeof io.saveSafetensors} */
function saveSafetensors(path, tensors, metadata) {
  const op = "saveSafetensors";
  const named = tensorsByName(op, tensors);
  if (named.has(METADATA))
    throw failure("VALUE", op, `the format reserves the name "${METADATA}".`);
  const notes =
    metadata == null
      ? undefined
      : entriesOf(op, "metadata", metadata, "string", (value) => typeof value === "string");
  writeAtomically(op, path, safetensorsWriter(op, named, notes && Object.fromEntries(notes)));
}

/**
 * @param {InputFile} file
 * @param {Request} request
 */
function readTensors(file, request) {
  return Object.fromEntries(
    selected(file, readHeader(file).entries, request).map(([name, entry]) => {
      const encoding = request.encodingFor(entry.encoding);
      return [name, readTensor(file, { ...entry, encoding }, request.destination)];
    }),
  );
}

/** @type {typeof io.loadSafetensors} */
function loadSafetensors(path, options = {}) {
  const op = "loadSafetensors";
  const request = requestFrom(op, options);
  return readFrom(op, path, (file) =>
    isIndex(file) ? readShards(file, request, readTensors).entries : readTensors(file, request),
  );
}

/**
 * @param {InputFile} file
 * @param {Request} request
 */
function describe(file, request) {
  const { entries, metadata } = readHeader(file);
  const described = selected(file, entries, request).map(([name, { encoding, shape }]) => [
    name,
    { dtype: encoding.safetensors, shape },
  ]);
  return { entries: Object.fromEntries(described), metadata };
}

/** @type {typeof io.inspectSafetensors} */
function inspectSafetensors(path) {
  const op = "inspectSafetensors";
  const everything = requestFrom(op, {});
  return readFrom(op, path, (file) =>
    isIndex(file)
      ? readShards(file, everything, (shard, request) => describe(shard, request).entries)
      : describe(file, everything),
  );
}

module.exports = { inspectSafetensors, loadSafetensors, safetensorsWriter, saveSafetensors };
