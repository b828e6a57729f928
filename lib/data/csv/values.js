"use strict";
// From a table's cells to a tensor.

const { allocateArray, isNarrowFloat, limitsOf, perDtype } = require("../../engine/dtype");
const { Tensor } = require("../../tensor");
const { DateColumn, NumberColumn, TextColumn } = require("./columns");
const { fits } = require("./numbers");
const { OP } = require("./options");
const { readLabel } = require("./row-labels");
const { extentOf } = require("./rows");

/** @import { CsvTable, dtype } from "../../types" */
/** @import { Reader } from "./columns" */
/** @import { Row } from "./rows" */
/** @import { Table } from "./table" */

/** Past these, a float no longer holds every whole number. */
const LAST_WHOLE = perDtype((dtype) => 2 ** limitsOf(dtype).digits);

/**
 * A cell's value, or NaN if it is missing.
 * @param {Reader} column
 * @param {Row} row
 */
function valueIn(column, { cells, row }) {
  const { table, position } = column;
  const { dtype = "float64", missing } = table.options;
  const cell = cells[position];
  if (column.isMissing(cell)) {
    if (missing !== undefined) return NaN;
    const remedy = "To accept such cells, give their value as the option missing";
    if (cell === "") throw table.defect(row, position, `the cell is empty. ${remedy}`);
    throw column.defect(row, cell, `is not a number, but a missing value. ${remedy}`);
  }
  const value = column.read(cell, row);
  // A measurement may round, but a rounded code or day is another one.
  const isTooCoarse =
    !(column instanceof NumberColumn) &&
    isNarrowFloat(dtype) &&
    Math.abs(value) > LAST_WHOLE[dtype];
  if (fits[dtype](value) && !isTooCoarse) return value;
  throw column.defect(row, cell, `does not fit ${dtype}`);
}

/**
 * Whether float32 would change a whole number, or a time of day.
 * @param {number} value
 * @param {Reader} column
 */
function needsFloat64(value, column) {
  const mustBeExact = column instanceof DateColumn || Math.abs(value) > LAST_WHOLE.float32;
  return mustBeExact && !Object.is(Math.fround(value), value);
}

/** @param {Table} table */
function readRows(table) {
  const { columns, layout, options } = table;
  let values = allocateArray(OP, "float64", columns.length);
  let length = 0;
  let rows = 0;
  /** @type {CsvTable["index"]} */
  const index = layout.indexColumns > 0 && !options.columns ? [] : undefined;
  /** @type {[row: Row, above: number] | undefined} */
  let last;
  table.visit((row) => {
    table.requireAligned(row);
    if (length === values.length) {
      const larger = allocateArray(OP, "float64", 2 * length);
      larger.set(values);
      values = larger;
    }
    for (const column of columns) values[length++] = valueIn(column, row);
    index?.push(readLabel(row.cells[layout.margin]));
    if (extentOf(row) > 0) last = [row, rows];
    rows++;
  });
  if (last && options.maxRows === undefined) table.requireNoTotal(...last);
  return { values: values.subarray(0, length), rows, index };
}

/**
 * @param {Table} table
 * @returns {CsvTable}
 */
function readTable(table) {
  const { columns, options } = table;
  const { values, rows, index } = readRows(table);
  /** @type {Map<string, string[]>} */
  const categories = new Map();
  let isWide = false;
  for (const [place, column] of columns.entries()) {
    const text = column instanceof TextColumn ? column.finish() : undefined;
    if (text) {
      if (categories.has(column.name)) throw sharedName(column);
      categories.set(column.name, text.names);
    }
    for (let i = place; i < values.length; i += columns.length) {
      if (Number.isNaN(values[i])) values[i] = Number(options.missing);
      else if (text) values[i] = text.recoded[values[i]];
      isWide ||= needsFloat64(values[i], column);
    }
  }
  /** @type {dtype} */
  const dtype = options.dtype ?? (isWide ? "float64" : "float32");
  const elements = allocateArray(OP, isNarrowFloat(dtype) ? "float64" : dtype, values.length);
  elements.set(values);
  return {
    columns: columns.map(({ name }) => name),
    tensor: new Tensor(elements, { dtype, shape: [rows, columns.length] }),
    categories: Object.fromEntries(categories),
    ...(index && { index }),
  };
}

/** @param {Reader} column */
function sharedName({ table, position }) {
  const cause = "two columns of text have this name, and categories can list only one. Rename it";
  return table.defect(table.layout.headerRow || 1, position, `${cause}, or choose with columns`);
}

module.exports = { readTable };
