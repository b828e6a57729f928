"use strict";
// Drops tensors in each way that needs its own kind of collection, and prints what that held at
// most, as JSON. With "worker", it does so in a worker that is told nothing of the process's flags.

const { Worker, isMainThread } = require("node:worker_threads");

const MB = 2 ** 20;

function run() {
  const { Tensor, memoryStats } = require("catniff-native");
  const peakMb = () => memoryStats().peakBytes / MB;
  const ones = Tensor.ones([MB / 4], { dtype: "int32" });

  for (let i = 0; i < 400; i++) Tensor.empty([MB / 4]);
  const youngMb = peakMb();

  // These live long enough to grow old.
  const recent = [];
  for (let i = 0; i < 1200; i++) recent[i % 40] = ones.mul(i);
  const kept = recent.map((tensor) => tensor.max().val());
  console.log(JSON.stringify({ youngMb, oldMb: peakMb(), kept }));
}

if (isMainThread && process.argv[2] === "worker") new Worker(__filename, { execArgv: [] });
else run();
