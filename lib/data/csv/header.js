"use strict";
// Finds the header among a file's first rows. A row is taken for one only on evidence.

const { isMissing, kindOf } = require("./cells");
const { commonest } = require("./delimiter");
const { isNumber } = require("./numbers");
const { countsRows, lacksIndexName } = require("./row-labels");
const { Defect, extentOf } = require("./rows");

/** @import { Row } from "./rows" */

const CHOICE = "header: false if this row is data, or header: true if it holds the names";

/**
 * The pattern of capitals, small letters and digits in some text: "Aa" for "Rome".
 * @param {string} cell
 */
function styleOf(cell) {
  const style = cell.replace(/\p{Ll}+/gu, "a").replace(/\p{Lu}+/gu, "A");
  return style.replace(/\d+/g, "0").slice(0, 2).trim();
}

/**
 * Whether a word differs from those below it, which repeat, or are all written in another style.
 * @param {string} name
 * @param {string[]} below
 */
function standsApart(name, below) {
  const styles = new Set(below.map(styleOf));
  const isOtherStyle = styles.size === 1 && !styles.has(styleOf(name));
  return isOtherStyle || new Set(below).size < below.length;
}

/**
 * @param {Row} top
 * @param {Row[]} body
 */
function holdsNames(top, body) {
  const columns = top.cells.map((name, position) => {
    const below = body.map(({ cells }) => cells[position] ?? "").filter((it) => !isMissing(it));
    return { name, kind: kindOf(name), below, kinds: new Set(below.map(kindOf)) };
  });
  const named = columns.filter(({ kind }) => kind !== "missing");
  const isAllText = named.every(({ kind }) => kind === "text");
  if (body.length === 0) return isAllText;
  // A word over numbers, say. In a row such as "label,0,1", only over nothing but numbers.
  const contrasts = named.some(({ kind, kinds }) =>
    isAllText
      ? [...kinds].some((other) => other !== "text")
      : kinds.size === 1 && !kinds.has(kind) && !kinds.has("text"),
  );
  if (contrasts) return true;
  // pandas numbers the columns that have no names.
  const hasIndex = top.cells[0] === "" && countsRows(columns[0].below);
  if (hasIndex && (isAllText || countsRows(top.cells.slice(1)))) return true;
  return (
    isAllText &&
    !named.some(({ name, below }) => below.includes(name)) &&
    named.some(({ name, below }) => standsApart(name, below))
  );
}

/**
 * The first row that is as wide as the table, or has only numbers. Where there are numbers, rows
 * without any are passed over.
 * @param {Row[]} rows
 */
function findTableStart(rows) {
  const numeric = rows.filter(({ cells }) => cells.some(isNumber));
  const candidates = numeric.length > 0 ? numeric : rows;
  const width = commonest(candidates.map(extentOf));
  const hasNoText = (/** @type {Row} */ { cells }) =>
    cells.every((cell) => isNumber(cell) || isMissing(cell));
  const at = candidates.findIndex((row) => extentOf(row) >= width || hasNoText(row));
  return { first: candidates[at], width: Math.min(width, extentOf(candidates[at])) };
}

/**
 * @param {Row} first
 * @param {Row} title
 */
function narrowHeader(first, title) {
  const cause =
    `this row has ${extentOf(first)} cells, but row ${title.row} has only ${extentOf(title)}, ` +
    `so that is not the header. If commas are decimal marks, pass delimiter: ";". ` +
    `Otherwise pass skipRows: ${first.row - 1}, with ${CHOICE}`;
  return new Defect(first.row, extentOf(title), cause);
}

/** @param {Row} top */
function doubtfulHeader({ row, cells }) {
  const number = cells.findIndex(isNumber);
  const problem =
    number < 0 ? "nothing shows whether this row is a header" : "expected a header, not a number";
  return new Defect(row, Math.max(number, 0), `${problem}. Pass ${CHOICE}`);
}

/**
 * The header is the first of the widest rows above the data. Only narrower rows can be titles, so a
 * bad first row of data is reported, rather than mistaken for the header.
 * @param {Buffer} text
 * @param {Row[]} rows
 */
function findHeader(text, rows) {
  const below = (/** @type {Row} */ row) => rows.slice(rows.indexOf(row) + 1);
  const { first, width } = findTableStart(rows);
  const above = rows.slice(0, rows.indexOf(first));
  const widest = above.sort((a, b) => extentOf(b) - extentOf(a)).at(0);
  if (widest && lacksIndexName(text, widest, below(widest))) return widest;
  const top = widest && extentOf(widest) >= width ? widest : first;
  const mayBeHeader = widest && (extentOf(widest) > 1 || first.cells.some(isNumber));
  if (top === first && mayBeHeader) throw narrowHeader(first, widest);
  if (!holdsNames(top, below(top))) throw doubtfulHeader(top);
  return top;
}

module.exports = { findHeader };
