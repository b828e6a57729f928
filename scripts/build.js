"use strict";
// Builds the addon with node-gyp, on every core. Extra arguments go to node-gyp.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/** Most Node installations carry their own headers, which saves node-gyp a download. */
function localHeaderOptions() {
  const prefix = path.resolve(fs.realpathSync(process.execPath), "..", "..");
  const hasHeaders = fs.existsSync(path.join(prefix, "include", "node", "common.gypi"));
  return hasHeaders && !process.env.npm_config_nodedir ? [`--nodedir=${prefix}`] : [];
}

const options = ["rebuild", "--jobs=max", ...localHeaderOptions(), ...process.argv.slice(2)];
const { status, error } = spawnSync("node-gyp", options, {
  cwd: path.join(__dirname, ".."),
  stdio: "inherit",
});
if (error) {
  console.error(
    `Cannot start node-gyp (${error.message}). Use "npm run build", which provides it.`,
  );
} else if (status !== 0) {
  console.error("The build failed. It needs Python 3, make, and GCC or Clang for C and C++.");
}
process.exitCode = status ?? 1;
