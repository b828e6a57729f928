"use strict";

const { autograd } = require("catniff-native");
const { ALL_DTYPES, REALS, sample, withSpecialValues } = require("./common");

const IMAGES = [2, 3, 13, 20];

/** The same numbers rounded, with their gradient, which then shows where each tie went. */
const tied = (x) => x.add(x.detach().round().sub(x.detach()));

const maxPool = (shape, ...settings) =>
  sample(`maxPool2d ${JSON.stringify(settings)}`, [shape], (x) => tied(x).maxPool2d(...settings), {
    dtypes: REALS,
    exact: true,
  });

const maxima = [
  sample("with a tangent", [IMAGES, IMAGES], (x, tangent) => [
    x.maxPool2d(2),
    autograd.jvp((it) => it.maxPool2d(3, 2, 1), x.detach(), tangent.detach())[1],
  ]),
  maxPool([8, 16, 28, 28], 2),
  maxPool([3, 7, 9], 2, 2, 0, 1, true),
  maxPool(IMAGES, 3, 1, 1),
  maxPool(IMAGES, [2, 3], [3, 1], [1, 0], [2, 3], true),
  maxPool([2, 20, 45], [17, 18], 2, 3),
  maxPool([2, 1, 1], 2, 1, 1, 2),
  sample("any dtype", [IMAGES], (x) => x.maxPool2d(2), { dtypes: ALL_DTYPES, exact: true }),
  sample("special values", [IMAGES], (x) => withSpecialValues(x).maxPool2d(3, 2, 1)),
];

const averages = [
  ...[
    [2],
    [3, 1, 1],
    [3, 2, 1, true],
    [[4, 3], [3, 2], [2, 1], true, false],
    [2, 3, 0, false, true, 5],
  ].map((settings) =>
    sample(`avgPool2d ${JSON.stringify(settings)}`, [IMAGES], (x) => x.avgPool2d(...settings)),
  ),
  ...[1, [5, 7], [13, 4], [20, 33]].map((size) =>
    sample(`adaptiveAvgPool2d [${size}]`, [IMAGES], (x) => x.adaptiveAvgPool2d(size)),
  ),
];

module.exports = [
  { commands: ["MAX_POOL", "MAX_POOL_PICK", "MAX_POOL_BACKWARD"], samples: maxima },
  { commands: ["AVG_POOL", "AVG_POOL_BACKWARD"], samples: averages },
];
