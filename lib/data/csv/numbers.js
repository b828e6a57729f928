"use strict";
// How people spell numbers, and which numbers a dtype can hold.

/** @import { dtype } from "../../types" */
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

/** @type {(least: number, most: number) => (value: number) => boolean} */
const wholeFrom = (least, most) => (value) =>
  Number.isInteger(value) && value >= least && value <= most;

/** @type {Record<dtype, (value: number) => boolean>} A float may round, but not overflow. */
const fits = {
  uint8: wholeFrom(0, 2 ** 8 - 1),
  uint16: wholeFrom(0, 2 ** 16 - 1),
  uint32: wholeFrom(0, 2 ** 32 - 1),
  int8: wholeFrom(-(2 ** 7), 2 ** 7 - 1),
  int16: wholeFrom(-(2 ** 15), 2 ** 15 - 1),
  int32: wholeFrom(-(2 ** 31), 2 ** 31 - 1),
  float16: (value) => Math.abs(value) < 65520,
  float32: (value) => Number.isFinite(Math.fround(value)),
  float64: Number.isFinite,
};

module.exports = { fits, isNumber, markProvedBy, readWith };
