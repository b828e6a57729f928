"use strict";
// How much memory a file may ask for. Deflated data, and tensors that repeat one storage's
// elements, can be far larger than the file that holds them.

/** No deflate stream grows by more than this factor. */
const GREATEST_INFLATION = 1032;
const ALWAYS_ALLOWED_BYTES = 2 ** 30;
const MAX_GROWTH = 100;

/**
 * @param {number} bytes
 * @param {number} fileSize
 * @returns {string | undefined} The problem, if there is one.
 */
function excessOf(bytes, fileSize) {
  if (bytes <= Math.max(ALWAYS_ALLOWED_BYTES, MAX_GROWTH * fileSize)) return undefined;
  return (
    `its ${fileSize} bytes would expand to ${bytes}, but the limit is 1 GiB, ` +
    `or ${MAX_GROWTH} times a file's size if that is more`
  );
}

/**
 * @param {import("./file").InputFile} file
 * @param {number} bytes All that will be made from it.
 */
function limitExpansion(file, bytes) {
  const problem = excessOf(bytes, file.size);
  if (problem) throw file.refusal(`${problem}.`);
}

module.exports = { GREATEST_INFLATION, excessOf, limitExpansion };
