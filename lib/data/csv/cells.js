"use strict";
// What kind of value a cell holds.

const { MONTH_NAME, isDate } = require("./dates");
const { isNumber } = require("./numbers");

/** @typedef {"missing" | "number" | "date" | "truth" | "text"} Kind */

const AMOUNT = String.raw`[-+\u2212]?\d[\d.,'\u2019_\s]*`;
const FIGURES = [
  // $5, (5), 5%, 1 234 and 10,20,30
  new RegExp(
    String.raw`^[-+\u2212(]?(?:[A-Z]{0,2}\p{Sc}\s?)?\.?${AMOUNT}[%\u2030\p{Sc}]?[-)]?$`,
    "u",
  ),
  // 5 kg, 5kg and 1.5M, but not 1st or 4WD
  new RegExp(String.raw`^${AMOUNT}(?:\s\p{L}+|(?!st|nd|rd|th)[a-z]{1,3}|\.\d+\p{L}|°[CF]?)$`, "u"),
  // 12:30, 1/2/24 and 5-Jan
  /\d:\d\d|^\d+([-/.])\d+\1\d+/,
  new RegExp(String.raw`\d\W+(?:${MONTH_NAME})\b|\b(?:${MONTH_NAME})\W+\d`, "i"),
  /^[-+]?(?:inf|infinity|0x[\da-f]+)$/i,
];

/** @param {string} cell */
function isMissing(cell) {
  return /^(?:|na|n\/a|#n\/a|nan|null|none|\?|-)$/i.test(cell);
}

/**
 * Among words, "None", "Na" and "-" are more often names than gaps.
 * @param {string} cell
 */
function isMissingText(cell) {
  return /^(?:|NA|#?N\/A|n\/a|NaN|nan|NULL|null|\?)$/.test(cell);
}

/**
 * @param {string} cell
 * @returns {Kind}
 */
function kindOf(cell) {
  if (isMissing(cell)) return "missing";
  if (isNumber(cell)) return "number";
  if (isDate(cell)) return "date";
  return /^(?:true|false)$/i.test(cell) ? "truth" : "text";
}

/**
 * Whether some text is a quantity or a time, in a spelling that is not read.
 * @param {string} cell
 */
function isFigure(cell) {
  return cell.length < 64 && FIGURES.some((figure) => figure.test(cell));
}

module.exports = { isFigure, isMissing, isMissingText, kindOf };
