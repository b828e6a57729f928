"use strict";
// Cross-builds the prebuilt addons that `npm pack` ships.
//
//   npm run build:targets [-- PLATFORM...]     All of them, unless some are named.

const { TARGETS, buildWithZig, checkTarget } = require("./build-zig");
const { addPrebuild, hashSources } = require("./prebuilds");

/** @param {string[]} named */
async function buildTargets(named) {
  named.forEach(checkTarget);
  for (const platform of named.length > 0 ? named : Object.keys(TARGETS)) {
    const [start, stamp] = [performance.now(), hashSources()];
    addPrebuild(platform, await buildWithZig(platform), stamp);
    console.log(`Built ${platform} in ${Math.round((performance.now() - start) / 1000)} s.`);
  }
}

buildTargets(process.argv.slice(2)).catch((error) => {
  console.error(`build:targets: ${error.message}`);
  process.exitCode = 1;
});
