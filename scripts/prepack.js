"use strict";
// Readies a checkout for `npm pack`: the addon for this platform, and the bundled dependencies.
// Nothing is written to stdout, where `npm pack` names the tarball.

const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const { BUILT_ADDON, ROOT, prebuiltAddon } = require("../lib/engine/addon");
const { runNodeGyp } = require("./node-gyp");
const { tryLoading } = require("./try-loading");

// This `require` cannot live in lib/: esbuild refuses a pattern whose folder does not exist.
const PREBUILDS_INDEX = `/** @param {string} platform */
module.exports = (platform) => require("./" + platform + "/catniff.node");
`;

/** npm would leave a missing one out without a word, and never fetch it on install. */
function installBundledDependencies() {
  /** @type {string[]} */
  const names = JSON.parse(
    fs.readFileSync(path.join(ROOT, "package.json"), "utf8"),
  ).bundleDependencies;
  if (names.every((name) => fs.existsSync(path.join(ROOT, "node_modules", name)))) return;
  execFileSync("npm", ["ci", "--ignore-scripts", "--no-dry-run"], {
    cwd: ROOT,
    stdio: ["ignore", process.stderr, "inherit"],
  });
}

function makePrebuild() {
  const prebuild = prebuiltAddon();
  // Another platform's addon would come from older sources.
  fs.rmSync(path.join(ROOT, "prebuilds"), { recursive: true, force: true });
  fs.mkdirSync(path.dirname(prebuild), { recursive: true });
  fs.writeFileSync(path.join(ROOT, "prebuilds", "index.js"), PREBUILDS_INDEX);
  const keepExports = process.platform === "darwin" ? "-x" : "--strip-unneeded";
  execFileSync("strip", [keepExports, "-o", prebuild, BUILT_ADDON]);
  const problem = tryLoading(prebuild);
  if (problem) throw new Error(`The prebuilt addon does not load: ${problem}`);
}

installBundledDependencies();
// make recompiles whatever has changed, flags included, and leaves the rest of build/ in use.
if (runNodeGyp(["configure", "build", "--loglevel=warn"], process.stderr)) makePrebuild();
else process.exitCode = 1;
