"use strict";
// Gets V8's `gc` function where that is safe. Setting a flag once they are frozen ends the process.

const v8 = require("node:v8");
const vm = require("node:vm");

const ATTEMPTS = 8;
const FREEZING_FLAG = /^--?freeze[-_]flags[-_]after[-_]init\b/;

/** @typedef {(options?: { type: string }) => void} Gc */

/** @param {string[]} options */
const freezes = (options) => options.some((option) => FREEZING_FLAG.test(option));

/** What can be told at no cost. NW.js always freezes them. */
function flagsAreKnownFrozen() {
  return "nw" in process.versions || freezes(process.execArgv);
}

function flagsAreFrozen() {
  if (flagsAreKnownFrozen()) return true;
  if (process.versions.deno) return false;
  // A worker can be given an execArgv of its own, but the flags are the whole process's.
  const { isMainThread } = require("node:worker_threads");
  return !isMainThread && freezes(require("./platform").reportHeader().commandLine);
}

/**
 * A script may have a global of its own by that name.
 * @param {unknown} value
 */
function asGc(value) {
  const isBuiltIn = typeof value === "function" && /^function gc\(\) {\s*\[native/.test(`${value}`);
  return isBuiltIn ? /** @type {Gc} */ (value) : undefined;
}

/** Takes it from a new context, so that the script's own globals do not change. */
function exposeGc() {
  const fromNewContext = () => asGc(vm.runInNewContext("globalThis.gc"));
  let gc = fromNewContext();
  // The flag is shared by all threads, and another may clear it just after we set it.
  for (let attempt = 0; !gc && attempt < ATTEMPTS; attempt++) {
    v8.setFlagsFromString("--expose-gc");
    gc = fromNewContext();
    v8.setFlagsFromString("--no-expose-gc");
  }
  return gc;
}

function adviseExposingGc() {
  const flag = "nw" in process.versions ? "--js-flags=--expose-gc" : "--expose-gc";
  process.emitWarning(
    "catniff-native: V8's flags are frozen, so dropped tensors are found in a slower way. " +
      `Start the program with ${flag}, or free them with tidy() or dispose().`,
    { code: "CATNIFF_FROZEN_FLAGS" },
  );
}

/** @returns {Gc | undefined} */
function findGc() {
  const gc = asGc(globalThis.gc);
  // Whether Chromium has frozen the flags cannot be told from here.
  if (gc || process.versions.electron) return gc;
  if (flagsAreFrozen()) return void adviseExposingGc();
  try {
    return exposeGc();
  } catch {
    // A host may refuse to set flags, or to make contexts.
    return undefined;
  }
}

module.exports = { findGc, flagsAreKnownFrozen };
