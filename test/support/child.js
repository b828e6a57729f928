"use strict";
// Runs code in a fresh Node process, for what is fixed at load time or could end the process.

const { execFileSync, spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.join(__dirname, "..", "..");
// Only there to turn a hang into a failure.
const TIME_LIMIT_MS = 600_000;

/**
 * Runs Node in the package's root, where the package can be required by its own name. A variable
 * that is undefined in `env` is removed. `memoryCapMb` limits the address space.
 */
function runNode(args, env = {}, { memoryCapMb } = {}) {
  const capped = ["sh", "-c", `ulimit -v ${memoryCapMb * 1024} && exec "$@"`, "sh"];
  const [program, ...rest] = [...(memoryCapMb ? capped : []), process.execPath, ...args];
  const { status, signal, stdout, stderr } = spawnSync(program, rest, {
    cwd: ROOT,
    env: { ...process.env, ...env },
    encoding: "utf8",
    maxBuffer: 2 ** 26,
    timeout: TIME_LIMIT_MS,
  });
  return { status, signal, stdout, stderr };
}

/**
 * Calls `fn` in a child process, and returns its awaited result through JSON. `fn` travels as
 * source text: it sees its arguments and `require`, but nothing else from the file that it is in.
 */
function inChild(fn, { args = [], env, flags = [], memoryCapMb } = {}) {
  const call = `Promise.resolve((${fn})(...${JSON.stringify(args)}))`;
  const source = `"use strict"; ${call}.then((result) => console.log(JSON.stringify(result)));`;
  const { status, signal, stdout, stderr } = runNode([...flags, "-e", source], env, {
    memoryCapMb,
  });
  if (status !== 0) {
    throw new Error(`The child process ended with ${signal ?? status}:\n${stderr.slice(-4000)}`);
  }
  return JSON.parse(stdout);
}

/** In a child whose threads have started: caps its address space, at this much more than it has. */
function allowMoreMemory(megabytes) {
  const [, kilobytes] = /VmSize:\s*(\d+)/.exec(fs.readFileSync("/proc/self/status", "utf8"));
  const limit = (Number(kilobytes) + megabytes * 1024) * 1024;
  execFileSync("prlimit", [`--pid=${process.pid}`, `--as=${limit}`]);
}

module.exports = { allowMoreMemory, inChild, runNode };
