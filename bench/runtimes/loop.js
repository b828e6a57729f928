"use strict";
// Runs one synchronous loop that never disposes, and prints what it cost as JSON.

const { Tensor } = require("../../lib");
const { STEPS } = require("../memory/scenarios");

const MB = 2 ** 20;

/** @param {number} elements */
function addingTo(elements) {
  const x = Tensor.ones([elements]);
  return () => x.add(1);
}

/** @type {Record<string, [number, () => () => unknown]>} How many steps, and what makes the step. */
const LOOPS = {
  "tiny results": [500_000, () => addingTo(4)],
  "1 MB results": [4000, () => addingTo(MB / 4)],
  "XOR steps": [10_000, STEPS["XOR step"]],
  "MLP steps": [300, STEPS["MLP step"]],
  "MLP steps that read .grad.value": [60, STEPS["MLP step that reads .grad.value"]],
  "GPT steps": [10, STEPS["GPT step"]],
};

/** @param {string} name */
function measure(name) {
  const [count, makeStep] = LOOPS[name];
  const step = makeStep();
  const startRss = process.memoryUsage.rss();
  const start = process.cpuUsage();
  let peakRss = startRss;
  for (let i = 1; i <= count; i++) {
    step();
    if (i % Math.ceil(count / 200) === 0) peakRss = Math.max(peakRss, process.memoryUsage.rss());
  }
  const { user, system } = process.cpuUsage(start);
  return { seconds: (user + system) / 1e6, addedMegabytes: (peakRss - startRss) / MB };
}

console.log(JSON.stringify(process.argv[2] ? measure(process.argv[2]) : Object.keys(LOOPS)));
