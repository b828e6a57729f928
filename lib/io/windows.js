"use strict";
// Where files on Windows differ: some names are not allowed, and a file that is open is in the way.

const { basename } = require("node:path");

/** A file that is open elsewhere gives any of these, and a lack of rights gives the first too. */
const IN_USE = ["EPERM", "EACCES", "EBUSY"];
const LONGEST_PAUSE_MS = 100;

/** @type {[RegExp, string][]} Node can make some of these, which other programs then cannot open. */
const NAME_RULES = [
  [/[<>:"|?*]|[^ -\uffff]/, 'has < > : " | ? * or a control character'],
  [/[. ]$/, "ends in a dot or a space"],
  [/^(CON|PRN|AUX|NUL|(COM|LPT)[1-9¹²³]) *(\.|$)/i, "is a device's, as CON, AUX and NUL are"],
];

function isWindows() {
  return process.platform === "win32";
}

/** @param {string} path */
function requireAllowedName(path) {
  const broken = isWindows() && NAME_RULES.find(([pattern]) => pattern.test(basename(path)));
  if (broken) throw new Error(`Windows allows no file name that ${broken[1]}`);
}

/** @param {any} error */
function mayBeInUse(error) {
  return isWindows() && IN_USE.includes(error?.code);
}

/**
 * Repeats a step for as long as a reader, an indexer or a virus scanner is likely to hold its file.
 * @template T
 * @param {() => T} step
 * @param {number} seconds
 */
function whenFree(step, seconds = 1) {
  const deadline = performance.now() + 1000 * seconds;
  for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return step();
    } catch (error) {
      if (!mayBeInUse(error) || performance.now() >= deadline) throw error;
    }
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, pause);
  }
}

module.exports = { isWindows, mayBeInUse, requireAllowedName, whenFree };
