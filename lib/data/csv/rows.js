"use strict";
// From a file's text to rows of cells.

const { CsvError, parse } = require("csv-parse/sync");

const { show } = require("../../engine/errors");

/**
 * A point between two rows. Rows count from 1 as a spreadsheet's do, blank ones included.
 * @typedef {{ bytes: number, row: number }} Place
 */
/** @typedef {Place & { cells: string[], from: number }} Row It lies between `from` and its place. */

/** @type {Place} */
const START = { bytes: 0, row: 0 };
const STOP = new Error("The visitor has seen enough.");
/** The delimiter of aligned columns: any run of spaces and tabs. */
const BLANKS = " \t";

/** What is wrong with a file's contents. readCsv() adds the file's name. */
class Defect extends Error {
  /**
   * @param {number} row
   * @param {number} index The column, from 0.
   * @param {string} cause
   * @param {string} [name] The column's.
   */
  constructor(row, index, cause, name) {
    super(`row ${row}, column ${index + 1}${name ? ` (${show(name)})` : ""}: ${cause}`);
  }
}

/**
 * Visits the rows after a place, apart from empty lines, until the visitor returns true.
 * @param {Buffer} text
 * @param {string} delimiter
 * @param {Place} from
 * @param {(row: Row) => boolean | void} visit
 */
function visitRows(text, delimiter, from, visit) {
  let end = from.bytes;
  try {
    parse(text.subarray(from.bytes), {
      delimiter: [...delimiter],
      record_delimiter: ["\n", "\r\n", "\r"],
      relax_column_count: true,
      relax_quotes: true,
      skip_empty_lines: true,
      trim: true,
      on_record(record, { bytes, records, empty_lines }) {
        const filled = delimiter === BLANKS ? record.filter(Boolean) : record;
        const row = {
          cells: filled.map((cell) => cell.trim()),
          from: end,
          bytes: from.bytes + bytes,
          row: from.row + records + empty_lines,
        };
        end = row.bytes;
        if (visit(row)) throw STOP;
        return null;
      },
    });
  } catch (error) {
    if (error === STOP) return;
    if (!(error instanceof CsvError)) throw error;
    const row = from.row + Number(error.records) + Number(error.empty_lines) + 1;
    const unclosed = error.code === "CSV_QUOTE_NOT_CLOSED";
    const cause = unclosed ? "a quote is never closed" : "text follows a closing quote";
    throw new Defect(row, Number(error.index), cause);
  }
}

/**
 * The number of cells up to the last one that is not empty.
 * @param {Row} row
 */
function extentOf({ cells }) {
  let extent = cells.length;
  while (extent > 0 && cells[extent - 1] === "") extent--;
  return extent;
}

module.exports = { BLANKS, Defect, START, extentOf, visitRows };
