"use strict";

// Float32 sums taken in a different order stay well inside this.
const DEFAULT_TOLERANCE = 1e-4;

/**
 * Finds where two fingerprints differ. An element near zero is judged against the typical
 * magnitude, since cancellation leaves it with the rounding error of its larger terms.
 * @param {(number | null)[]} ours null stands for NaN or an infinity, which never agree
 * @param {(number | null)[]} theirs
 * @param {number} [tolerance]
 * @returns {string | undefined} the first difference, in words
 */
function findDisagreement(ours, theirs, tolerance = DEFAULT_TOLERANCE) {
  if (ours.length !== theirs.length) return `${ours.length} values against ${theirs.length}`;
  const magnitudes = theirs.map((value) => Math.abs(value ?? 0));
  const typical = magnitudes.reduce((sum, value) => sum + value, 0) / magnitudes.length;
  for (let i = 0; i < ours.length; i++) {
    const a = ours[i] ?? NaN;
    const b = theirs[i] ?? NaN;
    const agree = Math.abs(a - b) <= tolerance * (magnitudes[i] + typical);
    if (!agree) return `value ${i} is ${a} against ${b}`;
  }
  return undefined;
}

module.exports = { findDisagreement };
