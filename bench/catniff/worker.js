"use strict";

// Runs one workload for ../worker-process.js, which describes the protocol. It blocks on stdin
// instead of returning to the event loop, so no garbage is collected for free between turns.

const { substituteOriginal } = require("./original");

/** @type {import("../worker-process").Job} */
const job = JSON.parse(process.argv[2]);

// This must come before anything loads the library.
if (job.library) substituteOriginal(job.library);
if (job.addon) {
  require(job.addon);
  require.cache[require("../../lib/engine/addon").BUILT_ADDON] = require.cache[job.addon];
}
const library = require("catniff-native");
const { target } = require("./device");
const models = require("./models");
const { check, reply, requests, time } = require("./protocol");
const { stepOf } = require("./step");
/** @typedef {import("catniff-native").Tensor} Tensor */
/** @type {Record<string, (config: any) => () => Tensor>} */
const kernels = require("./kernels");

if (job.threads && !job.library) library.setNumThreads(job.threads);
target.device = job.device ?? "cpu";
const gpu = target.device === "cpu" ? undefined : library.cuda.deviceName(target.device);
reply(job.library ? {} : { ...library.info(), gpu });

if (job.workload) {
  const { kind, config, isRandom, hasDropout, autocast } = job.workload;
  const rssBefore = process.memoryUsage.rss();
  const plain =
    kind in models
      ? stepOf(models[kind](config), { mixesPrecision: autocast })
      : kernels[kind](config);
  const step = job.compile ? library.compile(plain) : plain;
  for (const request of requests()) {
    if (hasDropout) library.Tensor.training = request.do !== "check";
    reply(request.do === "check" ? check(step, isRandom) : time(step, request.seconds, rssBefore));
  }
}
