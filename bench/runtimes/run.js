"use strict";
// Compares loops that never dispose, on other runtimes and on this Node.

const { execFileSync } = require("node:child_process");
const path = require("node:path");
const { parseArgs } = require("node:util");

const USAGE = `Usage: npm run bench:runtimes -- [--only REGEX] [--rounds N] [COMMAND...]

Prints each loop's CPU time over this Node's, and the peak RSS that it adds, on one thread.
A command is a program and its flags, with spaces between. The defaults are "bun" and "deno run -A".`;
const TARGETS = { slowdown: 2, addedMegabytes: 400 };
const LOOP = path.join(__dirname, "loop.js");

/** @typedef {{ seconds: number, addedMegabytes: number }} Cost */

/**
 * @param {string[]} command
 * @param {string[]} args
 */
function runLoop([program, ...flags], ...args) {
  const env = { ...process.env, CATNIFF_NUM_THREADS: "1", NODE_NO_WARNINGS: "1" };
  return JSON.parse(execFileSync(program, [...flags, LOOP, ...args], { env, encoding: "utf8" }));
}

/**
 * Takes turns, and keeps each command's least time and most memory.
 * @param {string[][]} commands
 * @param {string} loop
 * @param {number} rounds
 * @returns {Cost[]}
 */
function measure(commands, loop, rounds) {
  /** @type {Cost[][]} */
  const runs = Array.from({ length: rounds }, () => commands.map((it) => runLoop(it, loop)));
  return commands.map((_, i) => ({
    seconds: Math.min(...runs.map((run) => run[i].seconds)),
    addedMegabytes: Math.max(...runs.map((run) => run[i].addedMegabytes)),
  }));
}

/**
 * @param {string} label
 * @param {Cost} cost
 * @param {Cost} onNode
 */
function report(label, { seconds, addedMegabytes }, onNode) {
  const slowdown = seconds / onNode.seconds;
  const isMissed = slowdown > TARGETS.slowdown || addedMegabytes > TARGETS.addedMegabytes;
  const figures = [
    `${seconds.toFixed(2)} s`,
    `${slowdown.toFixed(2)}x`,
    `${addedMegabytes.toFixed(0)} MB`,
  ];
  console.log(
    `${figures.map((it) => it.padStart(9)).join("")}   ${label}${isMissed ? "   MISSED" : ""}`,
  );
  if (isMissed) process.exitCode = 1;
}

function main() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      only: { type: "string", default: "" },
      rounds: { type: "string", default: "3" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (values.help) return console.log(USAGE);
  const rounds = Number(values.rounds);
  if (!Number.isInteger(rounds) || rounds < 1)
    throw new Error(`--rounds must be a positive whole number, not "${values.rounds}"`);
  const others = positionals.length > 0 ? positionals : ["bun", "deno run -A"];
  const commands = [[process.execPath], ...others.map((command) => command.split(" "))];
  const labels = [`Node ${process.versions.node}`, ...others];
  const chosen = new RegExp(values.only ?? "", "i");
  console.log(`Targets: ${TARGETS.slowdown}x and ${TARGETS.addedMegabytes} MB.`);
  for (const loop of runLoop(commands[0])) {
    if (!chosen.test(loop)) continue;
    console.log(loop);
    const costs = measure(commands, loop, rounds);
    costs.forEach((cost, i) => report(labels[i], cost, costs[0]));
  }
}

try {
  main();
} catch (error) {
  console.error(`Error: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
