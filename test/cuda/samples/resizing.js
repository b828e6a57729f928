"use strict";

const { ALL_DTYPES, sample } = require("./common");

const IMAGES = [2, 3, 13, 20];

const resized = (shape, options, settings) =>
  sample(JSON.stringify(options), [shape], (x) => x.interpolate(options), settings);

const interpolations = [
  resized(IMAGES, { scaleFactor: 2, mode: "bilinear" }),
  resized(IMAGES, { size: [5, 47], mode: "bilinear" }),
  resized(IMAGES, { size: [30, 1], mode: "bilinear", alignCorners: true }),
  resized(IMAGES, { scaleFactor: [2.3, 0.35] }, { dtypes: ALL_DTYPES }),
  resized([2, 2, 1], { size: 9, mode: "linear" }),
];

const counted = [
  sample("nonzero", [[7, 31, 9]], (x) => x.gt(0).nonzero(), { dtypes: ALL_DTYPES }),
  sample("maskedSelect", [[40_001]], (x) => [x.maskedSelect(x.gt(1)), x.maskedSelect(x.gt(9))]),
  sample("repeatInterleave", [[4, 5]], (x) => x.repeatInterleave([2, 0, 0, 40, 0], 1)),
];

module.exports = [
  { commands: ["RESAMPLE", "RESAMPLE_BACKWARD"], samples: interpolations },
  { commands: ["REPEAT_POSITIONS"], samples: counted },
];
