"use strict";
// Finds the compiled addon: one that was built on this machine, or else the package's prebuilt one.

const path = require("node:path");

const { failure } = require("./errors");
const { platformName } = require("./platform");

const ROOT = path.join(__dirname, "..", "..");
const BUILT_ADDON = path.join(ROOT, "build", "Release", "catniff.node");

function prebuiltAddon() {
  return path.join(ROOT, "prebuilds", platformName(), "catniff.node");
}

/** @param {string} name */
function packageHas(name) {
  try {
    return require("node:fs").existsSync(path.join(ROOT, name));
  } catch {
    // A runtime's permissions can forbid even the question.
    return undefined;
  }
}

/** In a bundle, ROOT is some folder of the application's. */
function isBundled() {
  return packageHas("lib/engine/addon.js") === false;
}

/** Here the sources change, so a prebuilt addon left by `npm pack` may be out of date. */
function isCheckout() {
  return packageHas(".git") === true && !isBundled();
}

/** @param {any} error */
function isMissing(error) {
  return error.code === "MODULE_NOT_FOUND" || /^Module not found in bundle/.test(error.message);
}

/** @param {string} flag */
function nodeWasGiven(flag) {
  return [...process.execArgv, ...(process.env.NODE_OPTIONS ?? "").split(/\s+/)].includes(flag);
}

/**
 * What to do if the runtime forbids the addon, which no build would mend.
 * @param {any} error
 */
function permissionRemedy(error) {
  if (error.name === "NotCapable") return `Deno does not allow it. ${error.message}.`;
  if (error.code !== "ERR_DLOPEN_DISABLED") return undefined;
  return process.permission && !nodeWasGiven("--no-addons")
    ? "Node's permission model forbids addons. Start Node with --allow-addons."
    : "Addons are turned off. Start the program without --no-addons.";
}

/** @param {unknown} cause */
function throwIfForbidden(cause) {
  const remedy = permissionRemedy(cause);
  if (remedy)
    throw failure("LOAD", "catniff-native", `cannot load the addon.\n  ${remedy}`, { cause });
}

/**
 * cmd.exe has no single quotes, and a Windows path cannot hold a double one.
 * @param {string} file
 */
function quoteForShell(file) {
  return process.platform === "win32" ? `"${file}"` : `'${file.replaceAll("'", "'\\''")}'`;
}

function buildRemedy() {
  if (isBundled()) {
    return (
      "This copy seems to be bundled. Mark the package as external, or have the bundler copy " +
      '.node files (for esbuild, "--loader:.node=copy") on the platform that will run them.'
    );
  }
  if (platformName() === "win32-arm64") return "On Windows on Arm, use the x64 build of Node.";
  if (isCheckout()) return 'Build it with "npm run build".';
  const cli = quoteForShell(path.join(ROOT, "scripts", "cli.js"));
  const tools = process.platform === "win32" ? "Zig" : "Python 3, make and a C compiler";
  return (
    `Build it with "npx catniff-native build", which needs ${tools}. ` +
    `If the package is only an indirect dependency, run: node ${cli} build`
  );
}

/**
 * @param {any} built Why the addon in build/ did not load.
 * @param {any} [prebuilt] Why the prebuilt one did not, if it was tried.
 */
function loadFailure(built, prebuilt) {
  const firstLine = (/** @type {Error} */ error) => error.message.split("\n")[0];
  const reasons = [
    isMissing(built)
      ? "It has not been built here; package managers often skip install scripts."
      : `The one built here does not load: ${firstLine(built)}`,
  ];
  if (prebuilt) {
    reasons.push(
      isMissing(prebuilt)
        ? `There is no prebuilt one for ${platformName()}.`
        : `The prebuilt one does not load: ${firstLine(prebuilt)}`,
    );
  }
  const message = ["cannot load the addon.", ...reasons, buildRemedy()].join("\n  ");
  const cause = [built, prebuilt].find((error) => error && !isMissing(error));
  return failure("LOAD", "catniff-native", message, cause && { cause });
}

/**
 * Each path is spelled out inside a `try`, so that bundlers copy the file and accept its absence.
 * @returns {import("../types/native").Native}
 */
function loadAddon() {
  try {
    // @ts-expect-error: a binary has no declarations of its own.
    return require("../../build/Release/catniff.node");
  } catch (built) {
    throwIfForbidden(built);
    if (!isMissing(built) && isCheckout()) throw loadFailure(built);
    try {
      // @ts-ignore: scripts/prepack.js writes this module, so a checkout may not have it.
      return require("../../prebuilds")(platformName());
    } catch (prebuilt) {
      throwIfForbidden(prebuilt);
      throw loadFailure(built, prebuilt);
    }
  }
}

module.exports = { BUILT_ADDON, ROOT, isCheckout, loadAddon, prebuiltAddon };
