"use strict";
// Finds what separates a file's cells, by trying each delimiter on its first rows.

const { isNumber } = require("./numbers");
const { BLANKS, Defect, START, extentOf, visitRows } = require("./rows");

/** @import { Place, Row } from "./rows" */
/** @typedef {{ delimiter: string, start: Place, rows: Row[], defect?: Defect }} Sample */

/** Of two that fit equally, the first is less likely to be inside a cell: "5\t10,20", "1,5;2". */
const DELIMITERS = ["\t", ";", "|", ","];
const SAMPLE_ROWS = 100;

/**
 * The first rows that are not blank, as one delimiter splits them.
 * @param {Buffer} text
 * @param {string} delimiter
 * @param {number} skipRows
 */
function sampleOf(text, delimiter, skipRows) {
  /** @type {Sample} */
  const sample = { delimiter, start: START, rows: [] };
  try {
    visitRows(text, delimiter, START, (row) => {
      if (row.row <= skipRows) sample.start = row;
      else if (extentOf(row) > 0) sample.rows.push(row);
      return sample.rows.length === SAMPLE_ROWS;
    });
  } catch (error) {
    if (!(error instanceof Defect)) throw error;
    sample.defect = error;
  }
  return sample;
}

/**
 * The commonest number, and the smallest of those that tie.
 * @param {number[]} numbers
 */
function commonest(numbers) {
  const counted = numbers.map((number) => [numbers.filter((it) => it === number).length, number]);
  return counted.sort((a, b) => b[0] - a[0] || a[1] - b[1])[0][1];
}

/**
 * A cut beside another delimiter, as spaces make in "1, 2", only found that one's padding.
 * @param {Row} row
 */
function widthOf({ cells }) {
  const isPadding = (/** @type {string} */ cell, /** @type {number} */ i) =>
    i > 0 && (/[,;|]$/.test(cells[i - 1]) || /^[,;|]/.test(cell));
  return cells.some(isPadding) ? 1 : cells.length;
}

/**
 * How well a delimiter makes a table. Rows above the first of the usual width may be titles.
 * @param {Sample} sample
 */
function fitOf(sample) {
  const widths = sample.rows.map(widthOf);
  const split = widths.filter((width) => width > 1);
  const width = split.length > 0 ? commonest(split) : 0;
  const even = widths.filter((it) => it === width).length;
  const uneven = widths.length - Math.max(0, widths.indexOf(width)) - even;
  const count = (/** @type {(cells: string[]) => boolean} */ test) =>
    sample.rows.filter(({ cells }) => test(cells)).length;
  const numeric = count((cells) => cells.some(isNumber));
  /** Each merit only breaks ties in those before it. */
  const merits = [
    count((cells) => cells.length > 1) > 0,
    count((cells) => cells.filter(Boolean).length > 1) > 0,
    even - uneven,
    numeric > 0 || sample.delimiter === "\t",
  ].map(Number);
  return { sample, width, even, uneven, numeric, merits };
}

/** @param {ReturnType<fitOf>[]} fits The first of equals wins. */
function bestOf(fits) {
  return fits.reduce((best, fit) => {
    const lead = fit.merits.map((merit, i) => merit - best.merits[i]).find(Boolean) ?? 0;
    return lead > 0 ? fit : best;
  });
}

/**
 * @param {Buffer} text
 * @param {string | undefined} given
 * @param {number} skipRows
 * @returns {Sample}
 */
function findDelimiter(text, given, skipRows) {
  const fitWith = (/** @type {string} */ delimiter) => fitOf(sampleOf(text, delimiter, skipRows));
  if (given === " ") return bestOf([BLANKS, given].map(fitWith)).sample;
  if (given !== undefined) return sampleOf(text, given, skipRows);

  const fits = DELIMITERS.map(fitWith);
  const splitting = fits.filter(({ merits: [splits] }) => splits);
  const marked = splitting.length > 0 ? bestOf(splitting) : fits[DELIMITERS.indexOf(",")];
  const spaced = fitWith(BLANKS);
  // To any other delimiter, "a" "b" is text after a closing quote.
  if (splitting.length === 0 && marked.sample.defect && spaced.even > 0) return spaced.sample;
  // Words have spaces between them too, so it takes numbers or alignment to show columns.
  const aligned = marked.sample.rows.filter(({ cells }) => cells.some((it) => /\s\s/.test(it)));
  const isAligned = 2 * aligned.length > spaced.even;
  const isTable = spaced.even > spaced.uneven && (isAligned || 2 * spaced.numeric >= spaced.even);
  const addsNothing = marked.width === spaced.width && marked.uneven === 0;
  if (!isTable || addsNothing) return marked.sample;
  return bestOf(isAligned ? [spaced, marked] : [marked, spaced]).sample;
}

module.exports = { commonest, findDelimiter };
