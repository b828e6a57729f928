"use strict";
// Hosts that restrict what a library may do. test/platforms/hosts.platform.js tries other runtimes.

const { ROOT } = require("../support/checkout");
const { inChild, runNode } = require("../support/child");
const { DROPPING_PROGRAM, expectFlatMemory } = require("../support/dropping");

const FREEZE = "--freeze-flags-after-init";
const FROZEN = ["CATNIFF_FROZEN_FLAGS"];
const PERMISSION = [
  process.allowedNodeEnvironmentFlags.has("--permission")
    ? "--permission"
    : "--experimental-permission",
  `--allow-fs-read=${ROOT}`,
];

/** Runs the program that drops tensors, after some code that stands in for a host. */
function dropAfter(setUp, flags = []) {
  return runNode([...flags, "-e", `${setUp}; require(${JSON.stringify(DROPPING_PROGRAM)})`]);
}

describe("where V8's flags are frozen, memory is flat", () => {
  test.each([
    ["on the main thread", [FREEZE, DROPPING_PROGRAM], FROZEN],
    ["in a worker", ["--freeze_flags_after_init", DROPPING_PROGRAM, "worker"], FROZEN],
    ["with the flag that is advised", [FREEZE, "--expose-gc", DROPPING_PROGRAM], []],
  ])("%s", (_, args, warnings) => {
    expect(expectFlatMemory(runNode(args))).toEqual(warnings);
  });

  test("and loading is enough to be told what to do", () => {
    const { stderr } = runNode([FREEZE, "-e", 'require("catniff-native")']);
    expect(stderr).toMatch(/with --expose-gc, .* tidy\(\) or dispose\(\)/);
  });

  // The flags really are frozen, but only the host's name shows it.
  test.each([
    ["nw", FROZEN],
    ["electron", []],
  ])("in a host named %s", (name, warnings) => {
    const result = dropAfter(`process.execArgv = []; process.versions.${name} = "1"`, [FREEZE]);
    expect(expectFlatMemory(result)).toEqual(warnings);
  });
});

test.each([
  ["setting a flag throws", "v8.setFlagsFromString = () => { throw new Error('refused') }"],
  ["the script has a gc of its own", "globalThis.gc = function gc() { process.exit(9) }"],
])("memory is flat if %s", (_, setUp) => {
  expect(expectFlatMemory(dropAfter(setUp))).toEqual([]);
});

test("if no full collection can be had, the script is told once, without leaving its loop", () => {
  const warnings = inChild(() => {
    const v8 = require("node:v8");
    const { getHeapStatistics } = v8;
    v8.setFlagsFromString = () => {};
    v8.getHeapStatistics = () => ({ ...getHeapStatistics(), heap_size_limit: 0 });
    const seen = [];
    process.on("warning", ({ code, message }) => seen.push({ code, message }));
    const { Tensor } = require("catniff-native");
    const recent = [];
    for (let i = 0; i < 600; i++) recent[i % 40] = Tensor.empty([2 ** 18]);
    return [...seen];
  });
  expect(warnings).toEqual([
    { code: "CATNIFF_NO_COLLECTOR", message: expect.stringMatching(/tidy\(\).*dispose\(\)/) },
  ]);
});

/** `platform` is what to pretend to be, with no addon and no checkout. */
function loadError(platform) {
  if (platform) {
    const [fs, Module] = [require("node:fs"), require("node:module")];
    const { existsSync } = fs;
    fs.existsSync = (file) => !file.endsWith(".git") && existsSync(file);
    Module._extensions[".node"] = () => require("./no-such-addon");
    Object.defineProperty(process, "platform", { value: platform });
  }
  try {
    return require("catniff-native") && null;
  } catch ({ code, message }) {
    return { code, message };
  }
}

describe("the load error", () => {
  test.each([
    ["the permission model", { flags: PERMISSION }, "with --allow-addons"],
    ["--no-addons", { flags: ["--no-addons"] }, "without --no-addons"],
    [
      "--no-addons beside the permission model",
      { flags: PERMISSION, env: { NODE_OPTIONS: "--no-addons" } },
      "without --no-addons",
    ],
  ])("under %s names the flag, and no build", (_, options, advice) => {
    const { code, message } = inChild(loadError, options);
    expect(code).toBe("ERR_CATNIFF_LOAD");
    expect(message).toContain(advice);
    expect(message).not.toMatch(/build/i);
  });

  test.each([
    ["win32", /run: node "[^"']+cli\.js" build$/],
    ["darwin", /run: node '.+cli\.js' build$/],
  ])("quotes its command for the shells of %s", (platform, command) => {
    expect(inChild(loadError, { args: [platform] }).message).toMatch(command);
  });
});

describe("with --allow-addons, and leave to read only the package", () => {
  const flags = [...PERMISSION, "--allow-addons"];

  test("it trains", () => {
    const weight = inChild(
      () => {
        const { Optim, Tensor } = require("catniff-native");
        const w = Tensor.zeros([1], { requiresGrad: true });
        const optimizer = new Optim.SGD([w], { lr: 0.25 });
        for (let step = 0; step < 30; step++) {
          w.sub(3).square().sum().backward();
          optimizer.step();
        }
        return w.val()[0];
      },
      { flags },
    );
    expect(weight).toBeCloseTo(3, 4);
  });

  test("memory is flat", () => {
    expect(expectFlatMemory(runNode([...flags, DROPPING_PROGRAM]))).toEqual([]);
  });

  test("the platform has the same name", () => {
    const name = inChild(() => require("./lib/engine/platform").platformName(), { flags });
    expect(name).toBe(require("../../lib/engine/platform").platformName());
  });
});
