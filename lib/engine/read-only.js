"use strict";
// `.value` of a tensor on a GPU is a copy. It refuses writes, which would otherwise be lost.

const { failure } = require("./errors");

/** @import { MemoryBuffer } from "../types" */

const WRITERS = new Set(["set", "fill", "sort", "reverse", "copyWithin", "buffer"]);

/** @returns {never} */
function refuse() {
  const advice = 'Assign a whole array to .value, call replace(), or work on .to("cpu").';
  throw failure("DEVICE", "value", `for a tensor on a GPU this is a read-only copy. ${advice}`);
}

/**
 * @param {MemoryBuffer} array
 * @returns {MemoryBuffer}
 */
function readOnly(array) {
  /** @type {(argument: unknown) => unknown} Callbacks are handed the array itself, too. */
  const guarded = (argument) =>
    typeof argument === "function"
      ? (/** @type {unknown[]} */ ...given) =>
          argument(...given.map((it) => (it === array ? view : it)))
      : argument;
  const view = new Proxy(array, {
    set: refuse,
    defineProperty: refuse,
    get(_, key) {
      if (typeof key === "string" && WRITERS.has(key)) refuse();
      const member = Reflect.get(array, key);
      if (typeof member !== "function" || key === "constructor") return member;
      return (/** @type {unknown[]} */ ...args) => {
        const result = member.apply(array, args.map(guarded));
        if (result === array) return view;
        return key === "subarray" ? readOnly(result) : result;
      };
    },
  });
  return view;
}

module.exports = { readOnly };
