"use strict";

const { failure, showShape } = require("../engine/errors");

/** @import { Tensor } from "../types" */

/**
 * The mask in a form that broadcasts to the scores. One of three dimensions may be for each head, as
 * in catniff, or for each head of each sample, as in PyTorch, but not look like one for each sample.
 * @param {string} layer
 * @param {Tensor} mask
 * @param {number[]} scores [batch, heads, queries, keys]
 */
function maskForScores(layer, mask, scores) {
  const { shape } = mask;
  const [batch, heads, ...positions] = scores;
  const count = shape.length === 3 ? shape[0] : 1;
  const isAmbiguous = count > 1 && count === batch && count === heads;
  const sizes = count !== 1 && count === batch * heads ? [batch, heads, ...shape.slice(1)] : shape;
  const fits =
    sizes.length <= scores.length &&
    sizes.every((size, dim) => size === 1 || size === scores.at(dim - sizes.length));
  if (fits && !isAmbiguous) return sizes === shape ? mask : mask.reshape(sizes);

  const fault = isAmbiguous
    ? "could be for each sample or for each head"
    : `does not fit scores of ${showShape(scores)}`;
  const form = (/** @type {number[]} */ ...leading) => showShape([...leading, ...positions]);
  throw failure(
    "SHAPE",
    layer,
    `a mask of ${showShape(shape)} ${fault}. Use [batch, 1, queries, keys] = ${form(batch, 1)} ` +
      `for each sample, or [1, heads, queries, keys] = ${form(1, heads)} for each head.`,
  );
}

module.exports = { maskForScores };
