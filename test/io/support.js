"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const { zipSync } = require("fflate");

const { Tensor } = require("catniff-native");
const { folderPerTest } = require("../support/folders");

/** A file under test/fixtures/files. */
function fixture(name) {
  return path.join(__dirname, "..", "fixtures", "files", name);
}

/** An empty folder for each test. Mocks of `fs` are undone before it is removed. */
function temporaryFolder() {
  afterEach(() => jest.restoreAllMocks());
  return folderPerTest();
}

/** The values that scripts/record-files.py saves for a dtype. */
function extremes(dtype) {
  const bits = Number(/\d+/.exec(dtype));
  const least = dtype.startsWith("u") ? 0 : -(2 ** (bits - 1));
  const values = dtype.includes("float")
    ? [0.1, -0, 65504, Infinity, -Infinity, 2 ** -24]
    : [0, 1, 2, 100, least, least + 2 ** bits - 1];
  return new Tensor(values, { dtype, shape: [2, 3] });
}

/** All that a file keeps of a tensor. */
function summary(tensor) {
  return { dtype: tensor.dtype, shape: tensor.shape, values: tensor.val() };
}

function summaries(tensors) {
  return Object.entries(tensors).map(([name, tensor]) => [name, summary(tensor)]);
}

/** A safetensors file's bytes. The header is an object, or its text or bytes. */
function safetensorsBytes(header, data = new Uint8Array()) {
  const raw = typeof header === "string" || Buffer.isBuffer(header);
  const text = Buffer.from(raw ? header : JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeBigUInt64LE(BigInt(text.length));
  return Buffer.concat([length, text, bytesOf(data)]);
}

function splitSafetensors(bytes) {
  const dataStart = 8 + Number(bytes.readBigUInt64LE());
  return { header: JSON.parse(bytes.subarray(8, dataStart)), data: bytes.subarray(dataStart) };
}

/** Rewrites a safetensors file with whatever `change` does to its header. */
function editHeader(file, change) {
  const { header, data } = splitSafetensors(fs.readFileSync(file));
  change(header);
  fs.writeFileSync(file, safetensorsBytes(header, data));
}

/** A checkpoint's bytes, with the checksum that docs/files.md describes. */
function resealed(bytes) {
  const hash = createHash("sha256").update(bytes.subarray(0, 37)).update(bytes.subarray(101));
  return Buffer.concat([
    bytes.subarray(0, 37),
    Buffer.from(hash.digest("hex")),
    bytes.subarray(101),
  ]);
}

function npyBytes(dict, data = new Uint8Array()) {
  const opening = Buffer.from("\x93NUMPY\x01\x00..", "latin1");
  opening.writeUInt16LE(dict.length + 1, 8);
  return Buffer.concat([opening, Buffer.from(`${dict}\n`), bytesOf(data)]);
}

/** An archive as torch.save writes it, around a pickle's opcodes. */
function torchBytes(opcodes, others = {}) {
  const pickle = Buffer.from(`\x80\x02${opcodes}.`, "latin1");
  return zipSync({ archive: { "data.pkl": pickle, ...others } }, { level: 0 });
}

function bytesOf(array) {
  return Buffer.from(array.buffer, array.byteOffset, array.byteLength);
}

module.exports = {
  editHeader,
  extremes,
  fixture,
  npyBytes,
  resealed,
  safetensorsBytes,
  splitSafetensors,
  summaries,
  summary,
  temporaryFolder,
  torchBytes,
};
