"use strict";

// Our side of the sweep. It takes a Job as ../worker-process.js describes, and then these requests:
//   { do: "load", case }            gives, for each pass that the op has, a summary of its result
//   { do: "time", pass, seconds }   steps for that long, at least once; gives { steps, seconds }

const readline = require("node:readline");
const library = require("catniff-native");
const { stepsOf, summarize } = require("./steps");

/** @param {object} message */
const reply = (message) => console.log(JSON.stringify(message));

/**
 * Reads the clock ever more rarely, since that costs as much as a small op.
 * @param {() => unknown} step
 * @param {number} seconds
 */
function time(step, seconds) {
  const start = performance.now();
  for (let steps = 0; ;) {
    for (const end = steps + 1 + (steps >> 3); steps < end; steps++) step();
    const elapsed = (performance.now() - start) / 1000;
    if (elapsed >= seconds) return { steps, seconds: elapsed };
  }
}

const { threads } = JSON.parse(process.argv[process.argv.length - 1]);
/** @type {(step: () => unknown) => () => unknown} */
const wrapped = (step) =>
  process.argv.includes("--tidy") ? () => library.tidy(() => void step()) : step;
if (threads) library.setNumThreads(threads);
reply(library.info());

/** @type {Record<string, () => unknown>} */
let steps = {};
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const request = JSON.parse(line);
  if (request.do === "time") return reply(time(wrapped(steps[request.pass]), request.seconds));
  steps = stepsOf(request.case);
  reply(Object.fromEntries(Object.entries(steps).map(([pass, step]) => [pass, summarize(step())])));
});
