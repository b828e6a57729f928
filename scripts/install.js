"use strict";
// The install script: builds the addon, unless the package holds a prebuilt one that loads here.

const fs = require("node:fs");

const { isCheckout, prebuiltAddon } = require("../lib/engine/addon");
const { platformName } = require("../lib/engine/platform");
const { buildAddon } = require("./build-host");
const { tryLoading } = require("./try-loading");

/** @returns {string | undefined} */
function reasonToBuild() {
  if (isCheckout()) {
    // For a git URL, npm runs this script in a clone, packs the clone without build/, and runs the
    // script again in the installed copy. This variable marks the first run.
    return process.env._PACOTE_NO_PREPARE_ ? undefined : "this is a checkout";
  }
  if (!fs.existsSync(prebuiltAddon())) return `there is no prebuilt addon for ${platformName()}`;
  const problem = tryLoading(prebuiltAddon());
  return problem && `the prebuilt addon does not load: ${problem}`;
}

const reason = reasonToBuild();
if (reason) {
  console.log(`Building catniff-native from source, because ${reason}`);
  buildAddon(["rebuild"]).then((isBuilt) => {
    process.exitCode = isBuilt ? 0 : 1;
  });
}
