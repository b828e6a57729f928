"use strict";
// Ordinary code that could hold too much memory, or stop a server with slow collections.

const { runNode } = require("../support/child");

function costOf(name) {
  const { status, stdout, stderr } = runNode([require.resolve("./memory-programs"), name]);
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return JSON.parse(stdout);
}

test.each([
  ["cat in a loop", 120],
  ["a chain of adds", 120],
  ["a running count of hits", 120],
  ["attention with dropout", 150],
  ["second order through slices", 150],
  ["an LSTM cell whose weight was read", 200],
  ["loading a large tensor", 300],
])("%s adds at most %d MB", (name, limit) => {
  expect(costOf(name).addedMb).toBeLessThanOrEqual(limit);
});

test.each([
  ["keeping the latest loss", 1200],
  ["keeping a few losses, and never awaiting", 1600],
  ["serving large weights", 600],
])("%s beside a large heap forces no full collections, in %d MB", (name, limit) => {
  const { forced, peakMb } = costOf(name);
  expect(forced).toBeLessThanOrEqual(1);
  expect(peakMb).toBeLessThanOrEqual(limit);
});
