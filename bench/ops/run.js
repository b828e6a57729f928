"use strict";

// Times every public op beside PyTorch. docs/op-sweep.md describes the method.

const fs = require("node:fs");
const os = require("node:os");
const { parseArgs } = require("node:util");
const { allCases } = require("./cases");
const { startOurs, startPytorch, sweep } = require("./sweep");

/** @typedef {import("./sweep").Row} Row */

const USAGE = `Usage: npm run bench:ops -- [options]

Times every public op, forward and backward, at a small and a large size, here and in PyTorch.

  --python PATH  a Python that has PyTorch (default: python3); if repeated, the fastest counts
  --only REGEX   run the cases whose title and size match, as in "^sum: rows large"
  --threads N    threads for each side (default: this library's default)
  --tidy         free our results at once, to time the kernels without the collector
  --turn MS      how long a side runs at a time (default: 8)
  --json FILE    also save the rows
  -h, --help     show this help`;

/** A speedup below this is listed again at the end. */
const CLIFF = 0.7;
/** A short turn is easily disturbed, so a case with such a row is timed again, for longer. */
const SECOND_LOOK = 3;

/** @param {string[]} args */
function parseOptions(args) {
  const { values } = parseArgs({
    args,
    options: {
      python: { type: "string", multiple: true, default: ["python3"] },
      only: { type: "string", default: "" },
      threads: { type: "string" },
      turn: { type: "string", default: "8" },
      tidy: { type: "boolean", default: false },
      json: { type: "string" },
      help: { type: "boolean", short: "h" },
    },
  });
  if (!(Number(values.turn) > 0)) throw new Error(`--turn must be positive, not "${values.turn}"`);
  if (!/^[1-9]\d*$/.test(values.threads ?? "1"))
    throw new Error(`--threads must be a positive whole number, not "${values.threads}"`);
  return values;
}

/** @param {Row} row */
const speedupOf = ({ ours, theirs }) => theirs / ours;

/** @param {Row} row */
const isCliff = (row) => speedupOf(row) < CLIFF;

/** @param {string[]} cells */
function line([title, size, pass, ...numbers]) {
  const padded = numbers.map((text) => text.padStart(11));
  return [title.padEnd(42), size.padEnd(6), pass.padEnd(8), ...padded].join(" ");
}

/** @param {Row} row */
function printRow(row) {
  const times = [row.ours, row.theirs].map((seconds) => (1e6 * seconds).toFixed(1));
  console.log(line([row.title, row.size, row.pass, ...times, speedupOf(row).toFixed(2)]));
}

/** @param {Row[]} rows */
function printSummary(rows) {
  const logs = rows.reduce((sum, row) => sum + Math.log(speedupOf(row)), 0);
  const cliffs = rows.filter(isCliff);
  console.log(
    `\nThe geometric mean of ${rows.length} rows is ${Math.exp(logs / rows.length).toFixed(2)}x, ` +
      `and ${cliffs.length} are under ${CLIFF}x.`,
  );
  cliffs.sort((a, b) => speedupOf(a) - speedupOf(b)).forEach(printRow);
}

/** @param {string[]} args */
async function main(args) {
  const options = parseOptions(args);
  if (options.help) return console.log(USAGE);
  const only = new RegExp(options.only, "i");
  const cases = allCases().filter(({ title, size }) => only.test(`${title} ${size}`));
  if (cases.length === 0) throw new Error(`no case matches ${only}`);

  const workers = [startOurs(Number(options.threads) || undefined, options.tidy)];
  // A suspended worker would not notice that its input had closed.
  process.on("exit", () => workers.forEach((worker) => worker.stop()));
  const { simd, blas, threads } = await workers[0].nextReply();
  console.log(`Ours:     SIMD ${simd}, GEMM ${blas}, threads ${threads}`);
  workers.push(...options.python.map((python) => startPytorch(python, threads)));
  for (const worker of workers.slice(1))
    console.log(`PyTorch:  ${(await worker.nextReply()).version}, in ${worker.label}`);

  console.log(`\n${line(["op", "size", "pass", "ours µs", "PyTorch µs", "speedup"])}`);
  const seconds = Number(options.turn) / 1000;
  const rows = [];
  for (const sweepCase of cases) {
    let measured = await sweep(workers, sweepCase, seconds);
    if (measured.some(isCliff)) measured = await sweep(workers, sweepCase, SECOND_LOOK * seconds);
    measured.forEach(printRow);
    rows.push(...measured);
  }
  printSummary(rows);
  if (options.json) fs.writeFileSync(options.json, `${JSON.stringify(rows, null, 2)}\n`);
  await Promise.all(workers.map((worker) => worker.stop()));
}

// Without a handler, a signal would skip the exit event.
for (const signal of /** @type {const} */ (["SIGINT", "SIGTERM"]))
  process.on(signal, () => process.exit(128 + os.constants.signals[signal]));

main(process.argv.slice(2)).catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exit(1);
});
