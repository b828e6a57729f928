"use strict";
// Finds and runs node-gyp, which package managers carry but put on PATH only for their own scripts.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const { ROOT } = require("../lib/engine/addon");

const ENTRY = "node-gyp/bin/node-gyp.js";
const NODE_PREFIX = path.resolve(fs.realpathSync(process.execPath), "..", "..");

/**
 * @param {string} name
 * @returns {string | undefined} The program's path, with links resolved.
 */
function findOnPath(name) {
  const folders = (process.env.PATH ?? "").split(path.delimiter).filter(Boolean);
  const found = folders.map((folder) => path.resolve(folder, name)).find(fs.existsSync);
  return found && fs.realpathSync(found);
}

/** @returns {string[] | undefined} A program and its first arguments. */
function findNodeGyp() {
  const { npm_config_node_gyp: configured, npm_execpath: manager } = process.env;
  if (configured?.endsWith(".js") && fs.existsSync(configured))
    return [process.execPath, configured];

  const managerFolders = [manager, findOnPath("npm"), findOnPath("pnpm")].flatMap((program) =>
    // pnpm keeps its dependencies under dist/.
    program ? [path.dirname(program), path.join(program, "..", "..", "dist")] : [],
  );
  const paths = [ROOT, path.join(NODE_PREFIX, "lib", "node_modules", "npm"), ...managerFolders];
  try {
    return [process.execPath, require.resolve(ENTRY, { paths })];
  } catch {
    const program = findOnPath("node-gyp");
    return program ? [program] : undefined;
  }
}

/** Most Node installations carry their own headers, which saves node-gyp a download. */
function localHeaderOptions() {
  const hasHeaders = fs.existsSync(path.join(NODE_PREFIX, "include", "node", "common.gypi"));
  return hasHeaders && !process.env.npm_config_nodedir ? [`--nodedir=${NODE_PREFIX}`] : [];
}

/** The tools that a build needs and PATH lacks, leaving out any that a variable names. */
function missingTools() {
  const { CC, MAKE, PYTHON, npm_config_python } = process.env;
  return Object.entries({
    "Python 3": PYTHON || npm_config_python || findOnPath("python3") || findOnPath("python"),
    make: MAKE || findOnPath("make"),
    "a C compiler": CC || findOnPath("cc"),
  }).flatMap(([tool, found]) => (found ? [] : [tool]));
}

function explainFailedBuild() {
  const missing = missingTools();
  if (missing.length === 0) return "The messages above say why.";
  return (
    `It needs these, which are not on PATH: ${missing.join(", ")}.\n` +
    "  Debian, Ubuntu: apt-get install python3 make gcc libc6-dev\n" +
    "  Alpine:         apk add python3 make gcc musl-dev\n" +
    "  macOS:          xcode-select --install\n" +
    'Then run "npx catniff-native build".'
  );
}

/**
 * Runs node-gyp on every core.
 * @param {string[]} args
 * @param {NodeJS.WriteStream} [progress] Where make lists its steps.
 * @returns {boolean} Whether it succeeded. If not, the reason has been printed.
 */
function runNodeGyp(args, progress = process.stdout) {
  const [program, ...entry] = findNodeGyp() ?? [];
  if (!program) {
    console.error('Cannot find node-gyp. Install npm, or run "npm install --global node-gyp".');
    return false;
  }
  const options = ["--jobs=max", ...localHeaderOptions()];
  const { status, error } = spawnSync(program, [...entry, ...options, ...args], {
    cwd: ROOT,
    // node-gyp would link with the C++ compiler, and so make the addon depend on libstdc++.
    env: { LINK: process.env.CC || "cc", ...process.env },
    stdio: ["ignore", progress, "inherit"],
  });
  if (status !== 0) console.error(`\nThe build failed. ${error?.message ?? explainFailedBuild()}`);
  return status === 0;
}

module.exports = { findNodeGyp, findOnPath, missingTools, runNodeGyp };
