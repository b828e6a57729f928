"use strict";
// Runs programs side by side. Their streams are files, since Wine cannot take a Unix pipe.

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");

const { scratch } = JSON.parse(process.env.INSTALLED);
// Only there to turn a hang into a failure.
const TIME_LIMIT_MS = 600_000;

/** `env` adds to this process's variables. `status` is a signal's name if one ended the program. */
async function run([program, ...args], { cwd, env } = {}) {
  const folder = fs.mkdtempSync(path.join(scratch, "streams-"));
  const files = ["stdin", "stdout", "stderr"].map((name) => path.join(folder, name));
  const stdio = files.map((file) => fs.openSync(file, "w+"));
  try {
    const limit = { timeout: TIME_LIMIT_MS, killSignal: "SIGKILL" };
    const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio, ...limit });
    const [status, signal] = await once(child, "exit");
    const [, stdout, stderr] = files.map((file) => fs.readFileSync(file, "utf8"));
    return { status: status ?? signal, stdout, stderr };
  } finally {
    for (const descriptor of stdio) fs.closeSync(descriptor);
  }
}

/** Resolves to stdout, and rejects unless the program succeeds. */
async function succeed(command, options) {
  const { status, stdout, stderr } = await run(command, options);
  if (status === 0) return stdout;
  throw new Error(`${command.join(" ")} ended with ${status}:\n${(stdout + stderr).slice(-8000)}`);
}

module.exports = { run, succeed };
