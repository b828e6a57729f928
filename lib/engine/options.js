"use strict";
// Checks on an object of options. Options have defaults, so a misspelt one would go unnoticed.

const { failure, show } = require("./errors");
const { findHandle } = require("./handle");

/** Other libraries' words for our options, in the form that `plain` gives. */
const SYNONYMS = new Map([
  ["learningrate", "lr"],
  ["epsilon", "eps"],
  ["beta1", "betas"],
  ["beta2", "betas"],
  ["usenesterov", "nesterov"],
  ["trainable", "requiresgrad"],
  ["datatype", "dtype"],
  ["parameters", "params"],
  ["wd", "weightdecay"],
]);

/** @param {string} name */
function plain(name) {
  return name.toLowerCase().replace(/[-_ ]/g, "");
}

/**
 * The option that was probably meant by a name that is not one.
 * @param {string} name
 * @param {readonly string[]} known
 */
function nearMiss(name, known) {
  const written = plain(name);
  const exact = known.find((option) => [written, SYNONYMS.get(written)].includes(plain(option)));
  if (exact !== undefined) return exact;
  const { distance } = require("fastest-levenshtein");
  // A short name is one slip away from too many other words.
  const slipsAllowed = (/** @type {string} */ option) => Math.min(Math.floor(option.length / 4), 2);
  return known.find((option) => distance(written, plain(option)) <= slipsAllowed(option));
}

/** @param {unknown} value */
function isOptions(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * The names in `options` that have a value, but are not known.
 * @param {string} op
 * @param {any} options
 * @param {readonly string[]} known
 */
function strayNames(op, options, known) {
  if (!isOptions(options) || ArrayBuffer.isView(options))
    throw failure("TYPE", op, `options must be an object, not ${show(options)}.`);
  return Object.keys(options).filter((key) => !known.includes(key) && options[key] !== undefined);
}

/**
 * For this library's own functions, which take no other names.
 * @param {string} op
 * @param {unknown} options
 * @param {readonly string[]} known
 */
function requireOptions(op, options, known) {
  if (findHandle(options)) throw failure("TYPE", op, "options must be an object, not a Tensor.");
  const [stray] = strayNames(op, options, known);
  if (stray === undefined) return;
  const advice = nearMiss(stray, known) ?? known.join(", ");
  throw failure("TYPE", op, `${show(stray)} is not an option; use ${advice}.`);
}

/**
 * For catniff's functions, whose scripts may keep settings of their own in the same object. A name
 * that only repeats the value of the option that it resembles does no harm either.
 * @param {string} op
 * @param {any} options
 * @param {readonly string[]} known
 */
function refuseNearMisses(op, options, known) {
  for (const stray of strayNames(op, options, known)) {
    const meant = nearMiss(stray, known);
    if (meant !== undefined && !Object.is(options[stray], options[meant]))
      throw failure("TYPE", op, `${show(stray)} is not an option; use ${meant}.`);
  }
}

module.exports = { isOptions, refuseNearMisses, requireOptions };
