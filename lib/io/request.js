"use strict";
// What a script asks of a file of named tensors: which of them, in which dtype, and where.

const { failure, show, showName } = require("../engine/errors");
const { destinationFrom } = require("./elements");
const { widened } = require("./encodings");

/** @import { EntriesOptions, Tensor } from "../types" */
/** @import { Encoding } from "./encodings" */
/** @import { InputFile } from "./file" */

/**
 * @typedef {object} Request
 * @property {Tensor} destination For `readTensor`.
 * @property {(stored: Encoding) => Encoding} encodingFor
 * @property {EntriesOptions["names"]} names
 */

const NAMES_SHOWN = 5;

/**
 * @param {string} op
 * @param {EntriesOptions} options
 * @returns {Request}
 */
function requestFrom(op, options) {
  const destination = destinationFrom(op, options, ["dtype", "names"]);
  const { dtype, names } = options;
  if (dtype !== undefined && dtype !== "stored")
    throw failure("VALUE", op, `dtype must be "stored" or left out, not ${show(dtype)}.`);
  const isList = Array.isArray(names) && Array.from(names).every((it) => typeof it === "string");
  if (names !== undefined && !isList && typeof names !== "function")
    throw failure("TYPE", op, `names must be a list of strings or a function, not ${show(names)}.`);
  return { destination, encodingFor: dtype === "stored" ? (stored) => stored : widened, names };
}

/** @param {string[]} names */
function showNames(names) {
  const rest = names.length > NAMES_SHOWN ? ` and ${names.length - NAMES_SHOWN} more` : "";
  return names.slice(0, NAMES_SHOWN).map(showName).join(", ") + rest;
}

/**
 * The entries that were asked for, in the file's order.
 * @template T
 * @param {InputFile} file
 * @param {Map<string, T>} entries
 * @param {Request} request
 */
function selected(file, entries, { names }) {
  if (names === undefined) return [...entries];
  if (typeof names === "function") return [...entries].filter(([name]) => names(name));
  const missing = names.filter((name) => !entries.has(name));
  if (missing.length > 0) {
    const present = showNames([...entries.keys()]) || "none";
    throw file.refusal(`it has no entry ${showNames(missing)}. It has ${present}.`);
  }
  const wanted = new Set(names);
  return [...entries].filter(([name]) => wanted.has(name));
}

module.exports = { requestFrom, selected, showNames };
