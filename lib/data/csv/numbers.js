"use strict";
// How people spell numbers, and which numbers a dtype can hold.

const { isFloat, limitsOf, perDtype } = require("../../engine/dtype");

/** @typedef {"." | ","} DecimalMark */

/**
 * @param {DecimalMark} decimal
 * @param {DecimalMark} other It may group thousands, as may no-break spaces and apostrophes.
 *   A plain space may not, since it could be separating two columns.
 * @returns {(cell: string) => number} NaN for a cell that is not a number in this notation.
 */
function notation(decimal, other) {
  const separator = `[${other}\u00a0\u202f'\u2019]`;
  const fraction = `(?:[${decimal}]\\d*)?`;
  const plain = new RegExp(`^[+-]?(?:\\d+${fraction}|[${decimal}]\\d+)(?:[eE][+-]?\\d+)?$`);
  const grouped = new RegExp(`^[+-]?[1-9]\\d{0,2}(${separator})\\d{3}(?:\\1\\d{3})*${fraction}$`);
  return (cell) => {
    const text = cell[0] === "\u2212" ? `-${cell.slice(1)}` : cell;
    if (plain.test(text)) return Number(decimal === "." ? text : text.replace(",", "."));
    const used = grouped.exec(text)?.[1];
    return used ? Number(text.replaceAll(used, "").replace(",", ".")) : NaN;
  };
}

const readWith = { ".": notation(".", ","), ",": notation(",", ".") };

/** @param {string} cell */
function isNumber(cell) {
  return !Number.isNaN(readWith["."](cell)) || !Number.isNaN(readWith[","](cell));
}

/**
 * The decimal mark that a cell proves: "1,5" and "1.234,5" do, but not "1,234" or "12".
 * @param {string} cell
 * @returns {DecimalMark | undefined}
 */
function markProvedBy(cell) {
  const fitsPoint = !Number.isNaN(readWith["."](cell));
  const fitsComma = !Number.isNaN(readWith[","](cell));
  if (fitsPoint === fitsComma) return undefined;
  return fitsPoint ? "." : ",";
}

/** A float may round, but not overflow. */
const fits = perDtype((dtype) => {
  const { digits, largest, isSigned } = limitsOf(dtype);
  const least = isSigned ? -largest - 1 : 0;
  const lastSpacing = largest / (2 ** digits - 1);
  return isFloat(dtype)
    ? (/** @type {number} */ value) => Math.abs(value) < largest + lastSpacing / 2
    : (/** @type {number} */ value) =>
        Number.isInteger(value) && value >= least && value <= largest;
});

module.exports = { fits, isNumber, markProvedBy, readWith };
