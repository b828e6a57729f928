"use strict";
// The bundle's one command.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { parseArgs } = require("node:util");
const { LIBRARY } = require("../../../scripts/build-cuda");
const { ROOT } = require("../child");
const { inspectHost } = require("./host");
const { STAGES } = require("./stages");

const USAGE = `Usage: run [options] [stage...]

Runs these stages, or those that are named: ${Object.keys(STAGES).join(", ")}.

  --out DIR       where log.txt, summary.json and the benchmark's files go (default: results)
  --python PATH   a Python that has PyTorch (default: python3)
  --minutes N     a stage is stopped after this long (default: 9)
  --quick         only check that each stage starts: a few tests, and one tiny row
  --library FILE  another CUDA library than the bundle's
  -h, --help      show this help`;

function parseOptions() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      out: { type: "string", default: "results" },
      python: { type: "string", default: "python3" },
      minutes: { type: "string", default: "9" },
      quick: { type: "boolean", default: false },
      library: { type: "string", default: LIBRARY },
      help: { type: "boolean", short: "h" },
    },
  });
  const unknown = positionals.find((name) => !Object.hasOwn(STAGES, name));
  if (unknown) throw new Error(`there is no stage "${unknown}"; see --help`);
  const minutes = Number(values.minutes);
  if (!(minutes > 0 && minutes <= 24 * 60))
    throw new Error(`--minutes must be above 0 and at most a day, not "${values.minutes}"`);
  return {
    ...values,
    minutes,
    // The stages run in another folder.
    folder: path.resolve(values.out),
    python: values.python.includes("/") ? path.resolve(values.python) : values.python,
    names: positionals.length > 0 ? positionals : Object.keys(STAGES),
  };
}

/** The command that is running. It leads a process group, so that its workers end with it. */
let running;
function stopRunning() {
  try {
    if (running?.pid) process.kill(-running.pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** @returns {Promise<"passed" | "failed" | "timed out">} */
function runCommand([program, ...args], env, deadline, log) {
  log(`$ ${[program, ...args].join(" ")}\n`);
  return new Promise((resolve) => {
    running = spawn(program, args, {
      cwd: ROOT,
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    let isLate = false;
    const timer = setTimeout(() => {
      isLate = true;
      stopRunning();
    }, deadline - Date.now());
    for (const output of [running.stdout, running.stderr]) output.on("data", log);
    running.on("error", (error) => log(`${error.message}\n`));
    running.on("close", (status) => {
      clearTimeout(timer);
      running = undefined;
      resolve(isLate ? "timed out" : status === 0 ? "passed" : "failed");
    });
  });
}

async function runStage({ commands, note }, env, minutes, log) {
  const start = Date.now();
  let outcome = "passed";
  for (const command of commands) {
    const result = await runCommand(command, env, start + minutes * 60_000, log);
    if (result !== "passed") outcome = result;
    if (result === "timed out") break;
  }
  return { outcome, seconds: Math.round((Date.now() - start) / 1000), note };
}

async function main() {
  const options = parseOptions();
  if (options.help) return console.log(USAGE);
  const { folder, names, quick } = options;
  fs.mkdirSync(folder, { recursive: true });
  const log = (text) => {
    fs.appendFileSync(path.join(folder, "log.txt"), text);
    process.stdout.write(text);
  };

  const { env, facts } = inspectHost(options.python, path.resolve(options.library));
  log(`${JSON.stringify(facts, null, 2)}\n`);
  // Stages may be run one at a time, into the same folder.
  const file = path.join(folder, "summary.json");
  const stages = fs.existsSync(file) ? JSON.parse(fs.readFileSync(file, "utf8")).stages : {};
  const record = (name, result) => {
    stages[name] = { ...result, device: facts.device, quick };
    fs.writeFileSync(file, `${JSON.stringify({ host: facts, stages }, null, 2)}\n`);
  };
  for (const name of names) {
    log(`\n== ${name}\n`);
    record(name, { outcome: "unfinished" });
    const stage = STAGES[name]({ ...options, ...facts, name });
    record(name, await runStage(stage, env, options.minutes, log));
  }

  log(`\nOn ${facts.device}${quick ? ", in a quick run" : ""}:\n`);
  for (const name of names) {
    const { outcome, seconds, note } = stages[name];
    log(`  ${name}: ${outcome} after ${seconds} s${note ? `; ${note}` : ""}\n`);
    if (outcome !== "passed") process.exitCode = 1;
  }
}

process.on("exit", stopRunning);
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => process.exit(1));

main().catch((error) => {
  console.error(`Error: ${error.message}`);
  process.exitCode = 1;
});
