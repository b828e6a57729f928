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
  const { decode, labelToName } = require("whatwg-encoding");
  return Buffer.from(decode(file.bytesAt(0, file.size), String(labelToName(encoding))));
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
