"use strict";
// Measures how a process behaves when idle, beside another, while it trains, and over a long time. An argument
// scales every duration: 0.1 is a quick check, and 10 a long soak.

const { execFile } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");

const SECONDS = { idle: 5, train: 15, delay: 15, soak: 120 };
const scale = Number(process.argv[2] ?? 1);

/** The first two cores that this process may use, for taskset. */
function twoCores() {
  const list = /Cpus_allowed_list:\s*(\S+)/.exec(fs.readFileSync("/proc/self/status", "utf8"));
  const cores = (list?.[1] ?? "").split(",").flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return last > first ? [first, first + 1] : [first];
  });
  if (cores.length < 2) throw new Error("this needs two cores");
  return cores.slice(0, 2).join();
}

/** @param {keyof typeof SECONDS} job */
async function measure(job) {
  const worker = [path.join(__dirname, "worker.js"), job, String(scale * SECONDS[job])];
  const command = ["-c", twoCores(), process.execPath, ...worker];
  return Number((await promisify(execFile)("taskset", command)).stdout);
}

async function slowdownOfSharing() {
  const alone = await measure("train");
  return Math.max(...(await Promise.all([measure("train"), measure("train")]))) / alone;
}

/** @type {[name: string, measure: () => Promise<number>, target: number, unit: string][]} */
const ROWS = [
  ["CPU use of an idle process", () => measure("idle"), 0.5, "%"],
  ["GPT step with two processes on two cores", slowdownOfSharing, 2.5, "x"],
  ["Event-loop delay under async steps, 99th percentile", () => measure("delay"), 10, " ms"],
  ["RSS growth in a soak with changing batch sizes", () => measure("soak"), 30, " MB"],
];

async function main() {
  if (!(scale > 0)) throw new Error("the argument must be a positive number");
  for (const [name, run, target, unit] of ROWS) {
    const value = await run();
    const figure = `${value.toFixed(2)}${unit}`.padStart(10);
    const met = value <= target;
    console.log(`${name.padEnd(52)}${figure}   target ${target}${unit}${met ? "" : "   MISSED"}`);
    if (!met) process.exitCode = 1;
  }
}

main().catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
});
