"use strict";
// Runs once before the suite: packs the checkout, unless TARBALL names a packed one, and installs
// that in a project outside it.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { TARGETS } = require("../../scripts/build-zig");
const { ROOT, succeed } = require("../support/checkout");

function pack(folder) {
  const command = ["npm", "pack", "--json", "--pack-destination", folder];
  const [{ filename }] = JSON.parse(succeed(command, { cwd: ROOT }));
  return path.join(folder, filename);
}

function requireAllTargets(root) {
  const isMissing = (name) => !fs.existsSync(path.join(root, "prebuilds", name, "catniff.node"));
  const missing = Object.keys(TARGETS).filter(isMissing).join(" ");
  if (missing) throw new Error(`Some addons are missing. Run: npm run build:targets -- ${missing}`);
}

function install(scratch) {
  const { TARBALL } = process.env;
  if (!TARBALL) requireAllTargets(ROOT);
  const tarball = TARBALL ? path.resolve(TARBALL) : pack(scratch);
  // A space in the path breaks careless code.
  const project = path.join(scratch, "my project");
  fs.mkdirSync(project);
  fs.writeFileSync(path.join(project, "package.json"), '{ "private": true }');
  succeed(["npm", "install", "--ignore-scripts", "--offline", tarball], { cwd: project });
  const installed = path.join(project, "node_modules", "catniff-native");
  requireAllTargets(installed);
  return { scratch, tarball, project, installed };
}

module.exports = () => {
  const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "catniff-platforms-")));
  try {
    process.env.INSTALLED = JSON.stringify(install(scratch));
  } catch (error) {
    fs.rmSync(scratch, { recursive: true });
    throw error;
  }
};
