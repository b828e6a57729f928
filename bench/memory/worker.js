"use strict";
// Runs one scenario for ./run.js, and reports over the IPC channel.

const { FLAT, MB, SHRINKING, STEPS } = require("./scenarios");

const [name, heapMegabytes] = process.argv.slice(2);

/**
 * Many small objects, since those are what make a full collection slow.
 * @param {number} megabytes
 */
function fillHeap(megabytes) {
  const chunks = [];
  while (process.memoryUsage().heapUsed < megabytes * MB) {
    chunks.push(Array.from({ length: 100_000 }, (_, id) => ({ id, label: [id] })));
  }
  return chunks;
}

if (name in FLAT) {
  const before = process.memoryUsage.rss();
  FLAT[name]();
  process.send?.((process.resourceUsage().maxRSS * 1024 - before) / MB);
} else if (name in SHRINKING) {
  process.send?.(SHRINKING[name]());
} else {
  const ballast = fillHeap(Number(heapMegabytes));
  const step = STEPS[name]();
  process.on("message", (seconds) => {
    const start = performance.now();
    let steps = 0;
    for (; performance.now() - start < Number(seconds) * 1000; steps++) step();
    process.send?.({ steps, ms: performance.now() - start, ballast: ballast.length });
  });
  process.send?.("ready");
}
