"use strict";

const { requireArray, wholeNumber } = require("../../engine/checks");
const { dtypeNumber, isFloat } = require("../../engine/dtype");
const { failure, show } = require("../../engine/errors");
const { isOptions, requireOptions } = require("../../engine/options");
const { fits } = require("./numbers");

/** @import { CsvOptions } from "../../types" */

const OP = "readCsv";

/** @param {unknown} label */
function isEncoding(label) {
  return typeof label === "string" && require("whatwg-encoding").labelToName(label) !== null;
}

/** @param {unknown} names */
function isNameList(names) {
  if (!Array.isArray(names)) return false;
  const strings = names.filter((name) => typeof name === "string");
  return new Set(strings.map((name) => name.normalize())).size === names.length;
}

/** @param {any} value */
function isCategories(value) {
  if (!isOptions(value) || Symbol.iterator in value) return false;
  return Object.values(value).every((names) => names === true || isNameList(names));
}

/** @type {Record<string, [wanted: string, accepts: (value: any) => boolean]>} */
const CHOICES = {
  delimiter: [
    "one character, other than a quote or a line break",
    (value) => typeof value === "string" && /^[^"\r\n]$/.test(value),
  ],
  decimal: ['"." or ","', (value) => value === "." || value === ","],
  header: ["true or false", (value) => typeof value === "boolean"],
  missing: ["a number", (value) => typeof value === "number"],
  encoding: ['the name of an encoding, such as "windows-1252"', isEncoding],
  categories: ["an object with true, or a list of distinct strings, for a column", isCategories],
};

/** @param {CsvOptions} options */
function requireCsvOptions(options) {
  requireOptions(OP, options, [...Object.keys(CHOICES), "dtype", "columns", "skipRows", "maxRows"]);
  const { dtype = "float64", skipRows = 0, columns, maxRows, missing } = options;
  for (const [name, [wanted, accepts]] of Object.entries(CHOICES)) {
    const value = Reflect.get(options, name);
    if (value !== undefined && !accepts(value))
      throw failure("VALUE", OP, `${name} must be ${wanted}, not ${show(value)}.`);
  }
  dtypeNumber(OP, dtype);
  wholeNumber(OP, "skipRows", skipRows, 0);
  if (maxRows !== undefined) wholeNumber(OP, "maxRows", maxRows, 1);
  if (columns !== undefined) requireArray(OP, "columns", columns);
  const isSpecialFloat = !Number.isFinite(missing) && isFloat(dtype);
  if (missing !== undefined && !isSpecialFloat && !fits[dtype](missing))
    throw failure("VALUE", OP, `missing is ${missing}, which does not fit ${dtype}.`);
}

module.exports = { OP, requireCsvOptions };
