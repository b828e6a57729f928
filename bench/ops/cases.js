"use strict";

// Every public op at each size.

const path = require("node:path");
const { OPS } = require("../../lib/engine/ops");
const { SIZES, callsAt } = require("./calls");
const { COUNTERPARTS, NO_COUNTERPART } = require("./counterparts");

/**
 * One call, as plain data for both sides.
 * @typedef {object} Case
 * @property {string} op
 * @property {string} title
 * @property {string} size
 * @property {string} counterpart
 * @property {unknown[]} args
 * @property {boolean} isRandom
 */

/**
 * The path is computed so that tsc does not follow it into the tests.
 * @type {{ name: string, elementwise?: boolean, sample: Function, call?: Function }[]}
 */
const RECORDS = require(path.join(__dirname, "../../test/ops/records"));
const RANDOM_OPS = ["dropout", "multinomial"];

/** @param {string} op */
const recordOf = (op) => RECORDS.find(({ name }) => name === op);

/**
 * An element-wise record's sample, with this shape and the first of every other choice.
 * @param {string} op
 * @param {number[]} shape
 * @returns {import("./calls").Calls}
 */
function recordedCall(op, shape) {
  const record = recordOf(op);
  if (!record?.elementwise) return {};
  const draw = {
    shape: () => shape,
    within: () => shape,
    oneOf: (/** @type {unknown[]} */ choices) => choices[0],
  };
  return { "": record.sample(draw).filter((/** @type {unknown} */ arg) => arg !== undefined) };
}

/**
 * @param {string} op
 * @returns {Case[]}
 */
function casesOf(op) {
  const cases = Object.entries(SIZES).flatMap(([size, sizes]) => {
    const calls = { ...recordedCall(op, [sizes.rows, sizes.columns]), ...callsAt(sizes)[op] };
    return Object.entries(calls).map(([label, args]) => ({
      op,
      title: label ? `${op}: ${label}` : op,
      size,
      counterpart: COUNTERPARTS[op],
      args,
      isRandom: RANDOM_OPS.includes(op),
    }));
  });
  if (!COUNTERPARTS[op]) throw new Error(`${op} is missing from bench/ops/counterparts.js`);
  if (cases.length === 0) throw new Error(`${op} is missing from bench/ops/calls.js`);
  return cases.sort((a, b) => a.title.localeCompare(b.title));
}

/** Throws if an op is neither swept nor listed as having no counterpart. */
function allCases() {
  const excused = Object.values(NO_COUNTERPART).flat();
  const ops = new Set([...RECORDS.map(({ name }) => name), ...Object.keys(OPS)]);
  return [...ops].filter((op) => !excused.includes(op)).flatMap(casesOf);
}

module.exports = { allCases, casesOf, recordOf };
