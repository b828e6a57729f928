"use strict";

const { inTraining, sample } = require("./common");

const attend = (options) => (q, k, v) => inTraining(() => q.attention(k, v, options));
const causal = attend({ causal: true });
const hiding = (noise) => noise.detach().gt(0);

/** The shapes of a query, a key and a value. */
const operands = (batch, queries, keys, depth, valueDepth = depth) => [
  [...batch, queries, depth],
  [...batch, keys, depth],
  [...batch, keys, valueDepth],
];

// A tile has 32 to 128 rows and columns, and takes 32 to 128 features at once.
const samples = [
  sample("plain", operands([2, 3], 9, 13, 8, 5), attend()),
  sample("whole tiles", operands([], 128, 128, 64), attend({ scale: 0.1 })),
  ...[
    [257, 257],
    [200, 45],
    [70, 210],
  ].flatMap(([queries, keys]) => [
    sample("causal", operands([], queries, keys, 8, 6), causal),
    sample("causal from the first key", operands([], queries, keys, 3), (q, k, v) =>
      q.scaledDotProductAttention(k, v, undefined, 0, true),
    ),
  ]),
  ...[
    [80, 128],
    [264, 40],
    [7, 131],
  ].map((depths) => sample("wide heads", operands([], 67, 70, ...depths), causal)),
  sample("more blocks than a grid has", operands([130], 3, 2, 2), attend(), {
    dtypes: ["float32"],
  }),
  sample("dropout", operands([2], 131, 67, 8), attend({ dropout: 0.3 })),
  sample("causal dropout", operands([2], 66, 101, 72), attend({ dropout: 0.3, causal: true })),
  sample("split heads", Array(3).fill([2, 70, 2, 8]), (q, k, v) =>
    causal(...[q, k, v].map((x) => x.transpose(1, 2))),
  ),
  sample("slices of a cache", operands([2], 5, 90, 9), (q, k, v) =>
    causal(...[q, k, v].map((x, i) => x.slice([[], i === 0 ? [] : [3, 70], [1, 9]]))),
  ),
  ...[1, 9].map((queries) =>
    sample(
      "grouped heads, with a bias and padding",
      [[2, 4, queries, 5], ...Array(2).fill([2, 2, 13, 5]), [4, queries, 13], [2, 1, 1, 13]],
      (q, k, v, bias, noise) => q.attention(k, v, { bias, mask: hiding(noise), causal: true }),
    ),
  ),
  sample(
    "a transposed bias that hides",
    [...operands([2], 140, 70, 4), [70, 140]],
    (q, k, v, bias) => attend({ bias: bias.maskedFill(bias.gt(0), -Infinity).t() })(q, k, v),
  ),
  sample("a causal bias", [...operands([], 140, 140, 4), [140, 140]], (q, k, v, bias) =>
    q.attention(k, v, { bias, causal: true }),
  ),
  sample("rows with nothing visible", [...operands([2], 40, 3, 4), [40, 3]], (q, k, v, noise) =>
    q.scaledDotProductAttention(k, v, hiding(noise)),
  ),
];

module.exports = [{ commands: ["ATTENTION", "ATTENTION_BACKWARD"], samples }];
