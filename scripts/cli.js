#!/usr/bin/env node
"use strict";
// `npx catniff-native COMMAND`

const { spawnSync } = require("node:child_process");
const path = require("node:path");

const COMMANDS = new Map([
  ["build", "Build the addon from its sources."],
  ["build-cuda", "Build the CUDA library. Needs the CUDA Toolkit 12 or 13."],
]);

const [command, ...args] = process.argv.slice(2);
if (COMMANDS.has(command)) {
  const script = path.join(__dirname, `${command}.js`);
  process.exitCode =
    spawnSync(process.execPath, [script, ...args], { stdio: "inherit" }).status ?? 1;
} else {
  const askedForHelp = command === "--help" || command === "-h";
  const lines = [...COMMANDS].map(([name, purpose]) => `  ${name.padEnd(12)}${purpose}`);
  console[askedForHelp ? "log" : "error"](`Usage: catniff-native COMMAND\n\n${lines.join("\n")}`);
  process.exitCode = askedForHelp ? 0 : 2;
}
