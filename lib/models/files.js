"use strict";
// The small files of a model's folder.

const fs = require("node:fs");
const path = require("node:path");

const { isRecord } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { writeAtomically, writeTogether } = require("../io/atomic");
const { explained, pathText, readFrom } = require("../io/file");
const { requireAllowedName } = require("../io/windows");

/** The largest published tokenizers have a quarter of this. */
const MOST_BYTES = 2 ** 27;

/**
 * @param {string} op
 * @param {string} file
 */
function readBytes(op, file) {
  return readFrom(op, file, (input) => {
    if (input.size <= MOST_BYTES) return input.bytesAt(0, input.size);
    throw input.refusal(`it has ${input.size} bytes, but the limit is ${MOST_BYTES}.`);
  });
}

/**
 * @param {string} op
 * @param {string} file
 * @returns {Record<string, any>}
 */
function readJson(op, file) {
  try {
    const value = JSON.parse(new TextDecoder().decode(readBytes(op, file)));
    if (isRecord(value)) return value;
    throw new Error("it is not a JSON object");
  } catch (cause) {
    throw explained(op, `load "${file}"`, cause);
  }
}

/** @param {unknown} value */
function jsonBytes(value) {
  return Buffer.from(`${JSON.stringify(value, null, 2)}\n`);
}

/**
 * Makes a folder to save in.
 * @param {string} op
 * @param {unknown} folder
 * @param {string} [rival] A file that transformers would load together with what is saved.
 */
function outputFolder(op, folder, rival) {
  const name = pathText(op, folder);
  // Its files are links to contents that other revisions and programs share.
  if (/models--[^/\\]+[/\\]snapshots[/\\]/i.test(path.resolve(name)))
    throw failure("FILE", op, `"${name}" is in the cache of downloads. Save elsewhere.`);
  if (rival && fs.existsSync(path.join(name, rival))) {
    const advice = "Keep a model and its adapters in separate folders.";
    throw failure("FILE", op, `"${name}" already has ${rival}. ${advice}`);
  }
  try {
    requireAllowedName(path.resolve(name));
    fs.mkdirSync(name, { recursive: true });
  } catch (cause) {
    throw explained(op, `make the folder "${name}"`, cause);
  }
  return name;
}

/**
 * @param {string} op
 * @param {string} folder
 * @param {Record<string, Uint8Array>} files
 */
function writeFiles(op, folder, files) {
  writeTogether(() => {
    for (const [name, bytes] of Object.entries(files))
      writeAtomically(op, path.join(folder, name), (write) => write(bytes));
  });
}

module.exports = { jsonBytes, outputFolder, readBytes, readJson, writeFiles };
