"use strict";
// The source build: an addon for this machine, in build/Release/.

const fs = require("node:fs");
const path = require("node:path");

const { BUILT_ADDON } = require("../lib/engine/addon");
const { buildWithZig } = require("./build-zig");
const { findNodeGyp, findOnPath, missingTools, runNodeGyp } = require("./node-gyp");

// There node-gyp would use Microsoft's compiler, which lacks the kernels' vector types.
const USES_ZIG = process.platform === "win32";

async function buildOnWindows() {
  try {
    const addon = await buildWithZig(`win32-${process.arch}`);
    fs.mkdirSync(path.dirname(BUILT_ADDON), { recursive: true });
    fs.copyFileSync(addon, BUILT_ADDON);
    return true;
  } catch (error) {
    console.error(`The build failed. ${/** @type {Error} */ (error).message}`);
    return false;
  }
}

/**
 * @param {string[]} args For node-gyp.
 * @param {NodeJS.WriteStream} [progress]
 * @returns {Promise<boolean>} Whether it succeeded. If not, the reason has been printed.
 */
async function buildAddon(args, progress) {
  return USES_ZIG ? buildOnWindows() : runNodeGyp(args, progress);
}

function missingBuildTools() {
  if (USES_ZIG) return process.env.ZIG || findOnPath("zig.exe") ? [] : ["Zig"];
  return [...(findNodeGyp() ? [] : ["node-gyp"]), ...missingTools()];
}

module.exports = { buildAddon, missingBuildTools };
