"use strict";
// An npy file is a signature, a version, a length, a Python dict of that length, and one array.

const { failure, show } = require("../engine/errors");
const { handleOf } = require("../engine/handle");
const { writeAtomically } = require("./atomic");
const {
  byteLength,
  checkedShape,
  destinationFrom,
  readTensor,
  writeElements,
} = require("./elements");
const { ENCODINGS, encodingOf } = require("./encodings");
const { readFrom } = require("./file");

/** @import { io } from "../types" */
/** @import { Entry } from "./elements" */
/** @import { InputFile } from "./file" */

const SIGNATURE = "\x93NUMPY";
const LENGTH_POSITION = SIGNATURE.length + 2;
/** The size of the length field in each version. */
const LENGTH_BYTES = new Map([
  ["1.0", 2],
  ["2.0", 4],
  ["3.0", 4],
]);
// NumPy's own limit.
const MAX_HEADER_BYTES = 10_000;
const ALIGNMENT = 64;
// NumPy leaves room for the first size to grow to this many digits.
const GROWTH_DIGITS = 21;

const KEYS = ["descr", "fortran_order", "shape"];
const DICT_ITEM = /'(\w+)' ?: ?('[^']*'|True|False|\([^()]*\)) ?(?:, ?|$)/gy;
// Python 2 put an L after a long integer.
const TUPLE = /^\( ?(?:\d+L? ?, ?)*(?:\d+L? ?)?\)$/;
const UNSUPPORTED_KINDS = new Map([
  ["O", "Python objects"],
  ["c", "complex numbers"],
  ["U", "text"],
  ["S", "text"],
  ["M", "dates"],
  ["m", "durations"],
]);

/**
 * The source text of each value in the header's dict. Nothing is evaluated.
 * @param {InputFile} file
 * @param {string} header
 */
function parseDict(file, header) {
  const text = header.replaceAll('"', "'").replace(/\s+/g, " ").trim();
  if (/'descr' ?: ?\[/.test(text))
    throw file.refusal("it holds a structured array. Save each field as an array of its own.");
  const body = /^\{ ?(.*)\}$/.exec(text)?.[1] ?? "";
  const items = [...body.matchAll(DICT_ITEM)];
  const keys = items.map(([, key]) => key).sort();
  if (String(keys) !== String(KEYS) || items.map(([item]) => item).join("") !== body)
    throw file.refusal(`its header is not a dict of ${KEYS.join(", ")}: ${show(text)}.`);
  return Object.fromEntries(items.map(([, key, value]) => [key, value]));
}

/**
 * @param {InputFile} file
 * @param {string} descr
 */
function parseDtype(file, descr) {
  const [, order = "", code = descr] = /^'([<>|=]?)(.+)'$/.exec(descr) ?? [];
  const encoding = ENCODINGS.find((it) => it.npy === code);
  if (encoding) return { encoding, bigEndian: order === ">" };
  const contents = UNSUPPORTED_KINDS.get(code[0]) ?? "elements";
  throw file.refusal(
    `it holds ${contents} of dtype ${show(order + code)}, which no tensor can hold.`,
  );
}

/**
 * Reads the header, and checks it against the file's size.
 * @param {InputFile} file
 * @returns {Entry}
 */
function readHeader(file) {
  const opening = file.bytesAt(0, LENGTH_POSITION).toString("latin1");
  if (opening.startsWith("PK"))
    throw file.refusal("it is a zip archive, as an npz file is. Use loadNpz.");
  if (!opening.startsWith(SIGNATURE)) throw file.refusal("it is not an npy file.");
  const version = Buffer.from(opening.slice(SIGNATURE.length), "latin1").join(".");
  const lengthBytes = LENGTH_BYTES.get(version);
  if (!lengthBytes) throw file.refusal(`its version is ${version}, not 1.0, 2.0 or 3.0.`);
  const length = file.bytesAt(LENGTH_POSITION, lengthBytes).readUIntLE(0, lengthBytes);
  if (length > MAX_HEADER_BYTES)
    throw file.refusal(`its header claims ${length} bytes, but the limit is ${MAX_HEADER_BYTES}.`);

  const headerStart = LENGTH_POSITION + lengthBytes;
  const dict = parseDict(file, file.bytesAt(headerStart, length).toString("latin1"));
  if (dict.fortran_order !== "True" && dict.fortran_order !== "False")
    throw file.refusal(`its fortran_order is ${show(dict.fortran_order)}, not True or False.`);
  const sizes = TUPLE.test(dict.shape) && (dict.shape.match(/\d+/g) ?? []).map(Number);
  const label = "the array";
  const entry = {
    label,
    ...parseDtype(file, dict.descr),
    shape: checkedShape(file, label, sizes),
    start: headerStart + length,
    columnMajor: dict.fortran_order === "True",
  };
  file.requireSize(entry.start + byteLength(entry));
  return entry;
}

/**
 * A header of version 1.0, to the byte as NumPy writes it.
 * @param {import("../engine/handle").Layout} layout
 */
function makeHeader({ dtype, shape }) {
  const { npy, size } = encodingOf(dtype);
  const descr = `${size === 1 ? "|" : "<"}${npy}`;
  const tuple = `(${shape.join(", ")}${shape.length === 1 ? "," : ""})`;
  const dict = `{'descr': '${descr}', 'fortran_order': False, 'shape': ${tuple}, }`;
  const room = shape.length > 0 ? GROWTH_DIGITS - String(shape[0]).length : 0;
  const headerStart = LENGTH_POSITION + 2;
  const least = headerStart + dict.length + room + "\n".length;

  const header = Buffer.alloc(least + ALIGNMENT - (least % ALIGNMENT), " ");
  header.write(`${SIGNATURE}\x01\x00`, "latin1");
  header.writeUInt16LE(header.length - headerStart, LENGTH_POSITION);
  header.write(dict, headerStart);
  header.write("\n", header.length - 1);
  return header;
}

/**
 * @param {string} op
 * @param {import("../types").Tensor} tensor
 * @returns {(write: (bytes: Uint8Array) => void) => void} Writes the file.
 */
function npyWriter(op, tensor) {
  const layout = handleOf(op, tensor).layout(op);
  if (encodingOf(layout.dtype).npy === null) {
    const advice = 'Save tensor.cast("float32"), which loses nothing, or use saveSafetensors.';
    throw failure("TYPE", op, `the npy format has no ${layout.dtype}. ${advice}`);
  }
  const header = makeHeader(layout);
  return (write) => {
    write(header);
    writeElements(op, tensor, write);
  };
}

/** @type {typeof io.saveNpy} */
function saveNpy(path, tensor) {
  writeAtomically("saveNpy", path, npyWriter("saveNpy", tensor));
}

/** @type {typeof io.loadNpy} */
function loadNpy(path, options = {}) {
  const op = "loadNpy";
  const destination = destinationFrom(op, options);
  return readFrom(op, path, (file) => readTensor(file, readHeader(file), destination));
}

module.exports = { loadNpy, npyWriter, readHeader, saveNpy };
