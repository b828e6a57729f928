"use strict";
// Checks the catniff-native that the current folder has installed, under whatever runs this file.
// It needs no other package. Failures go to stderr, and a report to stdout as JSON.
//
//   node PATH/TO/check/index.js [--platform NAME] [--checkpoints FOLDER] [--only STAGE,...]
//
//   --platform      Fail unless the addon that loads is prebuilds/NAME's.
//   --checkpoints   Continue from each checkpoint that others left there, and leave one.

const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { parseArgs } = require("node:util");
const { Worker } = require("node:worker_threads");

const { areas, libraryFor, loadCases, runCase } = require("../../conformance/harness");
const { ROOT, load } = require("./installed");
const { checkFlatMemory } = require("./memory");
const { checkTraining, continueFrom, leaveCheckpoint, train } = require("./training");

const text = { type: "string" };
const { values: options } = parseArgs({
  options: { platform: text, checkpoints: text, only: text },
});

/** Runs every check, and returns how many there are, or throws the failures together. */
function runAll(checks) {
  const failures = checks.flatMap(({ name, run }) => {
    try {
      run();
      return [];
    } catch (error) {
      return `${name}: ${error.message}`;
    }
  });
  if (failures.length === 0) return checks.length;
  throw new Error([`${failures.length} of ${checks.length}`, ...failures.slice(0, 20)].join("\n"));
}

/** What each one returns goes in the report. */
const STAGES = {
  // This is first, so that the addon and its threads outlive the only thread that had loaded it.
  async worker() {
    const worker = new Worker(path.join(__dirname, "worker.js"));
    const [[losses]] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
    assert.deepEqual(train(), losses, "The main thread's losses are not the worker's.");
    return losses.length;
  },

  addon() {
    const { info } = load();
    const files = Object.keys(require.cache).filter((file) => file.endsWith("catniff.node"));
    const file = files.map((each) => path.relative(ROOT, each).replaceAll("\\", "/")).join();
    if (options.platform) assert.equal(file, `prebuilds/${options.platform}/catniff.node`);
    return { file, ...info() };
  },

  selfTest: () => runAll(load("scripts/self-test/checks").listChecks().checks),

  conformance() {
    const checksOf = (area) =>
      loadCases(area).map((each) => ({
        name: each.id,
        run: () => runCase(libraryFor(area, ROOT), each),
      }));
    return runAll(areas.flatMap(checksOf));
  },

  async training() {
    // Paths are UTF-16 on Windows.
    const folder = fs.mkdtempSync(path.join(os.tmpdir(), "catniff é 猫-"));
    const file = path.join(folder, "run.ckpt");
    try {
      return await checkTraining(file);
    } finally {
      if (fs.existsSync(file)) fs.unlinkSync(file);
      // This fails if saving has left another file behind.
      fs.rmdirSync(folder);
    }
  },

  checkpoints() {
    const { checkpoints: folder } = options;
    if (!folder) return 0;
    const names = fs.readdirSync(folder).filter((name) => name.endsWith(".ckpt"));
    leaveCheckpoint(path.join(folder, `${process.platform}-${crypto.randomUUID()}.ckpt`));
    return runAll(
      names.map((name) => ({ name, run: () => continueFrom(path.join(folder, name)) })),
    );
  },

  memory: checkFlatMemory,
};

async function main() {
  const { bun, deno, node } = process.versions;
  const report = { runtime: bun ? `Bun ${bun}` : deno ? `Deno ${deno}` : `Node ${node}` };
  let passed = true;
  for (const stage of options.only?.split(",") ?? Object.keys(STAGES)) {
    const start = performance.now();
    try {
      report[stage] = await STAGES[stage]();
      console.error(`ok ${stage} (${Math.round(performance.now() - start)} ms)`);
    } catch (error) {
      passed = false;
      console.error(`FAILED ${stage}:`, error);
    }
  }
  console.log(JSON.stringify({ passed, ...report }));
  if (passed) process.exitCode = 0;
}

// A promise that never settles would end the process early, and must not pass for success.
process.exitCode = 1;
main();
