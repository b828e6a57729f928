"use strict";
// The random choices that a record's samples are made of. They go through fast-check, so a failing
// sample is shrunk and can be replayed.

const fc = require("fast-check");

const { product, range } = require("./arrays");

const SEED = Number(process.env.TEST_SEED ?? 1);
const EFFORT = Number(process.env.TEST_EFFORT ?? 1);
const MOST_ELEMENTS = 150;

function chooser(generate) {
  const int = (min, max) => generate(fc.integer, { min, max });
  const oneOf = (choices) => choices[int(0, choices.length - 1)];
  const flag = () => int(0, 1) === 1;
  /** A small size. Zero is rare, as it empties the whole tensor. */
  const size = (least = 0) => (least === 0 && int(0, 11) === 11 ? 0 : int(Math.max(least, 1), 5));
  const spelled = (dim, rank) => (flag() ? dim - rank : dim);

  return {
    int,
    oneOf,
    flag,
    size,
    maybe: (value) => (flag() ? value : undefined),
    shape({ minRank = 0, maxRank = 6, least = 0 } = {}) {
      const shape = range(int(minRank, maxRank)).map(() => size(least));
      while (product(shape) > MOST_ELEMENTS) shape[shape.indexOf(Math.max(...shape))]--;
      return shape;
    },
    /** A shape that broadcasts to the given one. */
    within(shape) {
      if (flag()) return shape;
      return shape.slice(int(0, shape.length)).map((length) => (flag() ? 1 : length));
    },
    /** A dimension, counted from either end. */
    dim: (rank) => spelled(int(0, rank - 1), rank),
    dims: (rank) =>
      range(rank)
        .filter(flag)
        .map((dim) => spelled(dim, rank)),
    permutation(count) {
      const unused = range(count);
      return range(count).map(() => unused.splice(int(0, unused.length - 1), 1)[0]);
    },
  };
}

/** Runs `check(draw)` on `runs` samples. Each name gets samples of its own. */
function forAll(name, runs, check) {
  const seed = [...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, SEED);
  const property = fc.property(fc.gen(), (generate) => void check(chooser(generate)));
  fc.assert(property, { seed, numRuns: Math.ceil(runs * EFFORT), unbiased: true });
}

module.exports = { forAll };
