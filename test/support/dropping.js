"use strict";

const DROPPING_PROGRAM = require.resolve("../runtime/dropping-program");

/** Checks a finished run of that program, and gives the codes of its warnings. */
function expectFlatMemory({ status, stdout, stderr }, { mostOldMb = 250 } = {}) {
  expect({ status, stderr }).toEqual({ status: 0, stderr });
  const { youngMb, oldMb, kept } = JSON.parse(stdout);
  expect(youngMb).toBeLessThan(150);
  expect(oldMb).toBeLessThan(mostOldMb);
  expect(kept).toEqual(Array.from({ length: 40 }, (_, i) => 1160 + i));
  return stderr.match(/CATNIFF_\w+/g) ?? [];
}

module.exports = { DROPPING_PROGRAM, expectFlatMemory };
