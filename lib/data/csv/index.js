"use strict";
// A table as a tensor. Whatever could be read in two ways is an error that names its place.

const { readFrom } = require("../../io/file");
const { OP, requireCsvOptions } = require("./options");
const { Defect } = require("./rows");
const { Table } = require("./table");
const { readTable } = require("./values");

/** @import { data } from "../../types" */
/** @import { InputFile } from "../../io/file" */

const LARGEST_FILE = 500e6;

/**
 * The parser works on UTF-8.
 * @param {InputFile} file
 * @param {string} encoding
 */
function textOf(file, encoding = "utf-8") {
  const bytes = file.bytesAt(0, file.size);
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // Unless it streams, Node 20 decodes windows-1252 as Latin-1, which has no "€".
    return Buffer.from(decoder.decode(bytes, { stream: true }) + decoder.decode());
  } catch {
    const remedy = 'Pass its encoding, such as encoding: "utf-16le" or encoding: "windows-1252"';
    throw file.refusal(`it is not ${encoding} text. ${remedy}.`);
  }
}

/** @type {typeof data.readCsv} */
function readCsv(path, options = {}) {
  requireCsvOptions(options);
  return readFrom(OP, path, (file) => {
    if (file.size > LARGEST_FILE)
      throw file.refusal(`it has ${file.size} bytes, but the limit is ${LARGEST_FILE}.`);
    try {
      return readTable(new Table(textOf(file, options.encoding), options));
    } catch (error) {
      throw error instanceof Defect ? file.refusal(`${error.message}.`) : error;
    }
  });
}

module.exports = { readCsv };
