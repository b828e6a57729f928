"use strict";
// What only some systems have, and standing in for another system.

const fs = require("node:fs");
const path = require("node:path");

const { inTemporaryFolder } = require("./folders");

const isWindows = process.platform === "win32";
const isLinux = process.platform === "linux";

/** Windows allows symbolic links only to administrators, and in Developer Mode. */
function hasSymlinks() {
  return inTemporaryFolder((folder) => {
    try {
      fs.symlinkSync("target", path.join(folder, "link"));
      return fs.lstatSync(path.join(folder, "link")).isSymbolicLink();
    } catch {
      return false;
    }
  });
}

const testIf = (condition) => (condition ? test : test.skip);

/** In the tests of the enclosing block, `process.platform` is this. */
function pretendToBe(platform) {
  const real = Object.getOwnPropertyDescriptor(process, "platform");
  beforeEach(() => Object.defineProperty(process, "platform", { value: platform }));
  afterEach(() => Object.defineProperty(process, "platform", real));
}

module.exports = { hasSymlinks, isLinux, isWindows, pretendToBe, testIf };
