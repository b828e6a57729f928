"use strict";
// Computations to compare between the CPU and the device, in groups. A group names the commands
// that its samples reach. A sample runs in each of its `dtypes`: by default, in the three floats.

const groups = [
  ...require("./elementwise"),
  ...require("./rows"),
  ...require("./products"),
  ...require("./recurrence"),
  ...require("./spatial"),
  ...require("./indexing"),
  ...require("./generated"),
];

const dtypesOf = (sample) => sample.dtypes ?? ["float16", "float32", "float64"];

module.exports = { dtypesOf, groups };
