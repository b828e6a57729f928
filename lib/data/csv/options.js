"use strict";

const { requireArray, wholeNumber } = require("../../checks");
const { requireOptions } = require("../../options");
const { dtypeNumber } = require("../../dtype");
const { failure, show } = require("../../errors");
const { fits } = require("./numbers");

/** @import { CsvOptions } from "../../types" */

const OP = "readCsv";

/** @param {unknown} label */
function isEncoding(label) {
  try {
    return typeof label === "string" && Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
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
  encoding: ['a name that TextDecoder knows, such as "windows-1252"', isEncoding],
};

/** @param {CsvOptions} given */
function checkedOptions(given) {
  requireOptions(OP, given, [...Object.keys(CHOICES), "dtype", "columns", "skipRows", "maxRows"]);
  const { dtype = "float32", encoding = "utf-8", skipRows = 0 } = given;
  const options = { ...given, dtype, encoding, skipRows };
  for (const [name, [wanted, accepts]] of Object.entries(CHOICES)) {
    const value = Reflect.get(options, name);
    if (value !== undefined && !accepts(value))
      throw failure("VALUE", OP, `${name} must be ${wanted}, not ${show(value)}.`);
  }
  dtypeNumber(OP, dtype);
  wholeNumber(OP, "skipRows", skipRows, 0);
  const { columns, maxRows, missing } = options;
  if (maxRows !== undefined) wholeNumber(OP, "maxRows", maxRows, 1);
  if (columns !== undefined) requireArray(OP, "columns", columns);
  const isSpecialFloat = !Number.isFinite(missing) && dtype.startsWith("float");
  if (missing !== undefined && !isSpecialFloat && !fits[dtype](missing))
    throw failure("VALUE", OP, `missing is ${missing}, which does not fit ${dtype}.`);
  return options;
}

module.exports = { OP, checkedOptions };
