"use strict";

const { FLOATS } = require("../../../support/dtypes");
const { at, build, largest, mapLines, matmul, sum, transpose, zip } = require("../../arrays");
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

/** Repeats each head of keys or values for its group of queries. */
function ungrouped(x, heads) {
  const group = heads / (x.shape.at(-3) ?? heads);
  if (!(group > 1)) return x;
  const inGroup = (where) => where.with(-3, Math.floor(where.at(-3) / group));
  return build(x.shape.with(-3, heads), (where) => at(x, inGroup(where)));
}

/** The options that are tensors are arguments of their own. */
function groupedAttention(query, key, value, { causal, scale }, mask, bias) {
  const [heads, depth] = [query.shape.at(-3), query.shape.at(-1)];
  const scores = matmul(query, transpose(ungrouped(key, heads)));
  const [queries, keys] = scores.shape.slice(-2);
  const past = build([queries, keys], ([row, column]) => column - keys <= row - queries);
  const amended = zip(
    [scores, past, mask ?? { shape: [], data: [1] }, bias ?? { shape: [], data: [0] }],
    (score, isPast, keeps, term) =>
      keeps && (isPast || !causal) ? score * (scale ?? 1 / sqrt(depth)) + term : -Infinity,
  );
  return matmul(mapLines(amended, -1, weightsOf), ungrouped(value, heads));
}

function groupedCallFor(draw, batch, [queries, keys, depth, valueDepth]) {
  const [shared, group] = [draw.int(1, 2), draw.int(1, 3)];
  const perScore = () => draw.within([...batch, shared * group, queries, keys]);
  return [
    tensor([...batch, shared * group, queries, depth], UNIT),
    tensor([...draw.within(batch), shared, keys, depth], UNIT),
    tensor([...draw.within(batch), shared, keys, valueDepth], UNIT),
    { causal: draw.flag(), scale: draw.maybe(0.4) },
    draw.maybe(tensor(perScore(), MASK)),
    draw.maybe(tensor(perScore(), UNIT)),
  ];
}

module.exports = [
  {
    name: "attention",
    call: (query, key, value, options, mask, bias) =>
      query.attention(key, value, { mask, bias, ...options }),
    sample: (draw) =>
      groupedCallFor(draw, draw.shape({ maxRank: 1 }), [
        draw.size(),
        draw.size(),
        draw.size(1),
        draw.size(),
      ]),
    large(draw) {
      const sizes = [
        [1, 3, 17, 33, 70],
        [1, 7, 33, 90, 260],
        [8, 19],
        [1, 16],
      ];
      return groupedCallFor(draw, [], sizes.map(draw.oneOf));
    },
    reference: groupedAttention,
    dtypes: FLOATS,
    oneDtype: true,
    usesGemm: true,
    bad: [
      ["SHAPE", (t) => t(3, 2, 4).attention(t(2, 5, 4), t(2, 5, 4)), /3 heads.* multiple of the 2/],
      ["SHAPE", (t) => t(6, 2, 4).attention(t(2, 5, 4), t(3, 5, 4)), /do not broadcast/],
      ["SHAPE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), { mask: t(5, 2) }), /mask .*\[2, 5\]/],
      ["SHAPE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), { bias: t(3, 2, 5) }), /bias \[3, 2, 5/],
      ["TYPE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), t(2, 5)), /not a Tensor/],
      ["TYPE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), { isCausal: true }), /causal/],
      ["VALUE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), { dropout: 2 }), /from 0 to 1, not 2/],
      ["VALUE", (t) => t(2, 4).attention(t(5, 4), t(5, 4), { scale: NaN }), /scale .* NaN/],
    ],
  },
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
