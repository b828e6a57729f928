"use strict";

// Times this library beside PyTorch and catniff. `npm run bench -- --help` lists the options.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { measure } = require("./measure");
const { USAGE, parseOptions } = require("./options");
const { geometricMeans, medianRun, summarize } = require("./results");
const { describeSetup, discoverSetup, hasGemm } = require("./setup");
const { nativeSide, ourCompiledSide } = require("./sides");
const { Table } = require("./table");
const { selectGroups } = require("./workloads");

/**
 * @param {import("./workloads").Workload} workload
 * @param {import("./sides").Side[]} sides
 * @param {import("./peaks").Peaks | undefined} peaks
 * @param {{ seconds?: number, repeat: number }} options `seconds` replaces the workload's budget
 * @returns {Promise<import("./results").Result>}
 */
async function runWorkload(workload, sides, peaks, { seconds = workload.seconds, repeat }) {
  const first = await measure(workload, sides, seconds);
  const winner = first.timings.pytorch?.variant;
  // Only the winner runs again, so it may no longer drop out.
  const finalists = sides
    .filter(({ variant }) => !variant || variant === winner)
    .map((side) => ({ ...side, mayFail: false }));
  const runs = [first];
  while (runs.length < repeat) runs.push(await measure(workload, finalists, seconds));
  return {
    ...medianRun(runs.map(({ timings }) => summarize(workload, timings, peaks))),
    trial: first.trial,
    failures: first.failures,
  };
}

/**
 * Measures one table, printing each row as it is ready. A workload that fails does not stop the
 * others, but it leaves the table without a mean.
 * @param {import("./workloads").Group} group
 * @param {import("./setup").Setup} setup
 * @param {{ seconds?: number, repeat: number }} options
 * @returns {AsyncGenerator<import("./results").GroupResults>} what there is after each row
 */
async function* runGroup(
  { title, averaged, workloads },
  { native, device, rivals, peaks, compile },
  options,
) {
  const compiled = compile ? [ourCompiledSide(nativeSide(native.threads, undefined, device))] : [];
  const table = new Table([...rivals, ...compiled]);
  console.log(`\n${table.heading(title)}`);

  const results = [];
  const errors = [];
  for (const workload of workloads) {
    if (workload.blas && !(await hasGemm(workload.blas))) {
      console.log(`${workload.name}: skipped, because that GEMM is not installed`);
      continue;
    }
    const sides = [nativeSide(native.threads, workload.blas, device), ...rivals, ...compiled];
    try {
      results.push(await runWorkload(workload, sides, peaks, options));
      console.log(table.row(results[results.length - 1]));
    } catch (error) {
      errors.push(/** @type {Error} */ (error).message);
      console.error(`Error: ${errors.at(-1)}`);
      process.exitCode = 1;
    }
    yield { title, results, errors };
  }

  if (!averaged || results.length < 2 || rivals.length === 0 || errors.length > 0) return;
  const speedups = geometricMeans(results);
  console.log(table.row({ name: "geometric mean", timings: {}, speedups }));
  yield { title, results, errors, geometricMeans: speedups };
}

/**
 * @param {string[]} args
 * @param {string} scratchFolder
 */
async function main(args, scratchFolder) {
  const options = parseOptions(args);
  if (options.help) return console.log(USAGE);
  const selected = selectGroups(options.only, options);
  if (selected.length === 0) throw new Error(`no workload matches ${options.only}`);
  // Fails now, not after minutes of measuring.
  if (options.json) fs.accessSync(path.dirname(options.json), fs.constants.W_OK);

  const setup = await discoverSetup(options, scratchFolder);
  console.log(describeSetup(setup));
  const { cpu, native, builds, compile, peaks } = setup;
  const about = { cpu, node: process.versions.node, native, builds, compile, peaks };
  /** @type {import("./results").GroupResults[]} */
  const groups = [];
  for (const group of selected) {
    const position = groups.length;
    // Saved after each row, so that an interrupted run keeps what it has measured.
    for await (const soFar of runGroup(group, setup, options)) {
      groups[position] = soFar;
      if (options.json)
        fs.writeFileSync(options.json, `${JSON.stringify({ ...about, groups }, null, 2)}\n`);
    }
  }
}

const scratchFolder = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-bench-"));
process.on("exit", () => fs.rmSync(scratchFolder, { recursive: true, force: true }));
// Without a handler, an interrupt would skip the exit event.
process.on("SIGINT", () => process.exit(128 + os.constants.signals.SIGINT));

main(process.argv.slice(2), scratchFolder).catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
});
