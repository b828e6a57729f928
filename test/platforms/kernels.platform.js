"use strict";
// The main suite's checks of the kernels, on the two platforms whose machine code differs most.

const fs = require("node:fs");
const path = require("node:path");

const { ROOT } = require("../support/checkout");
const { succeed } = require("./programs");
const { RUNTIMES, waitForWine } = require("./runtimes");

const { installed, scratch } = JSON.parse(process.env.INSTALLED);
const copy = path.join(scratch, "with-tests");
const LISTS = [
  ["compile/programs", "checks"],
  ["ops/convolution-checks", "algorithms"],
  ["ops/kernel-checks", "gemm"],
];
const PROGRAM = `(async ([file, list]) => {
  const checks = require("./test/" + file)[list];
  for (const { run } of checks) await run();
  console.log(checks.length);
})(process.argv.slice(2));`;

beforeAll(() => {
  fs.cpSync(installed, copy, { recursive: true });
  fs.cpSync(path.join(ROOT, "test"), path.join(copy, "test"), { recursive: true });
  for (const folder of ["node_modules/fast-check", "node_modules/pure-rand"])
    fs.cpSync(path.join(ROOT, folder), path.join(copy, folder), { recursive: true });
  fs.writeFileSync(path.join(copy, "run-list.js"), PROGRAM);
});
afterAll(waitForWine);

describe.each([
  ["linux-arm64", LISTS],
  // Windows has a maths library of its own.
  ["win32-x64", [...LISTS, ["numerics/accuracy-checks", "checks"]]],
])("%s", (platform, lists) => {
  const { command } = RUNTIMES.find((each) => each.platform === platform);

  test.concurrent.each(lists)("passes the list of %s", async (...list) => {
    const count = await succeed([...(await command()), "run-list.js", ...list], { cwd: copy });
    expect(Number(count)).toBeGreaterThan(0);
  });
});
