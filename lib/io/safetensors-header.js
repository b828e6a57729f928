"use strict";
// A safetensors file is an 8-byte length, that many bytes of JSON, and then the tensors' bytes.

const { isCount, isRecord } = require("../engine/checks");
const { failure, show, showName, showShape } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { byteLength, checkedShape } = require("./elements");
const { ENCODINGS, encodingOf } = require("./encodings");
const { MAX_JSON_BYTES, checkStructure, parseJson } = require("./json");

/** @import { Tensor } from "../types" */
/** @import { Entry } from "./elements" */
/** @import { InputFile } from "./file" */

const METADATA = "__metadata__";
const LENGTH_BYTES = 8;
const ALIGNMENT = 8;

/**
 * @param {InputFile} file
 * @param {string} name
 * @param {unknown} description
 * @param {number} dataStart
 * @returns {Entry}
 */
function parseEntry(file, name, description, dataStart) {
  const label = `entry ${showName(name)}`;
  if (!isRecord(description)) throw file.refusal(`${label} is ${show(description)}, not a tensor.`);
  const encoding = ENCODINGS.find((it) => it.safetensors === description.dtype);
  if (!encoding) {
    const known = ENCODINGS.map((it) => it.safetensors).join(", ");
    throw file.refusal(`${label} has dtype ${show(description.dtype)}, not one of ${known}.`);
  }
  const shape = checkedShape(file, label, description.shape);
  const offsets = description.data_offsets;
  if (!Array.isArray(offsets) || offsets.length !== 2 || !offsets.every(isCount))
    throw file.refusal(`the data_offsets of ${label} are not two positions.`);

  const entry = { label, encoding, shape, start: dataStart + offsets[0] };
  if (offsets[1] - offsets[0] === byteLength(entry)) return entry;
  throw file.refusal(
    `${label} needs ${byteLength(entry)} bytes for ${encoding.safetensors} of shape ` +
      `${showShape(shape)}, but its data_offsets are ${showShape(offsets)}.`,
  );
}

/**
 * Each byte of the data must belong to exactly one entry.
 * @param {InputFile} file
 * @param {Entry[]} entries
 * @param {number} dataStart
 */
function requireTiling(file, entries, dataStart) {
  entries.sort((a, b) => a.start - b.start || byteLength(a) - byteLength(b));
  let end = dataStart;
  for (const [i, entry] of entries.entries()) {
    if (entry.start < end) throw file.refusal(`${entry.label} overlaps ${entries[i - 1].label}.`);
    if (entry.start > end)
      throw file.refusal(`there is a gap of ${entry.start - end} bytes before ${entry.label}.`);
    end += byteLength(entry);
  }
  file.requireSize(end);
}

/**
 * Reads the header, and checks it against itself and the file's size.
 * @param {InputFile} file
 * @returns {{ entries: Map<string, Entry>, metadata: Record<string, string> }}
 */
function readHeader(file) {
  const length = file.bytesAt(0, LENGTH_BYTES).readBigUInt64LE();
  if (length > MAX_JSON_BYTES) {
    throw file.refusal(
      `its header claims ${length} bytes, but the limit is ${MAX_JSON_BYTES}. ` +
        "Is it a safetensors file?",
    );
  }
  const header = parseJson(file, "header", file.bytesAt(LENGTH_BYTES, Number(length)));
  if (!isRecord(header)) throw file.refusal(`its header is ${show(header)}, not an object.`);
  const metadata = header[METADATA] ?? {};
  if (!isRecord(metadata) || Object.values(metadata).some((value) => typeof value !== "string"))
    throw file.refusal(`its ${METADATA} is not an object of strings.`);

  const dataStart = LENGTH_BYTES + Number(length);
  const entries = new Map();
  for (const name of Object.keys(header))
    if (name !== METADATA) entries.set(name, parseEntry(file, name, header[name], dataStart));
  requireTiling(file, [...entries.values()], dataStart);
  return { entries, metadata };
}

/**
 * The bytes before the data, and the tensors in the order that their data follows: the widest
 * elements first, which keeps every tensor aligned for readers that map the file.
 * @param {string} op
 * @param {Map<string, Tensor>} tensors
 * @param {Record<string, string> | undefined} metadata
 */
function makeHeader(op, tensors, metadata) {
  const items = [...tensors].map(([name, tensor]) => {
    const { dtype, shape, numel } = handleOf(op, tensor).layout(op);
    const { safetensors, size } = encodingOf(dtype);
    const description = { dtype: safetensors, shape, data_offsets: [0, 0] };
    return { name, tensor, size, length: numel * size, description };
  });
  const ordered = [...items].sort((a, b) => b.size - a.size);
  let end = 0;
  for (const { description, length } of ordered) description.data_offsets = [end, (end += length)];

  const described = Object.fromEntries(items.map((item) => [item.name, item.description]));
  const json = JSON.stringify({ [METADATA]: metadata, ...described });
  const length = Math.ceil(Buffer.byteLength(json) / ALIGNMENT) * ALIGNMENT;
  if (length > MAX_JSON_BYTES) {
    const problem = `the header would take ${length} bytes, but the limit is ${MAX_JSON_BYTES}.`;
    throw failure("SIZE", op, problem);
  }
  try {
    checkStructure(json);
  } catch (cause) {
    throw failure(
      "SIZE",
      op,
      `the header would not load: ${/** @type {Error} */ (cause).message}.`,
    );
  }
  const header = Buffer.alloc(LENGTH_BYTES + length, " ");
  header.writeBigUInt64LE(BigInt(length));
  header.write(json, LENGTH_BYTES);
  return { header, ordered: ordered.map((item) => item.tensor) };
}

module.exports = { METADATA, makeHeader, readHeader };
