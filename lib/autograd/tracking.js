"use strict";
// Which derivatives ops look after: the graph, and the tangents of each open level of forward mode.

const { callSynchronously } = require("../engine/checks");
const { native } = require("../engine/native");

/** @import { Handle } from "../engine/handle" */

let recording = true;
/** One bit for each level whose tangents ops carry on. */
let levels = 0;
let detectingNan = false;

function isRecording() {
  return recording;
}

function levelBits() {
  return levels;
}

/** The levels that ops carry on, outermost first. */
function visibleLevels() {
  const found = [];
  for (let level = 0; levels >> level; level++) if ((levels >> level) & 1) found.push(level);
  return found;
}

/**
 * @param {Handle} handle
 * @param {number} level
 */
function hasTangent(handle, level) {
  return native.hasTangent(handle.slot, level) === 1;
}

/**
 * @template T
 * @param {boolean} record
 * @param {number} bits
 * @param {() => T} fn
 */
function withTracking(record, bits, fn) {
  const [wasRecording, outerLevels] = [recording, levels];
  native.setTracking((recording = record), (levels = bits));
  try {
    return fn();
  } finally {
    native.setTracking((recording = wasRecording), (levels = outerLevels));
  }
}

/**
 * @template T
 * @param {boolean} record
 * @param {() => T} fn
 */
function withRecording(record, fn) {
  return withTracking(record, levels, fn);
}

/**
 * As in the engine, the work on a level's tangents sees only the levels outside it.
 * @param {number} level
 * @param {() => void} fn
 */
function outsideLevel(level, fn) {
  withTracking(recording, levels & ((1 << level) - 1), fn);
}

/**
 * Runs `fn` with no graph being recorded.
 * @template T
 * @param {() => T} fn
 */
function noGrad(fn) {
  return withRecording(false, () => callSynchronously("noGrad", fn));
}

/**
 * Runs `fn`, and throws at the first op, derivative or optimizer step that makes a NaN.
 * @template T
 * @param {() => T} fn
 */
function detectAnomaly(fn) {
  const wasDetecting = detectingNan;
  native.detectNan((detectingNan = true));
  try {
    return callSynchronously("detectAnomaly", fn);
  } finally {
    native.detectNan((detectingNan = wasDetecting));
  }
}

module.exports = {
  detectAnomaly,
  hasTangent,
  isRecording,
  levelBits,
  noGrad,
  outsideLevel,
  visibleLevels,
  withRecording,
  withTracking,
};
