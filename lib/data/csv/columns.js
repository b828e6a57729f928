"use strict";
// One reader for each kind of column. A reader turns cells into numbers, or says why it cannot.

const { show } = require("../../engine/errors");
const { isFigure, isMissing, isMissingText, kindOf } = require("./cells");
const { isDate, orderProvedBy, readDate } = require("./dates");
const { isNumber, markProvedBy, readWith } = require("./numbers");
const { BLANKS } = require("./rows");

/** @import { Kind } from "./cells" */
/** @import { First } from "./dates" */
/** @import { DecimalMark } from "./numbers" */
/** @import { Table } from "./table" */

const MOST_CATEGORIES = 2 ** 22;
const LEAVE_OUT = "The options columns, skipRows and maxRows can leave it out";

class Column {
  /**
   * @param {Table} table
   * @param {number} position
   */
  constructor(table, position) {
    this.table = table;
    this.position = position;
    this.name = table.layout.names[position];
  }

  /** @param {string} cell */
  isMissing(cell) {
    return isMissing(cell);
  }

  /**
   * @param {number} row
   * @param {string} cell
   * @param {string} cause
   */
  defect(row, cell, cause) {
    return this.table.defect(row, this.position, `${show(cell)} ${cause}`);
  }

  remedy() {
    return `${LEAVE_OUT}, and categories: { ${show(this.name)}: true } gives the column codes`;
  }
}

class NumberColumn extends Column {
  /**
   * @param {string} cell
   * @param {number} row
   */
  read(cell, row) {
    const { table } = this;
    if (table.decimal === undefined && /[.,]/.test(cell) && isNumber(cell))
      table.decimal = markProvedBy(cell) ?? this.#findDecimal(cell, row);
    const value = readWith[table.decimal ?? "."](cell);
    if (Number.isNaN(value)) {
      const cause = isNumber(cell)
        ? ` in a file whose decimal mark is ${show(table.decimal)}`
        : `. ${this.remedy()}`;
      throw this.defect(row, cell, `is not a number${cause}`);
    }
    const mayBeRounded = table.options.dtype === undefined && Math.abs(value) >= 2 ** 53;
    if (mayBeRounded && /^[+-]?\d{1,308}$/.test(cell) && BigInt(cell) !== BigInt(value))
      throw this.defect(row, cell, `fits no dtype. Pass one to round it. ${this.remedy()}`);
    return value;
  }

  /**
   * Looks for the mark in the rest of the file, since a cell such as "1.234" does not show it.
   * @param {string} cell
   * @param {number} row
   * @returns {DecimalMark}
   */
  #findDecimal(cell, row) {
    const { table } = this;
    const numeric = table.columns.filter((column) => column instanceof NumberColumn);
    const proved = table.search(numeric, markProvedBy);
    if (proved) return proved;
    if ([",", BLANKS].includes(table.layout.delimiter) && !cell.includes(",")) return ".";
    const [point, comma] = [readWith["."](cell), readWith[","](cell)];
    const choice = `decimal: "." for ${point}, or decimal: "," for ${comma}`;
    throw this.defect(row, cell, `is ambiguous. Pass ${choice}`);
  }
}

class DateColumn extends Column {
  /** @type {First | undefined} */
  #first;

  /**
   * @param {string} cell
   * @param {number} row
   */
  read(cell, row) {
    const days = readDate(cell, this.#first ?? "day");
    if (this.#first === undefined && !Object.is(days, readDate(cell, "month"))) {
      this.#first = this.table.search([this], orderProvedBy);
      if (this.#first) return this.#checked(readDate(cell, this.#first), cell, row);
      const cause = "could have its day or its month first. Write dates as YYYY-MM-DD";
      throw this.defect(row, cell, `${cause}. ${this.remedy()}`);
    }
    return this.#checked(days, cell, row);
  }

  /**
   * @param {number} days
   * @param {string} cell
   * @param {number} row
   */
  #checked(days, cell, row) {
    if (!Number.isNaN(days)) return days;
    const order =
      this.#first && isDate(cell) ? ` with the ${this.#first} first, as others have` : "";
    throw this.defect(row, cell, `is not a date${order}. ${this.remedy()}`);
  }
}

class TruthColumn extends Column {
  /** @param {string} cell */
  read(cell) {
    return Number(cell.toLowerCase() === "true");
  }
}

/** Numbers its names as they come, since their sorted order is known only at the end. */
class TextColumn extends Column {
  /** @type {Map<string, number>} */
  #codes;
  /** @type {number[]} Where each name was first seen. */
  #rows = [];
  #asked;

  /**
   * @param {Table} table
   * @param {number} position
   * @param {true | readonly string[]} [asked] What the option categories says of this column.
   */
  constructor(table, position, asked) {
    super(table, position);
    this.#asked = asked;
    const names = Array.isArray(asked) ? asked : [];
    this.#codes = new Map(names.map((name, code) => [name.normalize(), code]));
  }

  /** @param {string} cell */
  isMissing(cell) {
    return !this.#codes.has(cell) && isMissingText(cell);
  }

  /**
   * @param {string} cell
   * @param {number} row
   */
  read(cell, row) {
    // An accented letter can be one character or two, which look the same.
    const name = cell.normalize();
    return this.#codes.get(name) ?? this.#add(name, row);
  }

  /**
   * @param {string} cell
   * @param {number} row
   */
  #add(cell, row) {
    if (Array.isArray(this.#asked))
      throw this.defect(row, cell, "is not among the names in the option categories");
    if (this.#codes.size === MOST_CATEGORIES)
      throw this.defect(row, cell, `is past the limit of ${MOST_CATEGORIES} names. ${LEAVE_OUT}`);
    this.table.requireLegible(row, this.position, cell);
    const kind = kindOf(cell);
    if (!this.#asked && (kind === "number" || kind === "date")) {
      const names = [...this.#codes.keys()];
      const word = names.findIndex((name) => !isMissing(name));
      const cause = `is not a ${kind}, as ${show(cell)} in row ${row} is. ${this.remedy()}`;
      throw this.defect(this.#rows[word], names[word], cause);
    }
    this.#codes.set(cell, this.#rows.length);
    return this.#rows.push(row) - 1;
  }

  /** The names in their final order, and the final code for each code that read() gave. */
  finish() {
    const seen = [...this.#codes.keys()];
    // Codes for "5%" or "12:30" would train without complaint, and mean nothing.
    if (!this.#asked && 2 * seen.filter(isFigure).length > seen.length) {
      const figure = seen.findIndex(isFigure);
      const cause = `is not a number or a date in a form that is read. ${this.remedy()}`;
      throw this.defect(this.#rows[figure], seen[figure], cause);
    }
    const names = Array.isArray(this.#asked) ? seen : [...seen].sort();
    const recoded = new Uint32Array(names.length);
    names.forEach((name, code) => (recoded[Number(this.#codes.get(name))] = code));
    return { names, recoded };
  }
}

/** @typedef {NumberColumn | DateColumn | TruthColumn | TextColumn} Reader */

/**
 * A column is of the kind of its first value, except that any word makes truth values text.
 * @param {Table} table
 * @param {number[]} positions
 */
function findKinds(table, positions) {
  /** @type {Kind[]} */
  const kinds = positions.map(() => "missing");
  let open = [...positions.keys()];
  table.visit(({ cells }) => {
    for (const i of open) {
      const kind = kindOf(cells[positions[i]] ?? "");
      if (kind !== "missing") kinds[i] = kinds[i] === "truth" && kind !== "truth" ? "text" : kind;
    }
    open = open.filter((i) => kinds[i] === "missing" || kinds[i] === "truth");
    return open.length === 0;
  });
  return kinds;
}

const READERS = {
  missing: NumberColumn,
  number: NumberColumn,
  date: DateColumn,
  truth: TruthColumn,
  text: TextColumn,
};

/**
 * @param {Table} table
 * @param {number[]} positions
 * @returns {Reader[]}
 */
function readersFor(table, positions) {
  const asked = new Map(
    Object.entries(table.options.categories ?? {}).map(([name, it]) => [
      table.positionOf(name),
      it,
    ]),
  );
  return findKinds(table, positions).map((kind, i) => {
    const position = positions[i];
    if (asked.has(position)) return new TextColumn(table, position, asked.get(position));
    return new READERS[kind](table, position);
  });
}

module.exports = { DateColumn, NumberColumn, TextColumn, readersFor };
