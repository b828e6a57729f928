"use strict";
// The table of ops, and the generator that reads it. `npm run lint` checks that its files are fresh.

const fs = require("node:fs");
const path = require("node:path");
const { spawnSync } = require("node:child_process");

const { native } = require("../lib/engine/native");
const { OPS } = require("../lib/engine/ops");
const { ROOT, filesIn, nativeOps } = require("../scripts/generate/sources");
const { inTemporaryFolder } = require("./support/folders");

test("the ops read from the C sources are exports of the addon", () => {
  const ops = nativeOps();
  expect(ops.filter((name) => !(name in native))).toEqual([]);
  expect(ops).toEqual(expect.arrayContaining(["cube", "add", "conv2d", "allReduce"]));
  expect(ops).not.toContain("describe");
});

test.each([...new Set(Object.values(OPS).map(({ family }) => family))])(
  "the methods in the folder %s are of that family in the table",
  (family) => {
    const names = filesIn(`lib/tensor/methods/${family}`, ".js")
      .flatMap((file) => Object.entries(require(file)))
      .flatMap(([name, group]) => (name.endsWith("Methods") ? Object.keys(group) : []));
    const families = names.filter((name) => name in OPS).map((name) => OPS[name].family);
    expect(new Set(families)).toEqual(new Set([family]));
  },
);

test("a new row or a changed comment fails the check, and generating follows both", () => {
  inTemporaryFolder((copy) => {
    for (const name of [
      "lib",
      "scripts",
      "src",
      ".prettierrc.json",
      "package.json",
      "tsconfig.json",
    ])
      fs.cpSync(path.join(ROOT, name), path.join(copy, name), { recursive: true });
    const modules = path.join(require.resolve("typescript/package.json"), "..", "..");
    fs.symlinkSync(modules, path.join(copy, "node_modules"), "junction");
    const read = (name) => fs.readFileSync(path.join(copy, name), "utf8");
    const edit = (name, from, to) =>
      fs.writeFileSync(path.join(copy, name), read(name).replace(from, to));
    const generate = (...args) =>
      spawnSync(process.execPath, ["scripts/generate", ...args], { cwd: copy, encoding: "utf8" });

    const rows = "/** Doubles. */\nUNARY(twice, CLOSED, a + a, K(0))\nINTERNAL BINARY(unseen, TEST";
    edit("src/device/elementwise.def", /^#undef/m, `${rows}, 0, K(0), K(0))\n$&`);
    edit("lib/nn/basic.js", /^class Flatten/m, "/** Makes rows. */\n$&");
    edit("lib/tensor/properties.js", "  get device()", "  /** Where it is. */\n$&");

    const { status, stderr } = generate("--check");
    expect(status).toBe(1);
    expect(stderr).toMatch(/elementwise\.generated\.js is stale.*layers\.d\.ts is stale/s);
    expect(read("lib/engine/elementwise.generated.js")).not.toContain("twice");

    expect(generate()).toMatchObject({ status: 0, stderr: "" });
    const functions = require(path.join(copy, "lib/functional/names.generated.js"));
    expect(["twice" in functions, "unseen" in functions]).toEqual([true, false]);
    expect(read("lib/types/generated/ops.d.ts")).toContain('| "unseen"');
    expect(read("lib/types/generated/elementwise.d.ts")).toContain(
      "/** Doubles. */\n  twice(): Tensor;",
    );
    expect(read("lib/types/generated/tensor.d.ts")).toContain("/** Where it is. */\n  device:");
    expect(read("lib/types/generated/layers.d.ts")).toContain(
      "/** Makes rows. */\nexport class Flatten",
    );
  });
}, 120_000);
