"use strict";
// The folder of prebuilt addons that the tarball ships, one for each platform.

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");

const { ROOT } = require("../lib/engine/addon");
const { filesIn } = require("./build-inputs");

const PREBUILDS = path.join(ROOT, "prebuilds");
const STAMP = "sources.sha256";

// This `require` cannot live in lib/: esbuild refuses a pattern whose folder does not exist.
const INDEX = `/** @param {string} platform */
module.exports = (platform) => require("./" + platform + "/catniff.node");
`;

/** Changes with anything that goes into an addon. */
function hashSources() {
  const hash = createHash("sha256");
  for (const file of [...filesIn("src"), "scripts/build-inputs.js", "scripts/build-zig.js"])
    hash.update(`${file}\0`).update(fs.readFileSync(path.join(ROOT, file)));
  return hash.digest("hex");
}

/**
 * @param {string} platform
 * @param {string} addon The file to copy in.
 * @param {string} [stamp] hashSources() from before it was compiled. An addon with none is for one
 *   tarball only.
 */
function addPrebuild(platform, addon, stamp) {
  const folder = path.join(PREBUILDS, platform);
  // A running program may have the old file mapped.
  fs.rmSync(folder, { recursive: true, force: true });
  fs.mkdirSync(folder, { recursive: true });
  fs.copyFileSync(addon, path.join(folder, "catniff.node"));
  if (stamp) fs.writeFileSync(path.join(folder, STAMP), stamp);
  fs.writeFileSync(path.join(PREBUILDS, "index.js"), INDEX);
}

/** @returns {{ platform: string, folder: string, stamp?: string }[]} */
function listPrebuilds() {
  if (!fs.existsSync(PREBUILDS)) return [];
  return fs
    .readdirSync(PREBUILDS, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name: platform }) => {
      const folder = path.join(PREBUILDS, platform);
      const file = path.join(folder, STAMP);
      const stamp = fs.existsSync(file) ? fs.readFileSync(file, "utf8") : undefined;
      return { platform, folder, stamp };
    });
}

module.exports = { addPrebuild, hashSources, listPrebuilds };
