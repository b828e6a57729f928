"use strict";

const fs = require("node:fs");

/** In bytes. On Linux, resourceUsage() would start from the peak of the process that started this one. */
function peakRss() {
  if (process.platform !== "linux") return 1024 * process.resourceUsage().maxRSS;
  return 1024 * /VmHWM:\s*(\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"))[1];
}

module.exports = { peakRss };
