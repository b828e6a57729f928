"use strict";
// Lets one script run alone or under mpirun, where rank 0 speaks for all.

const { Tensor, cuda, info } = require("catniff-native");
const { allReduce, init } = require("catniff-native/distributed");
const { printable } = require("./program");

function isLeader() {
  return init().rank === 0;
}

/** @param {string} text */
function say(text) {
  if (isLeader()) console.log(printable(text));
}

/**
 * Ranks that went by their own clocks or signals would part ways, so they decide by this. Every rank
 * must call it.
 * @param {"mean" | "max"} op
 * @param {number} value
 */
function overRanks(op, value) {
  return Number(allReduce(new Tensor(value, { dtype: "float64" }), op).val());
}

/**
 * @param {string} device
 * @param {boolean} [bf16]
 */
function describeHardware(device, bf16) {
  const { simd, blas, bfloat16, threads } = info();
  const gemm = bf16 ? `${blas}, bfloat16 ${bfloat16}` : blas;
  const { worldSize } = init();
  const hardware =
    device === "cpu" ? `SIMD ${simd}, GEMM ${gemm}, threads ${threads}` : cuda.deviceName(device);
  return `${device} (${hardware})${worldSize > 1 ? `, on each of ${worldSize} ranks` : ""}`;
}

module.exports = { describeHardware, isLeader, overRanks, say };
