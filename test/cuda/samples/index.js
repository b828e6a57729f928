"use strict";
// Computations to compare between the CPU and the device, in groups. A group names the commands
// that its samples reach. A sample runs in each of its `dtypes`: by default, in every float.

const { FLOATS } = require("../../support/dtypes");

const groups = [
  ...require("./elementwise"),
  ...require("./rows"),
  ...require("./scans"),
  ...require("./products"),
  ...require("./attention"),
  ...require("./recurrence"),
  ...require("./spatial"),
  ...require("./indexing"),
  ...require("./resizing"),
  ...require("./linalg"),
  ...require("./generated"),
];

const dtypesOf = (sample) => sample.dtypes ?? FLOATS;

module.exports = { dtypesOf, groups };
