"use strict";
// What the engine runs on, and how much memory it holds.

const { CPU_NUMBER } = require("../engine/devices");
const { checked, native } = require("../engine/native");

function getNumThreads() {
  return native.threadCount();
}

/** @param {number} count */
function setNumThreads(count) {
  checked("setNumThreads", native.setThreadCount(count));
}

/** @returns {import("../types").Info} */
function info() {
  return {
    simd: native.simdName(),
    blas: native.blasName(),
    bfloat16: native.bfloat16Name(),
    threads: getNumThreads(),
  };
}

/**
 * @param {number} deviceNumber
 * @returns {import("../types").MemoryStats}
 */
function memoryStatsOf(deviceNumber) {
  const stats = new Float64Array(4);
  native.memoryStats(deviceNumber, stats);
  const [liveBytes, pooledBytes, peakBytes, tensors] = stats;
  return { liveBytes, pooledBytes, peakBytes, tensors };
}

function memoryStats() {
  return memoryStatsOf(CPU_NUMBER);
}

module.exports = { getNumThreads, info, memoryStats, memoryStatsOf, setNumThreads };
