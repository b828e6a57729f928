"use strict";
// The options of interpolate().

const { flag, oneOf, positiveNumber, wholeNumber } = require("../../../engine/checks");
const { failure, showShape } = require("../../../engine/errors");
const { requireOptions } = require("../../../engine/options");

/** @import { InterpolateOptions } from "../../../types/methods" */

/** A mode's position is the number of axes that it takes. The first takes any. */
const MODES = ["nearest", "linear", "bilinear", "trilinear"];

/**
 * @param {string} op
 * @param {string} name
 * @param {unknown} value One for all the axes, or a list with one for each.
 * @param {number} axes
 * @returns {unknown[]}
 */
function perAxis(op, name, value, axes) {
  if (!Array.isArray(value)) return Array(axes).fill(value);
  if (value.length === axes) return Array.from(value);
  throw failure("SHAPE", op, `${name} has ${value.length} entries, for ${axes} axes to resize.`);
}

/**
 * The arguments that the engine takes.
 * @param {string} op
 * @param {number[]} shape
 * @param {InterpolateOptions} options
 * @returns {[sizes: number[], factors: number[], isLinear: boolean, alignCorners: boolean]}
 */
function interpolation(op, shape, options) {
  requireOptions(op, options, ["size", "scaleFactor", "mode", "alignCorners"]);
  const { size, scaleFactor, mode = "nearest", alignCorners } = options;
  const wanted = MODES.indexOf(oneOf(op, "mode", mode, MODES));
  const axes = shape.length - 2;
  if (axes < 1 || (wanted > 0 && axes !== wanted)) {
    const expected = `a batch, channels and ${wanted || "1 or more"} more dimensions`;
    throw failure("SHAPE", op, `mode "${mode}" takes ${expected}, not ${showShape(shape)}.`);
  }
  const aligns = flag(op, "alignCorners", alignCorners);
  if (aligns && wanted === 0)
    throw failure("VALUE", op, 'alignCorners has no meaning in mode "nearest".');
  if ((size == null) === (scaleFactor == null))
    throw failure("TYPE", op, "give either size or scaleFactor.");

  if (size != null) {
    const sizes = perAxis(op, "size", size, axes).map((it) => wholeNumber(op, "size", it, 1));
    return [sizes, [], wanted > 0, aligns];
  }
  const factors = perAxis(op, "scaleFactor", scaleFactor, axes).map((it) =>
    positiveNumber(op, "scaleFactor", it),
  );
  const sizes = factors.map((factor, axis) => Math.floor(shape[2 + axis] * factor));
  return [sizes, factors, wanted > 0, aligns];
}

module.exports = { interpolation };
