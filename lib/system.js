"use strict";
// What the engine runs on, and how much memory it holds.

const { checked, native } = require("./native");

const CPU = 0;

function getNumThreads() {
  return native.threadCount();
}

/** @param {number} count */
function setNumThreads(count) {
  checked("setNumThreads", native.setThreadCount(count));
}

/** @returns {import("./types").Info} */
function info() {
  return { simd: native.simdName(), blas: native.blasName(), threads: getNumThreads() };
}

/** @returns {import("./types").MemoryStats} */
function memoryStats() {
  const stats = new Float64Array(4);
  native.memoryStats(CPU, stats);
  const [liveBytes, pooledBytes, peakBytes, tensors] = stats;
  return { liveBytes, pooledBytes, peakBytes, tensors };
}

module.exports = { getNumThreads, info, memoryStats, setNumThreads };
