"use strict";

// A worker's half of the protocol that ../worker-process.js describes.

const fs = require("node:fs");
const { Tensor } = require("catniff-native");
const { finishWork } = require("./device");

const STDIN = 0;
const STDOUT = 1;
const CHECKED_ELEMENTS = 256;
// A prime, so that the checked elements do not all fall in one column.
const CHECK_STRIDE = 104729;
const IDLE_POLL_MS = 10;
const MAX_IDLE_POLLS = 50;

/** @returns {Generator<import("../worker-process").Request>} */
function* requests() {
  const chunk = Buffer.alloc(256);
  let pending = "";
  for (let length; (length = fs.readSync(STDIN, chunk)) > 0;) {
    const lines = (pending + chunk.toString("utf8", 0, length)).split("\n");
    pending = lines.pop() ?? "";
    for (const line of lines) yield JSON.parse(line);
  }
}

/** Pool threads spin for a while after their last task, which would slow the next side's turn. */
function waitUntilIdle() {
  const neverNotified = new Int32Array(new SharedArrayBuffer(4));
  for (let poll = 0; poll < MAX_IDLE_POLLS; poll++) {
    const before = process.cpuUsage();
    Atomics.wait(neverNotified, 0, 0, IDLE_POLL_MS);
    const { user, system } = process.cpuUsage(before);
    if ((user + system) / 1000 < IDLE_POLL_MS / 10) return;
  }
}

/** @param {object} message */
function reply(message) {
  waitUntilIdle();
  fs.writeSync(STDOUT, `${JSON.stringify(message)}\n`);
}

/**
 * A few numbers that another library's result can be compared with.
 * @param {Tensor} result
 * @param {boolean} [isRandom]
 */
function fingerprint(result, isRandom) {
  if (isRandom) return [result, result.square()].map((power) => Number(power.mean().val()));
  const { numel } = result;
  const length = Math.min(numel, CHECKED_ELEMENTS);
  const positions = Array.from({ length }, (_, i) => (i * CHECK_STRIDE) % numel);
  const checked = result.reshape([numel]).index(new Tensor(positions, { dtype: "int32" }));
  return /** @type {number[]} */ (checked.val());
}

/**
 * A function of its own, so that the result, and its graph, are gone before the next step.
 * @param {() => Tensor} step
 * @param {boolean} [isRandom]
 */
function check(step, isRandom) {
  return { values: fingerprint(step(), isRandom) };
}

/**
 * @param {() => Tensor} step
 * @param {number} seconds
 * @param {number} rssBefore
 */
function time(step, seconds, rssBefore) {
  const start = performance.now();
  let steps = 0;
  let elapsed;
  do {
    step();
    steps++;
    elapsed = (performance.now() - start) / 1000;
  } while (elapsed < seconds);
  finishWork();
  elapsed = (performance.now() - start) / 1000;
  const addedRssBytes = process.resourceUsage().maxRSS * 1024 - rssBefore;
  return { steps, seconds: elapsed, addedRssBytes };
}

module.exports = { check, reply, requests, time };
