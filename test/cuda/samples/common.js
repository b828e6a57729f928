"use strict";

const { Tensor } = require("catniff-native");
const { DTYPES: ALL_DTYPES } = require("../../support/dtypes");

const REALS = ["float32", "float64"];

function sample(name, shapes, run, options = {}) {
  return { name: `${name} ${JSON.stringify(shapes)}`, shapes, run, ...options };
}

/** Puts NaN and both infinities among numbers that lie in [-2, 2]. */
function withSpecialValues(x) {
  return x
    .maskedFill(x.gt(1.9), NaN)
    .maskedFill(x.lt(-1.8), -Infinity)
    .maskedFill(x.abs().lt(0.1), Infinity);
}

function inTraining(run) {
  Tensor.training = true;
  try {
    return run();
  } finally {
    Tensor.training = false;
  }
}

module.exports = { ALL_DTYPES, REALS, inTraining, sample, withSpecialValues };
