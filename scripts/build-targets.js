"use strict";
// Cross-builds the prebuilt addons that `npm pack` ships.
//
//   npm run build:targets [-- PLATFORM...]     All of them, unless some are named.

const { TARGETS, buildWithZig, zigProblem } = require("./build-zig");
const { addPrebuild, hashSources } = require("./prebuilds");

/** @param {string[]} named */
async function buildTargets(named) {
  const known = Object.keys(TARGETS);
  const unknown = named.find((platform) => !known.includes(platform));
  if (unknown !== undefined)
    throw new Error(`There is no target ${JSON.stringify(unknown)}. Use ${known.join(", ")}.`);
  const problem = zigProblem();
  if (problem) throw new Error(problem);

  for (const platform of named.length > 0 ? named : known) {
    const [start, stamp] = [performance.now(), hashSources()];
    addPrebuild(platform, await buildWithZig(platform), stamp);
    console.log(`Built ${platform} in ${Math.round((performance.now() - start) / 1000)} s.`);
  }
}

buildTargets(process.argv.slice(2)).catch((error) => {
  console.error(`build:targets: ${error.message}`);
  process.exitCode = 1;
});
