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
 * Measures one table, printing each row as it is ready.
 * @param {import("./workloads").Group} group
 * @param {import("./setup").Setup} setup
 * @param {{ seconds?: number, repeat: number }} options `seconds` replaces each workload's budget
 * @returns {Promise<import("./results").GroupResults>}
 */
async function runGroup(
  { title, averaged, workloads },
  { native, device, rivals, peaks, compile },
  { seconds, repeat },
) {
  const compiled = compile ? [ourCompiledSide(nativeSide(native.threads, undefined, device))] : [];
  const table = new Table([...rivals, ...compiled]);
  console.log(`\n${table.heading(title)}`);

  const results = [];
  for (const workload of workloads) {
    if (workload.blas && native.gpu) continue;
    if (workload.blas && !(await hasGemm(workload.blas))) {
      console.log(`${workload.name}: skipped, because that GEMM is not installed`);
      continue;
    }
    const sides = [nativeSide(native.threads, workload.blas, device), ...rivals, ...compiled];
    const budget = seconds ?? workload.seconds;
    const first = await measure(workload, sides, budget);
    const winner = first.timings.pytorch?.variant;
    // Only the winner runs again, so it may no longer drop out.
    const finalists = sides
      .filter(({ variant }) => !variant || variant === winner)
      .map((side) => ({ ...side, mayFail: false }));
    const runs = [first];
    while (runs.length < repeat) runs.push(await measure(workload, finalists, budget));
    const result = {
      ...medianRun(runs.map(({ timings }) => summarize(workload, timings, peaks))),
      trial: first.trial,
      failures: first.failures,
    };
    console.log(table.row(result));
    results.push(result);
  }

  if (!averaged || results.length < 2 || rivals.length === 0) return { title, results };
  const speedups = geometricMeans(results);
  console.log(table.row({ name: "geometric mean", timings: {}, speedups }));
  return { title, results, geometricMeans: speedups };
}

/**
 * @param {string[]} args
 * @param {string} scratchFolder
 */
async function main(args, scratchFolder) {
  const options = parseOptions(args);
  if (options.help) return console.log(USAGE);
  const selected = selectGroups(options.only);
  if (selected.length === 0) throw new Error(`no workload matches ${options.only}`);
  // Fails now, not after minutes of measuring.
  if (options.json) fs.accessSync(path.dirname(options.json), fs.constants.W_OK);

  const setup = await discoverSetup(options, scratchFolder);
  console.log(describeSetup(setup));
  const { cpu, native, builds, compile, peaks } = setup;
  const groups = [];
  for (const group of selected) {
    groups.push(await runGroup(group, setup, options));
    // Saved after each table, so that an interrupted run keeps what it has measured.
    const report = { cpu, node: process.versions.node, native, builds, compile, peaks, groups };
    if (options.json) fs.writeFileSync(options.json, `${JSON.stringify(report, null, 2)}\n`);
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
