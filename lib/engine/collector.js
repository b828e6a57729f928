"use strict";
// Gives the engine's collection policy (src/binding/collector.c) its access to V8.

const v8 = require("node:v8");
const vm = require("node:vm");

const SCAVENGE = 0;
const COLLECT_FULLY = 1;
const ATTEMPTS = 8;
const MINOR = { type: "minor" };

/** @typedef {(options?: { type: string }) => void} Collect */

/** @type {Collect | null | undefined} Null once it has proved unavailable. */
let collect;

/** Takes `gc` from a new context, so that the script's own globals do not change. */
function obtainCollect() {
  /** @returns {Collect | undefined} */
  const fromNewContext = () => vm.runInNewContext("globalThis.gc");
  try {
    let found = fromNewContext();
    // The flag is shared by all threads, and another may clear it just after we set it.
    for (let attempt = 0; !found && attempt < ATTEMPTS; attempt++) {
      v8.setFlagsFromString("--expose-gc");
      found = fromNewContext();
      v8.setFlagsFromString("--no-expose-gc");
    }
    return found ?? null;
  } catch {
    // Memory then follows V8's own collections.
    return null;
  }
}

/**
 * @param {number} request One of the constants above; any other asks for the heap's size.
 * @returns {number}
 */
function answerCollector(request) {
  if (request !== SCAVENGE && request !== COLLECT_FULLY) {
    return v8.getHeapStatistics().used_heap_size;
  }
  if (collect === undefined) collect = obtainCollect();
  if (request === SCAVENGE) collect?.(MINOR);
  else collect?.();
  return 0;
}

module.exports = { answerCollector };
