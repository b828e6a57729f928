"use strict";
// Builds the addon from its sources. Arguments go to node-gyp.

const { buildAddon } = require("./build-host");

buildAddon(["rebuild", ...process.argv.slice(2)]).then((isBuilt) => {
  process.exitCode = isBuilt ? 0 : 1;
});
