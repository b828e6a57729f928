"use strict";
// A download's progress, on standard error.

/** Smaller files are over before a line could be read. */
const LEAST_BYTES = 5e6;

/** @param {number} bytes */
const megabytes = (bytes) => (bytes / 1e6).toFixed(1);

/**
 * A terminal gets one line that changes, and a log gets a line for each tenth.
 * @param {string} repository
 * @returns {(progress: import("../../types/models").Progress) => void}
 */
function progressPrinter(repository, stream = process.stderr) {
  let last = "";
  return ({ file, loaded, total }) => {
    if ((total ?? loaded) < LEAST_BYTES) return;
    const steps = stream.isTTY ? 100 : 10;
    const mark = `${file} ${Math.floor(total ? (steps * loaded) / total : (steps * loaded) / 1e9)}`;
    if (mark === last) return;
    last = mark;
    const line = `Downloading ${repository}/${file}: ${megabytes(loaded)}`;
    const end = stream.isTTY && loaded !== total ? "\r" : "\n";
    stream.write(`${line}${total ? ` of ${megabytes(total)}` : ""} MB${end}`);
  };
}

module.exports = { progressPrinter };
