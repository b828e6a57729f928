"use strict";
// The documentation's snippets that download a model. `npm test` passes over their "javascript" fences.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const { folderPerTest } = require("../support/folders");

const ROOT = path.join(__dirname, "..", "..");
const inFolder = folderPerTest();

const snippets = ["README.md", "docs/models.md"].flatMap((page) => {
  const fenced = fs
    .readFileSync(path.join(ROOT, page), "utf8")
    .matchAll(/^```javascript\n(.*?)^```/gms);
  return Array.from(fenced, ([, code], i) => ({ page, number: i + 1, code }));
});

test.each(snippets)("$page: snippet $number prints what its comments say", ({ code }) => {
  fs.mkdirSync(inFolder("node_modules"));
  fs.symlinkSync(ROOT, inFolder("node_modules", "catniff-native"));
  const { status, stdout, stderr } = spawnSync(
    process.execPath,
    ["--input-type=module", "-e", code],
    {
      cwd: inFolder(),
      encoding: "utf8",
      env: { ...process.env, HF_HUB_DISABLE_PROGRESS_BARS: "1" },
    },
  );
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  for (const [, comment] of code.matchAll(/console\.log.* \/\/ (.*)/g))
    expect(stdout).toContain(comment);
});
