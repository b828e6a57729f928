"use strict";

const fs = require("node:fs");

const NOT_RECORDS = ["index.js", "sizes.js"];

/**
 * One record describes one Tensor method, and drives all of its tests.
 *
 * @typedef {object} OpRecord
 * @property {string} name
 * @property {(draw: object) => unknown[]} sample The receiver and the arguments of a small call.
 *   `tensor(shape, domain)` stands for each tensor.
 * @property {(draw: object) => unknown[]} [large] The same, at sizes around a kernel's boundaries.
 * @property {(draw: object) => unknown[]} [smooth] Replaces `sample` in gradient checks.
 * @property {Function} reference The op on plain arrays, in float64. Its result may name a
 *   `resultDtype`; otherwise the operands' dtypes are promoted.
 * @property {[string, Function, RegExp][]} [bad] Calls that must fail: the code, a function that
 *   gets a maker of tensors by shape, and what the message must mention.
 * @property {Function} [call] How to run the op, if not as a method.
 * @property {(promoted: string, ...args: any[]) => string} [dtypeFor] The result's, if not the
 *   promoted one. It also gets the arguments after the receiver.
 * @property {string[]} [dtypes] All nine by default.
 * @property {boolean} [oneDtype] Intermediate results are rounded, so mixing dtypes is left out.
 * @property {boolean} [exact] No rounding error is allowed.
 * @property {boolean} [special] The reference is also right for NaN and infinities.
 * @property {boolean} [kinksAtTies] There is no derivative where two inputs are equal.
 * @property {boolean} [leavesGraph] The result has no gradient.
 * @property {boolean} [elementwise]
 * @property {object} [domain] Where an element-wise op is defined. Its CUDA samples stay there too.
 * @property {boolean} [usesGemm]
 */

/** @type {OpRecord[]} */
module.exports = fs
  .readdirSync(__dirname, { recursive: true })
  .filter((name) => name.endsWith(".js") && !NOT_RECORDS.includes(name))
  .flatMap((name) => require(`./${name}`));
