"use strict";

// Times this platform's prebuilt addon beside the one that node-gyp built here.
//
//   npm run bench:prebuilt [-- REGEX]     The workloads are chosen as by `npm run bench -- --only`.

const fs = require("node:fs");

const { BUILT_ADDON, prebuiltAddon } = require("../lib/engine/addon");
const { measure } = require("./measure");
const { nativeSide } = require("./sides");
const { selectGroups } = require("./workloads");

/** @param {RegExp} only */
async function main(only) {
  const missing = [BUILT_ADDON, prebuiltAddon()].find((file) => !fs.existsSync(file));
  if (missing) throw new Error(`${missing} is missing. Run "npm run build" and "build:targets".`);
  const built = nativeSide();
  /** @type {import("./sides").Side} */
  const prebuilt = { ...built, id: "prebuilt", label: "prebuilt", job: { addon: prebuiltAddon() } };

  for (const { title, workloads } of selectGroups(only)) {
    console.log(`\n${title}: the prebuilt addon's time over the source build's`);
    let product = 1;
    for (const workload of workloads) {
      const { timings } = await measure(workload, [built, prebuilt], workload.seconds);
      const ratio = Number(timings.prebuilt?.ms) / Number(timings.native?.ms);
      product *= ratio;
      console.log(`${ratio.toFixed(2)}  ${workload.name}`);
    }
    console.log(`${(product ** (1 / workloads.length)).toFixed(2)}  geometric mean`);
  }
}

main(new RegExp(process.argv[2] ?? "^Twelve models", "i")).catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
