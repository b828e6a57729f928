"use strict";
// Where a table lies in its file, as the first rows show.

const { findDelimiter } = require("./delimiter");
const { findHeader } = require("./header");
const { countIndexColumns, lacksIndexName } = require("./row-labels");
const { Defect, extentOf } = require("./rows");

/** @import { CsvOptions } from "../../types" */
/** @import { Place } from "./rows" */

/**
 * @typedef {object} Layout
 * @property {string} delimiter
 * @property {Place} start Just before the first row of data.
 * @property {number} headerRow 0 if there is none.
 * @property {string[]} names One for each cell of a row.
 * @property {number} margin How many unused columns there are to the left of the table.
 * @property {number} indexColumns How many of the table's first columns only label the rows.
 */

/**
 * @param {Buffer} text
 * @param {CsvOptions} options
 * @returns {Layout}
 */
function findLayout(text, { delimiter: given, header, skipRows = 0 }) {
  const { delimiter, start, rows, defect } = findDelimiter(text, given, skipRows);
  if (defect) throw defect;
  if (rows.length === 0) throw new Defect(skipRows + 1, 0, "the file ends before any table");

  const top = header === undefined ? findHeader(text, rows) : rows[0];
  const table = rows.slice(rows.indexOf(top));
  // Columns with neither a name nor a value come from a delimiter at the end of each row.
  const cells = top.cells.slice(0, Math.max(...table.map(extentOf)));
  if (header === false) {
    const names = Object.keys(cells);
    return { delimiter, start, headerRow: 0, names, margin: 0, indexColumns: 0 };
  }
  const body = table.slice(1);
  const names = lacksIndexName(text, top, body) ? ["", ...cells] : cells;
  const margin = Math.min(...table.map((row) => row.cells.findIndex(Boolean)));
  const indexColumns = countIndexColumns(names, body, margin);
  return { delimiter, start: top, headerRow: top.row, names, margin, indexColumns };
}

module.exports = { findLayout };
