"use strict";
// Labelled texts from a CSV file.

const { data } = require("catniff-native");
const { UsageError } = require("../shared/program");

/** @typedef {{ text: string, label: number }} Sample */

const HELD_OUT_SHARE = 0.2;
const MOST_HELD_OUT = 1000;
const LEAST_TEXTS = 5;

/**
 * Names that differ only in case or in the width of their letters are one label, spelled as it first was.
 * @param {string[]} names
 */
function labelsAmong(names) {
  const keyOf = (/** @type {string} */ name) => name.normalize("NFKC").toLowerCase();
  const spellings = new Map(names.toReversed().map((name) => [keyOf(name), name]));
  const labels = [...spellings.values()].sort();
  const codes = new Map(labels.map((name, code) => [keyOf(name), code]));
  return { labels, codeOf: (/** @type {string} */ name) => Number(codes.get(keyOf(name))) };
}

/**
 * @param {string} file
 * @param {{ textColumn: string, labelColumn: string, encoding?: string }} options
 */
function readSamples(file, { textColumn, labelColumn, encoding }) {
  if (textColumn === labelColumn) throw new UsageError("the text and the label need two columns");
  const { tensor, categories } = data.readCsv(file, {
    header: true,
    columns: [textColumn, labelColumn],
    categories: { [textColumn]: true, [labelColumn]: true },
    missing: -1,
    encoding,
  });
  const rows = /** @type {number[][]} */ (tensor.val());
  const whole = rows
    .filter((row) => !row.includes(-1))
    .map(([text, label]) => [categories[textColumn][text], categories[labelColumn][label]]);
  const { labels, codeOf } = labelsAmong(whole.map(([, name]) => name));
  if (labels.length < 2)
    throw new UsageError(`the rows with a text must have two labels or more in "${labelColumn}"`);
  const samples = whole.map(([text, name]) => ({ text, label: codeOf(name) }));
  return { samples, labels, skipped: rows.length - samples.length };
}

/**
 * Holds out some of the texts, with all their copies, so that none is also trained on.
 * @param {Sample[]} samples
 */
function splitSamples(samples) {
  const texts = [...new Set(samples.map(({ text }) => text))];
  if (texts.length < LEAST_TEXTS)
    throw new UsageError(`there must be ${LEAST_TEXTS} different texts, not ${texts.length}`);
  const count = Math.min(Math.round(HELD_OUT_SHARE * texts.length), MOST_HELD_OUT);
  const lengths = [count, texts.length - count];
  const [{ indices }] = data.randomSplit(asDataset(texts), lengths, { seed: 0 });
  const held = new Set(Array.from(indices, (i) => texts[i]));
  return {
    training: samples.filter(({ text }) => !held.has(text)),
    heldOut: samples.filter(({ text }) => held.has(text)),
  };
}

/**
 * @template T
 * @param {T[]} list
 */
function asDataset(list) {
  return { length: list.length, get: (/** @type {number} */ i) => list[i] };
}

module.exports = { asDataset, readSamples, splitSamples };
