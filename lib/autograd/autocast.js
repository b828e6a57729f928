"use strict";
// Whether products may round their factors to bfloat16. A node of the graph remembers the setting.

const { callSynchronously, flag } = require("../engine/checks");
const { native } = require("../engine/native");
const { requireOptions } = require("../engine/options");

const OP = "autocast";

let autocasting = false;

function isAutocasting() {
  return autocasting;
}

/**
 * @template T
 * @param {boolean} enabled
 * @param {() => T} fn
 */
function withAutocast(enabled, fn) {
  const outer = autocasting;
  native.setAutocast((autocasting = enabled));
  try {
    return fn();
  } finally {
    native.setAutocast((autocasting = outer));
  }
}

/**
 * @template T
 * @param {() => T} fn
 * @param {{ enabled?: boolean }} [options]
 */
function autocast(fn, options = {}) {
  requireOptions(OP, options, ["enabled"]);
  flag(OP, "enabled", options.enabled);
  return withAutocast(Boolean(options.enabled ?? true), () => callSynchronously(OP, fn));
}

module.exports = { autocast, isAutocasting, withAutocast };
