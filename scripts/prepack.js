"use strict";
// Readies a checkout for `npm pack`: the prebuilt addons, and the bundled dependencies.
// Nothing is written to stdout, where `npm pack` names the tarball.

const { execFileSync, execSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const { BUILT_ADDON, ROOT, prebuiltAddon } = require("../lib/engine/addon");
const { platformName } = require("../lib/engine/platform");
const { buildAddon } = require("./build-host");
const { addPrebuild, hashSources, listPrebuilds } = require("./prebuilds");
const { tryLoading } = require("./try-loading");

/** npm would leave a missing one out without a word, and never fetch it on install. */
function installBundledDependencies() {
  /** @type {string[]} */
  const names = JSON.parse(
    fs.readFileSync(path.join(ROOT, "package.json"), "utf8"),
  ).bundleDependencies;
  if (names.every((name) => fs.existsSync(path.join(ROOT, "node_modules", name)))) return;
  // On Windows, npm is a script that only a shell runs.
  execSync("npm ci --ignore-scripts --no-dry-run", {
    cwd: ROOT,
    stdio: ["ignore", process.stderr, "inherit"],
  });
}

/** @returns {string[]} The platforms that `build:targets` has built from today's sources. */
function checkPrebuilds() {
  const [prebuilds, current] = [listPrebuilds(), hashSources()];
  const stale = prebuilds.filter(({ stamp }) => stamp && stamp !== current);
  if (stale.length > 0) {
    const names = stale.map(({ platform }) => platform).join(" ");
    throw new Error(
      `prebuilds/ has addons from other sources. Run "npm run build:targets -- ${names}", ` +
        "or delete the folder.",
    );
  }
  for (const { folder, stamp } of prebuilds) if (!stamp) fs.rmSync(folder, { recursive: true });
  return prebuilds.filter(({ stamp }) => stamp).map(({ platform }) => platform);
}

/** Without `build:targets`, a tarball still serves machines like this one. */
async function addOwnBuild() {
  // make recompiles whatever has changed, flags included, and leaves the rest of build/ in use.
  if (!(await buildAddon(["configure", "build", "--loglevel=warn"], process.stderr)))
    throw new Error("There is no addon for this platform.");
  addPrebuild(platformName(), BUILT_ADDON);
  if (process.platform === "win32") return; // Zig has stripped it.
  const keepExports = process.platform === "darwin" ? "-x" : "--strip-unneeded";
  execFileSync("strip", [keepExports, prebuiltAddon()]);
}

async function prepack() {
  installBundledDependencies();
  if (!checkPrebuilds().includes(platformName())) await addOwnBuild();
  const problem = tryLoading(prebuiltAddon());
  if (problem) throw new Error(`The prebuilt addon does not load: ${problem}`);
}

prepack().catch((error) => {
  console.error(`prepack: ${error.message}`);
  process.exitCode = 1;
});
