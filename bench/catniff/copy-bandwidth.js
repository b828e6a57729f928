"use strict";

// Usage: copy-bandwidth.js DEVICE BYTES
// Prints the bytes read plus written a second by on-device copies that move BYTES in all.

const { Tensor, cuda } = require("catniff-native");

const COPIES = 20;
const ROUNDS = 5;

const [device, bytes] = process.argv.slice(2);
const source = Tensor.ones([Math.ceil(Number(bytes) / 8)], { device });
let best = Infinity;
for (let round = 0; round < ROUNDS; round++) {
  const start = performance.now();
  for (let copy = 0; copy < COPIES; copy++) source.clone().dispose();
  cuda.synchronize(device);
  best = Math.min(best, (performance.now() - start) / 1000);
}
console.log((COPIES * Number(bytes)) / best);
