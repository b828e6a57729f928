#!/usr/bin/env node
"use strict";
// `npx catniff-native COMMAND`

const { runMain } = require("node:module");
const path = require("node:path");

/** Each command's script, and its line in the usage. */
const COMMANDS = new Map([
  ["demo", ["../examples/gpt/main.js", "Train a small GPT. `demo --help` lists the options."]],
  ["doctor", ["doctor.js", "Report what works on this machine, and how to fix the rest."]],
  [
    "build",
    ["build.js", "Build the addon. Needs Python 3, make and a C compiler; on Windows, Zig."],
  ],
  ["build-cuda", ["build-cuda.js", "Build the CUDA library. Needs the CUDA Toolkit 12 or 13."]],
  ["build-mpi", ["build-mpi.js", "Build the MPI library. Needs Open MPI or MPICH."]],
]);

function usage() {
  const lines = [...COMMANDS].map(([name, [, purpose]]) => `  ${name.padEnd(12)}${purpose}`);
  return `Usage: catniff-native COMMAND\n\n${lines.join("\n")}`;
}

const [name, ...args] = process.argv.slice(2);
const [script] = COMMANDS.get(name) ?? [];
if (script) {
  // The script takes this process over, so signals and the exit status need no forwarding.
  process.argv = [process.argv[0], path.join(__dirname, script), ...args];
  runMain(process.argv[1]);
} else if (["help", "--help", "-h"].includes(name)) {
  console.log(usage());
} else if (["--version", "-v"].includes(name)) {
  console.log(require("../package.json").version);
} else {
  if (name !== undefined) console.error(`There is no command ${JSON.stringify(name)}.\n`);
  console.error(usage());
  process.exitCode = 2;
}
