"use strict";
// The hook through which a script's backend takes over single ops, as in catniff 0.4.0. A method
// that allows it begins: `if (isTakenOver(name, this)) return runOnBackend(name, this, arguments)`.

const { backendOf } = require("../engine/devices");
const { handleOf } = require("../engine/handle");
const { OPS } = require("../engine/ops");

/** @import { Tensor } from "../types" */

/** Until a script has a backend of its own, the hook costs one test of this. */
let hasBackends = false;

function noticeBackend() {
  hasBackends = true;
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @returns {any}
 */
function backendFor(op, tensor) {
  return backendOf(handleOf(op, tensor));
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 */
function isTakenOver(op, tensor) {
  return hasBackends && OPS[op].backend && typeof backendFor(op, tensor)?.[op] === "function";
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {Iterable<unknown>} args
 * @returns {Tensor}
 */
function runOnBackend(op, tensor, args) {
  return backendFor(op, tensor)[op](tensor, ...args);
}

module.exports = { isTakenOver, noticeBackend, runOnBackend };
