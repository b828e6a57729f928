"use strict";
// Linear algebra. Most programs use none, so it is loaded on the first call.

/** @import { linalg as Linalg } from "../types" */

/**
 * @param {keyof typeof Linalg} name
 * @returns {any}
 */
function lazily(name) {
  const call = (/** @type {unknown[]} */ ...args) => require("./ops").ops[name](...args);
  return Object.defineProperty(call, "name", { value: name });
}

/** @type {typeof Linalg} */
const linalg = {
  solve: lazily("solve"),
  solveTriangular: lazily("solveTriangular"),
  inv: lazily("inv"),
  slogdet: lazily("slogdet"),
  lstsq: lazily("lstsq"),
  cholesky: lazily("cholesky"),
  qr: lazily("qr"),
  eigh: lazily("eigh"),
  svd: lazily("svd"),
};

module.exports = { linalg };
