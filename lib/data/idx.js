"use strict";
// IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes, then the elements, all
// big-endian.

const zlib = require("node:zlib");

const { showShape } = require("../engine/errors");
const { byteLength, checkedShape, destinationFrom, readTensor } = require("../io/elements");
const { encodingOf } = require("../io/encodings");
const { GREATEST_INFLATION } = require("../io/expansion");
const { readFrom } = require("../io/file");

/** @import { data, dtype } from "../types" */
/** @import { Entry } from "../io/elements" */
/** @import { InputFile } from "../io/file" */

/** @type {Record<number, dtype | undefined>} */
const DTYPES = {
  0x08: "uint8",
  0x09: "int8",
  0x0b: "int16",
  0x0c: "int32",
  0x0d: "float32",
  0x0e: "float64",
};
const WORD = 4;
const LONGEST_HEADER = WORD * (1 + 255);
const GZIP_MAGIC = "1f8b";
const LONGEST_GZIP_PREAMBLE = 2 ** 17;

/**
 * @param {InputFile} file
 * @param {Buffer} bytes The start of its contents.
 * @returns {Entry}
 */
function parseHeader(file, bytes) {
  if (bytes.length < WORD) throw file.refusal(`${bytes.length} bytes are too few for an IDX file.`);
  const dtype = DTYPES[bytes[2]];
  if (bytes.readUInt16BE(0) !== 0 || !dtype)
    throw file.refusal(`it starts with 0x${bytes.toString("hex", 0, WORD)}, so it is not IDX.`);
  const rank = bytes[3];
  const start = WORD * (1 + rank);
  if (bytes.length < start) throw file.refusal("it is truncated within its header.");
  const sizes = Array.from({ length: rank }, (_, dim) => bytes.readUInt32BE(WORD * (1 + dim)));
  const label = "the array";
  const shape = checkedShape(file, label, sizes);
  return { label, encoding: encodingOf(dtype), shape, start, bigEndian: true };
}

/**
 * @param {InputFile} file
 * @param {number} length How much of the file to inflate.
 * @param {zlib.ZlibOptions} options
 */
function gunzip(file, length, options) {
  const packed = file.bytesAt(0, length);
  try {
    return zlib.gunzipSync(packed, options);
  } catch (cause) {
    const { code, message } = /** @type {NodeJS.ErrnoException} */ (cause);
    if (code === "ERR_BUFFER_TOO_LARGE")
      throw file.refusal(`it holds more than the ${options.maxOutputLength} bytes that it should.`);
    throw file.refusal(`its gzip ${code?.startsWith("Z_") ? "is damaged" : "failed"}: ${message}.`);
  }
}

/**
 * Inflates as little as it can, since nothing yet says how much to expect.
 * @param {InputFile} file
 */
function inflateStart(file) {
  for (let length = 512; ; length *= 2) {
    if (length >= file.size) return gunzip(file, file.size, {});
    const start = gunzip(file, length, { finishFlush: zlib.constants.Z_SYNC_FLUSH });
    if (start.length >= LONGEST_HEADER || length === LONGEST_GZIP_PREAMBLE) return start;
  }
}

/**
 * @param {InputFile} file
 * @returns {[contents: InputFile, entry: Entry]}
 */
function openPacked(file) {
  const entry = parseHeader(file, inflateStart(file));
  const end = entry.start + byteLength(entry);
  // One chunk for everything saves a copy.
  const options = {
    chunkSize: Math.max(end + 1, zlib.constants.Z_MIN_CHUNK),
    maxOutputLength: end,
  };
  const bytes = end <= file.size * GREATEST_INFLATION ? gunzip(file, file.size, options) : null;
  if (bytes?.length !== end)
    throw file.refusal(`it is truncated: shape ${showShape(entry.shape)} needs ${end} bytes.`);
  return [file.contents(end, (target, position) => bytes.copy(target, 0, position)), entry];
}

/**
 * @param {InputFile} file
 * @returns {[contents: InputFile, entry: Entry]}
 */
function open(file) {
  const start = file.bytesAt(0, Math.min(file.size, LONGEST_HEADER));
  if (start.toString("hex", 0, 2) === GZIP_MAGIC) return openPacked(file);
  const entry = parseHeader(file, start);
  file.requireSize(entry.start + byteLength(entry));
  return [file, entry];
}

/** @type {typeof data.readIdx} */
function readIdx(path, options = {}) {
  const op = "readIdx";
  const destination = destinationFrom(op, options);
  return readFrom(op, path, (file) => readTensor(...open(file), destination));
}

module.exports = { readIdx };
