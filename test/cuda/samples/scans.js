"use strict";

const { ALL_DTYPES, sample, withSpecialValues } = require("./common");

// A thread sums 32 elements, so these lengths take from one to four levels.
const scans = [
  ...[[5, 31], [3, 32], [3, 33], [2, 1025], [40_001]].map((shape) =>
    sample("cumsum", [shape], (x) => x.cumsum(-1)),
  ),
  sample("cumsum across lines", [[3, 70, 37]], (x) => [x.cumsum(0), x.cumsum(1)]),
  sample("cumsum in any dtype", [[4, 50]], (x) => x.cumsum(1), { dtypes: ALL_DTYPES }),
  sample("cumsum of special values", [[9, 40]], (x) => withSpecialValues(x).cumsum(1)),
];

const products = [
  ...[
    [3, 33],
    [5, 31],
    [2, 1025],
  ].map((shape) => sample("cumprod", [shape], (x) => x.cumprod(-1), { range: [0.98, 1.02] })),
  sample("cumprod with zeros", [[70, 9]], (x) => x.maskedFill(x.gt(1.09), 0).cumprod(0), {
    range: [0.9, 1.1],
  }),
];

module.exports = [
  { commands: ["CUMSUM"], samples: scans },
  { commands: ["LINEAR_SCAN"], samples: products },
];
