"use strict";
// From what a pickle gave to JavaScript's own containers.

const { BYTES_PER_STEP, Name, Storage, View } = require("./dialect");
const { Container } = require("./pickle");

/** @import { InputFile } from "../file" */

const MAX_DEPTH = 100;
// A container counts wherever it appears, so a few that repeat each other cannot stand for billions.
const MAX_VALUES = 2_000_000;

/**
 * @template T
 * @param {T[]} items
 * @returns {[key: T, value: T][]}
 */
function pairsOf(items) {
  return Array.from({ length: items.length / 2 }, (_, i) => [items[2 * i], items[2 * i + 1]]);
}

/**
 * An object, unless that would lose a key.
 * @param {[any, unknown][]} pairs
 */
function dictFrom(pairs) {
  const map = new Map(pairs);
  if (!pairs.every(([key]) => typeof key === "string" || typeof key === "number")) return map;
  // This defines properties, so that "__proto__" is a key like any other.
  const object = Object.fromEntries(map);
  return Object.keys(object).length === map.size ? object : map;
}

/**
 * @param {InputFile} file
 * @param {unknown} root
 * @param {(view: View, key: unknown) => unknown} tensorFor It is told the nearest dict key.
 */
function toPlain(file, root, tensorFor) {
  let values = 0;
  /** @type {(value: unknown, depth: number, key?: unknown) => unknown} */
  const convert = (value, depth, key) => {
    const isText = typeof value === "string" || value instanceof Uint8Array;
    if ((values += 1 + (isText ? value.length / BYTES_PER_STEP : 0)) > MAX_VALUES)
      throw file.refusal(`it holds more than the limit of ${MAX_VALUES} values.`);
    if (value instanceof View) return tensorFor(value, key);
    if (value instanceof Name && value.dtype) return value.text;
    if (value instanceof Name) throw file.refusal(`it holds ${value.text} itself, not a value.`);
    if (value instanceof Storage) throw file.refusal("it holds a bare storage, not a tensor.");
    if (!(value instanceof Container)) return value;
    if (depth === MAX_DEPTH)
      throw file.refusal(`it is nested more than ${MAX_DEPTH} deep, or contains itself.`);
    const isDict = value.kind === "dict";
    const items = value.items.map((item, i, all) =>
      convert(item, depth + 1, isDict && i % 2 === 1 ? all[i - 1] : key),
    );
    if (isDict) return dictFrom(pairsOf(items));
    return value.kind === "set" ? new Set(items) : items;
  };
  return convert(root, 0);
}

module.exports = { pairsOf, toPlain };
