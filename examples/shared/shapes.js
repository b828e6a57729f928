"use strict";
// Pictures to learn from, so that an example needs no download.

const { Tensor } = require("catniff-native");

/**
 * Each shape's distance from its outline, at a place that is measured from its centre in radii.
 * @type {Record<string, (x: Tensor, y: Tensor) => Tensor>}
 */
const SHAPES = {
  cross: (x, y) => x.abs().minimum(y.abs()).maximum(x.abs().maximum(y.abs()).sub(1)),
  ring: (x, y) => x.square().add(y.square()).sqrt().sub(1).abs(),
  square: (x, y) => x.abs().maximum(y.abs()).sub(1).abs(),
};
const SHAPE_NAMES = Object.keys(SHAPES);

/**
 * Outlines of random places and sizes, as [count, 1, side, side] from 0 to 1.
 * @param {string} name
 * @param {number} count
 * @param {number} side
 */
function drawShapes(name, count, side) {
  const within = (/** @type {number} */ low, /** @type {number} */ high) =>
    Tensor.uniform([count, 1, 1, 1], low * side, high * side);
  const radius = within(0.2, 0.33);
  const pixels = Tensor.arange(0, side).add(0.5);
  const [x, y] = [pixels, pixels.unsqueeze(1)].map((it) => it.sub(within(0.4, 0.6)).div(radius));
  return SHAPES[name](x, y).mul(radius).neg().add(1.25).clamp(0, 1);
}

module.exports = { SHAPE_NAMES, drawShapes };
