"use strict";

const { FLOATS } = require("../../../support/dtypes");
const { build, largest, mapLines, matmul, sum, transpose, zip } = require("../../arrays");
const { MASK, tensor } = require("../../operands");
const { around } = require("../sizes");

const { exp, sqrt } = Math;

const name = "scaledDotProductAttention";
const UNIT = { low: -1.5, high: 1.5 };

/** A row that is hidden altogether gets no weight. */
function weightsOf(scores) {
  const peak = largest(scores);
  if (peak === -Infinity) return scores.map(() => 0);
  const total = sum(scores.map((score) => exp(score - peak)));
  return scores.map((score) => exp(score - peak) / total);
}

function attention(query, key, value, mask, _, isCausal, scale = sqrt(query.shape.at(-1))) {
  const scores = matmul(query, transpose(key));
  const future = build(scores.shape.slice(-2), ([row, column]) => column > row);
  const hidden = zip(
    [future, mask ?? { shape: [], data: [0] }],
    (isLater, isMasked) => (isCausal && isLater) || isMasked,
  );
  const masked = zip([scores, hidden], (score, hides) => (hides ? -Infinity : score / scale));
  return matmul(mapLines(masked, -1, weightsOf), value);
}

function callFor(draw, batch, [queries, keys, depth, valueDepth]) {
  const batched = (...matrix) => [...draw.within(batch), ...matrix];
  return [
    tensor(batched(queries, depth), UNIT),
    tensor(batched(keys, depth), UNIT),
    tensor(batched(keys, valueDepth), UNIT),
    draw.maybe(tensor(batched(draw.oneOf([queries, queries, 1]), keys), MASK)),
    0,
    draw.int(0, 2) === 2,
    draw.maybe(2.5),
  ];
}

module.exports = [
  {
    name,
    sample: (draw) =>
      callFor(draw, draw.shape({ maxRank: 2 }), [
        draw.size(),
        draw.size(),
        draw.size(1),
        draw.size(),
      ]),
    // Queries go in blocks of 8 to 64, by dtype and SIMD level.
    large(draw) {
      const sizes = [
        [1, ...around(16, 32, 64), 49, 70, 100],
        [1, 7, ...around(32), 70, 260],
        [1, 8, 16, 19],
        [1, 16, 21],
      ];
      return callFor(draw, draw.oneOf([[], [3], [2, 2]]), sizes.map(draw.oneOf));
    },
    reference: attention,
    dtypes: FLOATS,
    oneDtype: true,
    usesGemm: true,
    bad: [
      ["SHAPE", (t) => t(2, 3)[name](t(2, 4), t(2, 4)), /\[2, 3\] .* \[2, 4\]/],
      ["SHAPE", (t) => t(2, 3)[name](t(4, 3), t(5, 3)), /\[4, 3\] .* \[5, 3\]/],
      ["SHAPE", (t) => t(2, 3)[name](t(4, 3), t(4, 3), t(3, 3)), /\[3, 3\]/],
    ],
  },
];
