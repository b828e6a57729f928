"use strict";
// The documentation's snippets run, and its links lead somewhere.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const ROOT = path.join(__dirname, "..");
const pages = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: fs.readFileSync(path.join(ROOT, page), "utf8") }));

// The CUDA page's snippets need a GPU.
const snippets = pages
  .filter(({ page }) => page !== "docs/cuda.md")
  .flatMap(({ page, text }) =>
    [...text.matchAll(/^```js\n(.*?)^```/gms)].map(([, code], i) => ({
      page,
      number: i + 1,
      code,
    })),
  );

let project;
beforeAll(() => {
  project = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-docs-"));
  fs.mkdirSync(path.join(project, "node_modules"));
  fs.symlinkSync(ROOT, path.join(project, "node_modules", "catniff-native"));
});
afterAll(() => fs.rmSync(project, { recursive: true }));

test.each(snippets)("$page: snippet $number runs and prints something", ({ code }) => {
  const { status, stderr, stdout } = spawnSync(process.execPath, ["-e", code], {
    cwd: project,
    encoding: "utf8",
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).not.toMatch(/^$|NaN|undefined/);
});

test("every public name is in the docs", () => {
  const main = require("../lib");
  const { Tensor, nn } = main;
  const entries = [main, require("../lib/functional"), require("../lib/distributed")];
  const namespaces = Object.values({ ...main, ...nn }).filter((it) => typeof it === "object");
  const names = [
    ...[...entries, ...namespaces].flatMap(Object.keys),
    ...[Tensor, Tensor.prototype].flatMap(Object.getOwnPropertyNames),
  ];
  const spans = pages.flatMap(({ text }) => text.replace(/^ *```.*?```$/gms, "").match(/`.*?`/gs));
  const documented = new Set(spans.join(" ").match(/\w+/g));
  // The initializers' second names, which end in an underscore, are described together.
  const isMissing = (name) => !documented.has(name) && !(name.slice(0, -1) in nn.init);
  const builtIn = ["length", "name", "prototype", "constructor"];
  expect(names.length).toBeGreaterThan(400);
  expect(names.filter((name) => isMissing(name) && !builtIn.includes(name))).toEqual([]);
});

test("every relative link names a file", () => {
  const targets = pages.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, link]) =>
      path.join(path.dirname(page), link),
    ),
  );
  expect(targets.length).toBeGreaterThan(5);
  expect(targets.filter((target) => !fs.existsSync(path.join(ROOT, target)))).toEqual([]);
});
