"use strict";
// For tests that need a process of their own, with other settings.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const ROOT = path.join(__dirname, "..", "..");

/**
 * Calls `action` with the library in a new process, and returns its result by way of JSON.
 * `action` cannot see the variables around it, and its `require` starts from the package's root.
 */
const inChild = (env, action, ...args) => runChild(env, action, ...args).result;

/** As `inChild`, with the lines that the child wrote to stderr. */
function runChild(env, action, ...args) {
  const script = `
    Promise.resolve((${action})(require("catniff-native"), ...${JSON.stringify(args)}))
      .then((result) => console.log(JSON.stringify(result ?? null)));`;
  // While V8 optimizes a function in the background, it may keep a tensor and its graph alive.
  const child = spawnSync(process.execPath, ["--no-concurrent-recompilation", "-e", script], {
    cwd: ROOT,
    env: { ...process.env, ...env },
    encoding: "utf8",
    timeout: 100_000,
  });
  if (child.status !== 0)
    throw new Error(`ended by ${child.signal ?? child.status}: ${child.stderr}`);
  return { result: JSON.parse(child.stdout), warnings: child.stderr.split("\n").filter(Boolean) };
}

/** The emulation's log of a child, as [event, number] pairs. */
function emulatedEvents(env, action, ...args) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-cuda-"));
  const log = path.join(folder, "log");
  try {
    inChild({ ...env, CATNIFF_EMULATED_LOG: log }, action, ...args);
    const lines = fs.readFileSync(log, "utf8").trimEnd().split("\n");
    return lines.map((line) => line.split(" ")).map(([event, number]) => [event, Number(number)]);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

module.exports = { ROOT, emulatedEvents, inChild, runChild };
