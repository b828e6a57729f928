"use strict";
// The arguments and results of linalg's functions.

const { finish, operand } = require("../engine/call");
const { counted, flag, isRecord, numberInRange, oneOf } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { blankHandle, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { requireOptions } = require("../engine/options");
const { namedList } = require("../engine/results");
const { firstOperand } = require("../functional/operands");

/** @import { linalg, Tensor } from "../types" */
/** @typedef {keyof typeof linalg} Name */

/**
 * @param {Name} op
 * @param {unknown[]} given One or two tensors, which may be plain data.
 * @param {number} count Of results.
 * @param {unknown[]} settings
 * @returns {Tensor[]}
 */
function run(op, [first, ...others], count, ...settings) {
  const a = inputOf(op, firstOperand(op, first, others, false));
  const operands = [a, ...others.map((other) => operand(op, a, other))];
  const blanks = Array.from({ length: count }, () => blankHandle(a.flavor));
  /** @type {number[]} */
  const codes = [];
  const status = native[op](blanks, codes, a.slot, operands[1]?.slot ?? 0, ...settings);
  // Those that were made before a failure are opened too, so that tidy() frees them.
  const results = codes.map((code, i) => finish(op, blanks[i], code, operands));
  checked(op, status);
  return results;
}

/**
 * @param {Name} op
 * @param {unknown[]} given
 * @param {string[]} names Of the results.
 * @param {unknown[]} settings
 */
function runNamed(op, given, names, ...settings) {
  const results = run(op, given, names.length, ...settings);
  return namedList(Object.fromEntries(names.map((name, i) => [name, results[i]])));
}

/**
 * Options come in an object, or else the first of them alone.
 * @param {Name} op
 * @param {unknown} given
 * @param {string[]} names
 * @returns {Record<string, any>}
 */
function optionsOf(op, given, ...names) {
  if (!isRecord(given)) return { [names[0]]: given ?? undefined };
  requireOptions(op, given, names);
  return given;
}

/** @type {Record<Name, (op: Name, ...args: unknown[]) => unknown>} */
const FORMS = {
  solve(op, a, b, options) {
    const { left = true } = optionsOf(op, options, "left");
    return run(op, [a, b], 1, flag(op, "left", left))[0];
  },
  solveTriangular(op, a, b, options) {
    const {
      upper,
      left = true,
      unitriangular,
    } = optionsOf(op, options, "upper", "left", "unitriangular");
    if (upper == null)
      throw failure(
        "TYPE",
        op,
        "say which triangle to read, with { upper: true } or { upper: false }.",
      );
    const flags = Object.entries({ upper, left, unitriangular }).map((it) => flag(op, ...it));
    return run(op, [a, b], 1, ...flags)[0];
  },
  inv: (op, a) => run(op, [a], 1)[0],
  slogdet: (op, a) => runNamed(op, [a], ["sign", "logabsdet"]),
  lstsq(op, a, b, options) {
    const { rcond } = optionsOf(op, options, "rcond");
    const cutoff = rcond == null ? -1 : numberInRange(op, "rcond", rcond, 0);
    return runNamed(op, [a, b], ["solution", "residuals", "rank", "singularValues"], cutoff);
  },
  cholesky(op, a, options) {
    return run(op, [a], 1, flag(op, "upper", optionsOf(op, options, "upper").upper))[0];
  },
  qr(op, a, options) {
    const { mode = "reduced" } = optionsOf(op, options, "mode");
    oneOf(op, "mode", mode, ["reduced", "complete", "r"]);
    const [Q, R] = run(op, [a], 2, mode === "complete");
    return namedList({ Q: mode === "r" ? R.newEmpty([0]) : Q, R });
  },
  eigh(op, a, options) {
    const { UPLO = "L" } = optionsOf(op, options, "UPLO");
    const upper = oneOf(op, "UPLO", UPLO, ["L", "U"]) === "U";
    return runNamed(op, [a], ["eigenvalues", "eigenvectors"], upper);
  },
  svd(op, a, options) {
    const { fullMatrices = true } = optionsOf(op, options, "fullMatrices");
    return runNamed(op, [a], ["U", "S", "Vh"], flag(op, "fullMatrices", fullMatrices));
  },
};

const ops = Object.fromEntries(
  Object.entries(FORMS).map(([name, form]) => {
    const call = form.bind(null, /** @type {Name} */ (name));
    return [name, counted(name, call, 1, call.length)];
  }),
);

module.exports = { ops };
