"use strict";
// Measures the memory targets. An argument is a pattern that picks scenarios by name.

const { fork } = require("node:child_process");
const path = require("node:path");
const { FLAT, SHRINKING, STEPS } = require("./scenarios");

const TARGETS = { addedMegabytes: 400, keptMegabytes: 200, slowdown: 1.3 };
const HEAP_MEGABYTES = 500;
const ROUNDS = 6;
const ROUND_SECONDS = 2;

/** @param {string[]} args */
function start(...args) {
  const child = fork(path.join(__dirname, "worker.js"), args);
  /** @returns {Promise<any>} */
  const reply = () =>
    new Promise((resolve, reject) => {
      const onExit = () => reject(new Error(`"${args[0]}" ended without a result`));
      child.once("close", onExit);
      child.once("message", (message) => {
        child.off("close", onExit);
        resolve(message);
      });
    });
  return { child, reply };
}

/**
 * The time of a step under a large JS heap over that under a small one, in alternating rounds.
 * @param {string} name
 */
async function slowdownUnderLargeHeap(name) {
  const sides = [0, HEAP_MEGABYTES].map((heap) => ({
    ...start(name, String(heap)),
    steps: 0,
    ms: 0,
  }));
  await Promise.all(sides.map((side) => side.reply()));
  for (let round = 0; round < ROUNDS; round++) {
    for (const side of sides) {
      side.child.send(ROUND_SECONDS);
      const { steps, ms } = await side.reply();
      side.steps += steps;
      side.ms += ms;
    }
  }
  for (const side of sides) side.child.disconnect();
  const [small, large] = sides.map((side) => side.ms / side.steps);
  return large / small;
}

/**
 * @param {string} name
 * @param {number} value
 * @param {number} target
 * @param {string} unit
 */
function report(name, value, target, unit) {
  const figure = `${value.toFixed(unit === "x" ? 2 : 0)}${unit}`;
  console.log(
    `${name.padEnd(60)}${figure.padStart(9)}   target ${target}${unit}${value > target ? "   MISSED" : ""}`,
  );
  if (value > target) process.exitCode = 1;
}

async function main() {
  const pattern = new RegExp(process.argv[2] ?? "");
  const chosen = (/** @type {object} */ scenarios) =>
    Object.keys(scenarios).filter((name) => pattern.test(name));
  for (const name of chosen(FLAT)) {
    report(`peak RSS added by ${name}`, await start(name).reply(), TARGETS.addedMegabytes, " MB");
  }
  for (const name of chosen(SHRINKING)) {
    report(`RSS kept after ${name}`, await start(name).reply(), TARGETS.keptMegabytes, " MB");
  }
  for (const name of chosen(STEPS)) {
    report(
      `${name} under a ${HEAP_MEGABYTES} MB JS heap`,
      await slowdownUnderLargeHeap(name),
      TARGETS.slowdown,
      "x",
    );
  }
}

main().catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
});
