"use strict";
// A script's own backends. One may follow catniff 0.9.3 (`create` and `transfer`) or 0.4.0 (`to`,
// and any single ops).

const { failure, show } = require("../engine/errors");
const { noticeBackend } = require("./dispatch");

/** @import { Backend } from "../types" */

/**
 * `Tensor.backends`.
 * @extends {Map<string, Backend>}
 */
class Registry extends Map {
  /** @param {Record<string, Backend>} [builtIn] */
  constructor(builtIn = {}) {
    super();
    for (const [name, backend] of Object.entries(builtIn)) super.set(name, backend);
  }

  /**
   * @param {string} name
   * @param {Backend} backend
   */
  set(name, backend) {
    noticeBackend();
    return super.set(name, backend);
  }
}

/**
 * The method that copies a tensor to the backend's device, under either of its names.
 * @param {Backend} backend
 */
function transferOf(backend) {
  return backend.transfer || backend.to;
}

/**
 * A backend in the style of 0.9.3 needs create() to take a tensor in place. One of 0.4.0 has none.
 * @param {string} op
 * @param {Backend} backend
 * @param {string} name
 */
function requireCreate(op, backend, name) {
  if (!backend.create && backend.transfer && !backend.to)
    throw failure("DEVICE", op, `the backend for ${show(name)} has no create().`);
}

module.exports = { Registry, requireCreate, transferOf };
