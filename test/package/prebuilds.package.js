"use strict";
// Which prebuilt addons `npm pack` ships. test/platforms/ runs the ones that Zig builds.

const fs = require("node:fs");
const path = require("node:path");

const { run, succeed } = require("../support/checkout");
const { withCompiler } = require("./environments");
const { PREBUILT, checkout, scratch } = require("./project");

const copy = path.join(scratch, "packed-again");
const options = { cwd: copy, env: withCompiler() };
const PACK = ["npm", "pack", "--dry-run", "--json"];

/** Adds the packed addon as `build:targets` would, or with no stamp as `npm pack` would. */
function addPrebuild(platform, stamp = "hashSources()") {
  const source = `const { addPrebuild, hashSources } = require("./scripts/prebuilds");
    addPrebuild("${platform}", process.argv[1], ${stamp});`;
  succeed(["node", "-e", source, path.join(checkout, PREBUILT)], options);
}

beforeEach(() => {
  fs.rmSync(copy, { recursive: true, force: true });
  const filter = (file) => !/^(build|prebuilds|test|\.git)$/.test(path.relative(checkout, file));
  fs.cpSync(checkout, copy, { recursive: true, filter });
  addPrebuild(path.basename(path.dirname(PREBUILT)));
});

test("it ships what was cross-built, builds nothing more, and drops another machine's addon", () => {
  addPrebuild("win32-x64");
  addPrebuild("aix-ppc64", "undefined");
  const [{ files }] = JSON.parse(succeed(PACK, options));
  const addons = files.map((file) => file.path).filter((name) => name.endsWith(".node"));
  expect(addons).toEqual([PREBUILT, "prebuilds/win32-x64/catniff.node"]);
  expect(fs.existsSync(path.join(copy, "build"))).toBe(false);
});

test("it refuses an addon whose sources have changed, and keeps it", () => {
  fs.appendFileSync(path.join(copy, "src", "device", "base.h"), "\n");
  const { status, output } = run(PACK, options);
  expect(status).toBe(1);
  expect(output).toMatch(/from other sources. Run "npm run build:targets -- linux-/);
  expect(fs.existsSync(path.join(copy, PREBUILT))).toBe(true);
});

test.each([
  [["linux-x64", "plan9"], /no target "plan9". The targets are linux-x64, /],
  [[], /Zig does not run as "no-zig"/],
])("build:targets %j says what is wrong", (names, message) => {
  const env = { ...options.env, ZIG: "no-zig" };
  const { status, output } = run(["node", "scripts/build-targets.js", ...names], {
    cwd: copy,
    env,
  });
  expect(status).toBe(1);
  expect(output).toMatch(message);
});
