"use strict";

const LARGE_NEGATIVE = -1e30;

/**
 * Makes `require("catniff-native")` give the original catniff, so that the same workloads and the
 * GPT example run on it unchanged.
 * @param {string} folder
 */
function substituteOriginal(folder) {
  const entry = require.resolve(folder);
  const { prototype } = require(entry).Tensor;
  require.cache[require.resolve("catniff-native")] = require.cache[entry];

  // It fills by multiplying with the mask, so -Infinity turns all of causal attention into NaN.
  // A finite fill costs the same and gives a loss that can be checked.
  const { maskedFill } = prototype;
  prototype.maskedFill = function (/** @type {unknown} */ mask, /** @type {number} */ value) {
    return maskedFill.call(this, mask, Math.max(value, LARGE_NEGATIVE));
  };
}

module.exports = { substituteOriginal };
