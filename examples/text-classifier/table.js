"use strict";
// Labelled texts from a CSV file.

const { data } = require("catniff-native");
const { UsageError } = require("../shared/program");

/** @typedef {{ text: string, label: number }} Sample */

const HELD_OUT_SHARE = 0.2;
const MOST_HELD_OUT = 1000;
const LEAST_TEXTS = 5;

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
  const [texts, labels] = [categories[textColumn], categories[labelColumn]];
  const samples = rows
    .filter((row) => !row.includes(-1))
    .map(([text, label]) => ({ text: texts[text], label }));
  if (labels.length < 2) throw new UsageError(`"${labelColumn}" must have two labels or more`);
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
