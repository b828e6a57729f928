"use strict";
// The index that pandas and R write before each row, which would otherwise become a feature.

const { kindOf } = require("./cells");
const { extentOf } = require("./rows");

/** @import { Row } from "./rows" */

/** What pandas calls an index that it has read back as a column. */
const OLD_INDEX = /^Unnamed: 0(?:\.\d+)*$/;

/**
 * Whether cells count from 0 or 1. They may start again, as they do in tables that were joined.
 * @param {string[]} cells
 */
function countsRows(cells) {
  const [first] = cells;
  const follows = (/** @type {string} */ cell, /** @type {number} */ i) =>
    cell === String(Number(cells[i - 1]) + 1) || (cell === first && cells[i - 1] !== first);
  return (first === "0" || first === "1") && cells.every(follows);
}

/**
 * Whether cells only tell the rows apart. Fractions, dates and repeated values are data.
 * @param {string[]} labels
 */
function areLabels(labels) {
  if (countsRows(labels)) return true;
  const areNames = labels.some((label) => kindOf(label) === "text");
  return (
    new Set(labels).size === labels.length &&
    (areNames || labels.every((label) => /^\d+$/.test(label)))
  );
}

/**
 * How many columns at the left of a table only label its rows. One column is always left.
 * @param {string[]} names
 * @param {Row[]} body
 * @param {number} margin
 */
function countIndexColumns(names, body, margin) {
  const isIndex = (/** @type {number} */ position) =>
    (OLD_INDEX.test(names[position]) || (position === margin && names[position] === "")) &&
    areLabels(body.map(({ cells }) => cells[position] ?? ""));
  let count = 0;
  while (margin + count + 1 < names.length && isIndex(margin + count)) count++;
  return count;
}

/**
 * Whether a header is one cell short because it has no name for the index, as R's write.table()
 * leaves it. A forgotten name, a title or a decimal comma look the same, so it takes more proof.
 * @param {Buffer} text
 * @param {Row} header
 * @param {Row[]} body
 */
function lacksIndexName(text, header, body) {
  const width = header.cells.length + 1;
  if (header.cells[0] === "" || body[0]?.cells.length !== width) return false;
  if (!body.some((row) => extentOf(row) === width)) return false;
  const startsQuoted = (/** @type {Row} */ { from, bytes }) =>
    /^\s*"/.test(text.toString("utf8", from, bytes));
  const labels = body.map(({ cells }) => cells[0]);
  const isProved =
    [header, body[0]].every(startsQuoted) ||
    (width > 2 && body.length > 1 && (countsRows(labels) || namesNumbers(body)));
  return isProved && areLabels(labels);
}

/** @param {Row[]} body */
function namesNumbers(body) {
  const [label, ...rest] = body[0].cells.map(kindOf);
  return label === "text" && rest.includes("number");
}

/** @param {string} cell */
function readLabel(cell) {
  return /^(?:0|[1-9]\d{0,14})$/.test(cell) ? Number(cell) : cell;
}

module.exports = { countIndexColumns, countsRows, lacksIndexName, readLabel };
