"use strict";
// Gives the engine's collection policy (src/binding/collector.c) the means to collect garbage.

const v8 = require("node:v8");

const { findGc, flagsAreKnownFrozen } = require("./gc");

const MB = 2 ** 20;
/** V8 starts marking when external memory is 64 MB above its low since the last full collection. */
const MARKING_TRIGGER_BYTES = 65 * MB;
const MINOR = { type: "minor" };

/** About 120 kB. V8 keeps an array of over 128 kB outside the nursery. */
const FILLER_LENGTH = 15_000;
const FILLER_BYTES = 8 * FILLER_LENGTH;
const SMALL_NURSERY_BYTES = 2 * MB;
/** V8 scavenges before it allocates a buffer, if the young ones have 64 MB. */
const YOUNG_BUFFER_BYTES = 65 * MB;
const MOST_FILLED_BYTES = 256 * MB;
/** A full collection takes as long as filling this many times the heap's size. */
const FILLS_PER_FULL_COLLECTION = 8;

/**
 * The first three give the bytes of external memory that the engine must then report and take
 * back, since only Node-API can do that.
 * @typedef {object} Collector
 * @property {() => number | void} scavenge
 * @property {() => number | void} collectFully
 * @property {() => number} mark Gives 0 if the runtime cannot be made to mark in steps.
 * @property {() => number} heapBytes
 */

const v8HeapBytes = () => v8.getHeapStatistics().used_heap_size;

/**
 * @param {import("./gc").Gc} gc
 * @returns {Collector}
 */
function directCollector(gc) {
  return {
    scavenge: () => gc(MINOR),
    collectFully: () => gc(),
    mark: () => MARKING_TRIGGER_BYTES,
    heapBytes: v8HeapBytes,
  };
}

/** Where the filler is put, so that the optimizer cannot leave it out. */
const sink = { filler: /** @type {unknown} */ (null) };

/** Makes garbage until the heap shrinks, and says how many bytes that took. */
function fillNursery() {
  let filled = 0;
  for (let last = 0, used = v8HeapBytes(); used >= last && filled < MOST_FILLED_BYTES;) {
    last = used;
    sink.filler = new Array(FILLER_LENGTH);
    used = v8HeapBytes();
    sink.filler = null;
    filled += FILLER_BYTES;
  }
  return filled;
}

/** From 14.9 on, V8 neither marks for one large buffer nor collects at once for a huge rise. */
function toleratesExternalMemory() {
  const [major, minor] = process.versions.v8.split(".").map(Number);
  return major > 14 || (major === 14 && minor >= 9);
}

/** Makes V8 scavenge for the sake of an array buffer that is never touched. Says whether it did. */
function overdrawBuffers() {
  sink.filler = new ArrayBuffer(YOUNG_BUFFER_BYTES);
  const before = v8HeapBytes();
  sink.filler = null;
  sink.filler = new ArrayBuffer(1);
  return v8HeapBytes() < before;
}

/**
 * Needs no `gc`. V8 scavenges when its nursery is full, and collects everything at once when
 * external memory rises by half of the heap's limit. That also shrinks a nursery that has grown.
 * @param {() => void} [collectAll] A surer way to do the latter.
 * @returns {Collector}
 */
function provokingCollector(collectAll) {
  const heapLimit = v8.getHeapStatistics().heap_size_limit;
  const canOverdraw = toleratesExternalMemory();
  let wasted = 0;
  function collectFully() {
    wasted = 0;
    return collectAll ? collectAll() : heapLimit;
  }
  function scavenge() {
    if (canOverdraw && overdrawBuffers()) return 0;
    wasted += Math.max(0, fillNursery() - SMALL_NURSERY_BYTES);
    return wasted > FILLS_PER_FULL_COLLECTION * v8HeapBytes() ? collectFully() : 0;
  }
  return { scavenge, collectFully, mark: () => MARKING_TRIGGER_BYTES, heapBytes: v8HeapBytes };
}

/** @returns {Collector} */
function bunCollector() {
  // Bundlers would refuse a plain require() of this name.
  const jsc = require("node:module").createRequire(process.execPath)("bun:jsc");
  return {
    scavenge: () => void jsc.edenGC(),
    collectFully: () => void jsc.gcAndSweep(),
    mark: () => 0,
    heapBytes: jsc.heapSize,
  };
}

function chooseCollector() {
  if (process.versions.bun) return bunCollector();
  // Deno's gc is a stand-in that only collects fully. Before 2.8 there is none, and the context
  // that is made to look for one can crash the process at its exit.
  if (process.versions.deno)
    return provokingCollector(toleratesExternalMemory() ? findGc() : undefined);
  const gc = findGc();
  return gc ? directCollector(gc) : provokingCollector();
}

/** Not process.emitWarning(), which waits for the event loop: this loop may never return to it. */
function warnOfGrowth() {
  const message =
    "catniff-native: this runtime does not collect garbage when asked, so a loop's memory may " +
    "grow without limit. Wrap each step in tidy(), or dispose() of its tensors.";
  const code = "CATNIFF_NO_COLLECTOR";
  process.emit("warning", Object.assign(new Error(message), { name: "Warning", code }));
}

/** Chosen at first need, which many scripts never reach, unless there is advice to give now. */
let collector = flagsAreKnownFrozen() ? chooseCollector() : undefined;

/** @type {((collector: Collector) => number | void)[]} In the order of collector.c's requests. */
const ANSWERS = [
  (it) => it.scavenge(),
  (it) => it.collectFully(),
  (it) => it.mark(),
  (it) => it.heapBytes(),
  warnOfGrowth,
];

/** @param {number} request */
function answerCollector(request) {
  return ANSWERS[request]((collector ??= chooseCollector())) ?? 0;
}

module.exports = { answerCollector };
