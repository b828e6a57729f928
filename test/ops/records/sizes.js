"use strict";
// Sizes on either side of the boundaries in src/cpu/kernels.

const around = (...sizes) => sizes.flatMap((size) => [size - 1, size, size + 1]);

/** Vectors hold 2 to 8 numbers, tiles 1,024, and a thread's chunk 16,384. */
const VECTORS = around(4, 8, 16, 32);
const TILES = around(1024, 2048);
const CHUNKS = [...around(16384), 2 * 16384 + 7];

/** A shape whose rows, or whose total, cross those boundaries. */
function tiledShape(draw) {
  return draw.oneOf([
    () => [draw.oneOf([...TILES, ...CHUNKS])],
    () => [draw.oneOf([2, 3, 17]), draw.oneOf(TILES)],
    () => [draw.oneOf([35, 600, 1025]), draw.oneOf(VECTORS)],
    () => [draw.oneOf([2, 70]), draw.oneOf([...around(256), 601])],
    () => [draw.oneOf([1, 3]), draw.oneOf(around(64)), draw.oneOf([63, 64, 130])],
    () => [draw.oneOf([7, 41]), draw.oneOf([5, 67]), 3, 2],
  ])();
}

module.exports = { TILES, VECTORS, around, tiledShape };
