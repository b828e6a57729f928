"use strict";
// The rows of data in a file, and the columns to read from them.

const { failure, show } = require("../../engine/errors");
const { readersFor } = require("./columns");
const { findLayout } = require("./layout");
const { OP } = require("./options");
const { Defect, extentOf, visitRows } = require("./rows");

/** @import { CsvOptions } from "../../types" */
/** @import { Row } from "./rows" */

const MOST_NAMES_SHOWN = 20;

class Table {
  /**
   * @param {Buffer} text
   * @param {CsvOptions} options
   */
  constructor(text, options) {
    this.text = text;
    this.options = options;
    this.layout = findLayout(text, options);
    /** One mark holds for the whole file, once a number has shown it. */
    this.decimal = options.decimal;
    const { names, margin, indexColumns, headerRow } = this.layout;
    const positions = options.columns
      ? Array.from(options.columns, (column) => this.positionOf(column))
      : [...names.keys()].slice(margin + indexColumns);
    for (const position of positions) this.requireLegible(headerRow, position, names[position]);
    this.columns = readersFor(this, positions);
  }

  /** @param {string | number} column */
  positionOf(column) {
    const { names } = this.layout;
    if (typeof column === "number" && column in names) return column;
    const position = typeof column === "string" ? names.indexOf(column) : -1;
    if (position < 0) {
      const shown = names.slice(0, MOST_NAMES_SHOWN).map(show).join(", ");
      const rest =
        names.length > MOST_NAMES_SHOWN ? ` and ${names.length - MOST_NAMES_SHOWN} more` : "";
      throw failure("VALUE", OP, `there is no column ${show(column)} among ${shown}${rest}.`);
    }
    if (names.includes(names[position], position + 1))
      throw failure("VALUE", OP, `several columns are named ${show(column)}. Give a position.`);
    return position;
  }

  /**
   * @param {number} row
   * @param {number} position
   * @param {string} cause
   */
  defect(row, position, cause) {
    const { names, headerRow } = this.layout;
    return new Defect(row, position, cause, headerRow > 0 ? names[position] : undefined);
  }

  /**
   * Visits the rows of data, up to maxRows of them, until the visitor returns true.
   * @param {(row: Row) => boolean | void} visit
   */
  visit(visit) {
    const { delimiter, start, names } = this.layout;
    const { missing, maxRows } = this.options;
    let count = 0;
    const take = (/** @type {Row} */ row) => visit(row) || ++count === maxRows;
    /** @type {Row | undefined} */
    let held;
    visitRows(this.text, delimiter, start, (row) => {
      const isEmpty = extentOf(row) === 0;
      if (isEmpty && row.cells.length < names.length) return false;
      // Spreadsheets pad a table with empty rows. With no value for them, they count only above data.
      if (isEmpty && missing === undefined && row.cells.length > 1) {
        held ??= row;
        return false;
      }
      const empty = held;
      held = undefined;
      return (empty && take(empty)) || take(row);
    });
  }

  /**
   * The first thing that a cell in these columns proves, even past maxRows.
   * @template T
   * @param {{ position: number }[]} columns
   * @param {(cell: string) => T | undefined} provedBy
   */
  search(columns, provedBy) {
    const { delimiter, start } = this.layout;
    /** @type {T | undefined} */
    let proved;
    visitRows(this.text, delimiter, start, ({ cells }) =>
      columns.some(({ position }) => (proved = provedBy(cells[position] ?? ""))),
    );
    return proved;
  }

  /**
   * @param {number} row
   * @param {number} position
   * @param {string} name A column's or a category's.
   */
  requireLegible(row, position, name) {
    // Bytes that do not fit the encoding all become U+FFFD, which would make two names one.
    if (!/[\0\ufffd]/.test(name)) return;
    const cause = `${show(name)} is not a name. The file may need an encoding, such as "utf-16le" or "windows-1252"`;
    throw new Defect(row, position, cause);
  }

  /** @param {Row} row */
  requireAligned(row) {
    const { names, margin, headerRow } = this.layout;
    const { cells } = row;
    const [first, extent] = [cells.findIndex(Boolean), extentOf(row)];
    if (first >= 0 && first < margin && !this.options.columns)
      throw this.defect(row.row, first, `${show(cells[first])} is to the left of the table`);
    if (cells.length >= names.length && extent <= names.length) return;
    const count = cells.length < names.length ? cells.length : extent;
    const model = headerRow > 0 ? `the header in row ${headerRow}` : "the first row";
    const cause = `${model} has ${names.length} cells, but this row has ${count}`;
    throw this.defect(row.row, Math.min(count, names.length), cause);
  }

  /**
   * A spreadsheet's sums would pass for a sample.
   * @param {Row} last The last row that is not empty.
   * @param {number} above How many rows of data come before it.
   */
  requireNoTotal({ cells, row }, above) {
    const position = cells.findIndex(Boolean);
    if (!/^(?:grand )?(?:totals?|sum):?$/i.test(cells[position])) return;
    const remedy = `Pass maxRows: ${above} to leave the row out, or ${above + 1} to keep it`;
    throw this.defect(row, position, `${show(cells[position])} suggests a row of sums. ${remedy}`);
  }
}

module.exports = { Table };
