"use strict";

const fs = require("node:fs");
const { inspect, types } = require("node:util");

const { requireFunction } = require("../engine/checks");
const { failure } = require("../engine/errors");
const { checked, native } = require("../engine/native");

/** @import { ProfileRow } from "../types" */
/** @typedef {{ op: string, startMs: number, ms: number, bytes: number }} Event */

const EVENTS_PER_WRITE = 10_000;

/** @returns {Event[]} */
function readEvents() {
  const numbers = new Float64Array(4);
  const events = [];
  for (let name; (name = native.profileEvent(events.length, numbers)) !== undefined;) {
    const [backward, start, seconds, bytes] = numbers;
    events.push({
      op: backward ? `${name} backward` : name,
      startMs: 1000 * start,
      ms: 1000 * seconds,
      bytes,
    });
  }
  return events;
}

/**
 * @param {Event[]} events
 * @returns {ProfileRow[]} The slowest first.
 */
function totalsByOp(events) {
  /** @type {Map<string, ProfileRow>} */
  const rows = new Map();
  for (const { op, ms, bytes } of events) {
    const row = rows.get(op) ?? { op, calls: 0, ms: 0, bytes: 0 };
    row.calls++;
    row.ms += ms;
    row.bytes += bytes;
    rows.set(op, row);
  }
  return [...rows.values()].sort((a, b) => b.ms - a.ms);
}

/** @template T */
class Profile {
  #events;

  /**
   * @param {T} result
   * @param {number} totalMs
   * @param {Event[]} events
   */
  constructor(result, totalMs, events) {
    this.result = result;
    this.totalMs = totalMs;
    this.ops = totalsByOp(events);
    this.#events = events;
  }

  toString() {
    const { ops, totalMs } = this;
    /** @param {number} ms */
    const time = (ms) => [ms.toFixed(3), `${((100 * ms) / totalMs).toFixed(1)}%`];
    const outside = ops.reduce((rest, row) => rest - row.ms, totalMs);
    const table = [
      ["op", "calls", "ms", "share", "MB"],
      ...ops.map(({ op, calls, ms, bytes }) => [
        op,
        String(calls),
        ...time(ms),
        (bytes / 1e6).toFixed(2),
      ]),
      ["(JavaScript)", "", ...time(outside), ""],
      ["total", "", ...time(totalMs), ""],
    ];
    const widths = table[0].map((_, column) => Math.max(...table.map((row) => row[column].length)));
    /** @type {(cell: string, column: number) => string} */
    const pad = (cell, column) =>
      column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]);
    return table.map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
  }

  [inspect.custom]() {
    return this.toString();
  }

  /** @param {string} path */
  saveTrace(path) {
    const origin = this.#events[0]?.startMs ?? 0;
    /** @param {Event} event */
    const traceEvent = ({ op, startMs, ms, bytes }) =>
      JSON.stringify({
        name: op,
        ph: "X",
        ts: 1000 * (startMs - origin),
        dur: 1000 * ms,
        pid: 0,
        tid: 0,
        args: { bytes },
      });
    // In pieces, since a long trace does not fit in one string.
    fs.writeFileSync(path, '{"traceEvents":[\n');
    for (let first = 0; first < this.#events.length; first += EVENTS_PER_WRITE) {
      const piece = this.#events.slice(first, first + EVENTS_PER_WRITE).map(traceEvent);
      fs.appendFileSync(path, (first > 0 ? ",\n" : "") + piece.join(",\n"));
    }
    fs.appendFileSync(path, "\n]}\n");
  }
}

/**
 * Runs `fn`, and records every op and backward rule that it uses.
 * @template T
 * @param {() => T} fn
 */
function profile(fn) {
  requireFunction("profile", "fn", fn);
  checked("profile", native.startProfile());
  try {
    const start = performance.now();
    const result = fn();
    const totalMs = performance.now() - start;
    if (types.isPromise(result)) {
      throw failure(
        "TYPE",
        "profile",
        "fn returned a promise, but a profile cannot span an await.",
      );
    }
    return new Profile(result, totalMs, readEvents());
  } finally {
    native.stopProfile();
  }
}

module.exports = { profile };
