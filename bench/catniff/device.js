"use strict";

// Where the workloads put their tensors. The worker chooses it before it builds one.

const library = require("catniff-native");

const target = { device: "cpu" };

/** Waits for a GPU, so that a timer covers the work and not only its launch. */
function finishWork() {
  if (target.device !== "cpu") library.cuda.synchronize(target.device);
}

module.exports = { finishWork, target };
