"use strict";

// Fixed column widths let each row be printed as soon as it is measured.

/** @typedef {import("./results").Result} Result */
/** @typedef {Pick<import("./sides").Side, "id" | "label" | "variant">} Rival */
/** @typedef {{ heading: string, width: number, cell: (result: Result) => string }} Column */

const NAME_WIDTH = 36;

/**
 * Three significant digits, never in exponent form.
 * @param {number | undefined} value
 * @param {string} [unit]
 */
function figure(value, unit = "") {
  if (value === undefined) return "";
  const rounded = Number(value.toPrecision(3));
  const decimals = rounded > 0 ? Math.max(0, 2 - Math.floor(Math.log10(rounded))) : 0;
  return value.toFixed(decimals) + unit;
}

/**
 * @param {number | undefined} value
 * @param {number} scale
 * @param {string} [unit]
 */
function whole(value, scale, unit = "") {
  return value === undefined ? "" : Math.round(value * scale) + unit;
}

/**
 * @param {string} heading
 * @param {Column["cell"]} cell
 * @param {number} [width]
 * @returns {Column}
 */
function column(heading, cell, width = heading.length) {
  return { heading, width, cell };
}

/**
 * Of PyTorch's variants the leanest counts, since the fastest may hold a compiler.
 * @param {Result} result
 * @param {import("./sides").SideId} id
 */
function addedBytes({ timings, trial = [] }, id) {
  if (id !== "pytorch" || trial.length === 0) return timings[id]?.addedRssBytes;
  return Math.min(...trial.map(({ addedRssBytes }) => addedRssBytes));
}

/** @param {Rival[]} variants */
function columnsFor(variants) {
  const rivals = [...new Map(variants.map((side) => [side.id, side])).values()];
  const sides = [{ id: /** @type {const} */ ("native"), label: "ours" }, ...rivals];
  const names = variants.flatMap(({ variant }) => variant ?? []);
  const width = Math.max(...["fastest", ...names].map((name) => name.length));
  const winner = column("fastest", ({ timings }) => timings.pytorch?.variant ?? "", width);
  return [
    column("ours ms", ({ timings }) => figure(timings.native?.ms), 8),
    ...rivals.flatMap(({ id, label }) => [
      column(`${label} ms`, ({ timings }) => figure(timings[id]?.ms)),
      column("speedup", ({ speedups }) => figure(speedups[id], "x")),
    ]),
    ...(names.length > 1 ? [winner] : []),
    column("our rate", ({ rate }) => figure(rate?.value, ` ${rate?.unit}`), 13),
    column("of peak", ({ rate }) => whole(rate?.shareOfPeak, 100, "%")),
    ...sides.map(({ id, label }) =>
      column(`${label} MB`, (result) => whole(addedBytes(result, id), 1e-6)),
    ),
  ];
}

class Table {
  /** @param {Rival[]} rivals the sides other than ours */
  constructor(rivals) {
    this.columns = columnsFor(rivals);
  }

  /** @param {string} title */
  heading(title) {
    const line = this.line(title, ({ heading }) => heading);
    return `${line}\n${"-".repeat(line.length)}`;
  }

  /** @param {Result} result */
  row(result) {
    const notes = (result.failures ?? []).map(
      ({ variant, failure }) => `  without ${variant}: ${failure}`,
    );
    return [this.line(result.name, ({ cell }) => cell(result)), ...notes].join("\n");
  }

  /**
   * @param {string} name
   * @param {(column: Column) => string} textOf
   */
  line(name, textOf) {
    const cells = this.columns.map((each) => textOf(each).padStart(each.width));
    return [name.padEnd(NAME_WIDTH), ...cells].join("  ").trimEnd();
  }
}

module.exports = { Table, figure };
