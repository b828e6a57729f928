"use strict";
// The documentation's snippets print what their comments say, and its links lead somewhere.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { canRun } = require("./support/lapack");

const ROOT = path.join(__dirname, "..");
const pages = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs"), { recursive: true }).map((name) => `docs/${name}`),
]
  .filter((page) => page.endsWith(".md"))
  .map((page) => ({ page, text: fs.readFileSync(path.join(ROOT, page), "utf8") }));

const withoutCode = (text) => text.replace(/^ *```.*?```$/gms, "");

// The CUDA page's snippets need a GPU.
const snippets = pages
  .filter(({ page }) => page !== "docs/cuda.md")
  .flatMap(({ page, text }) =>
    [...text.matchAll(/^```js\n(.*?)^```/gms)].map(([, code], i) => ({
      page,
      number: i + 1,
      code,
    })),
  )
  .filter(({ code }) => canRun(code));

let project;
beforeAll(() => {
  project = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-docs-"));
  fs.mkdirSync(path.join(project, "node_modules"));
  fs.symlinkSync(ROOT, path.join(project, "node_modules", "catniff-native"), "junction");
});
afterAll(() => fs.rmSync(project, { recursive: true }));

/** The start of a `console.log`, the rest of its line, and the comments beside and right below it. */
const LOG = /console\.log\((.*?)(?: \/\/(.*))?$((?:\n *\/\/.*)*)/gm;
const MARK = "\x1e";

/** What each `console.log` should print; empty if it has no comment. */
const commentsIn = (code) =>
  Array.from(code.matchAll(LOG), ([, , beside = "", below]) =>
    (beside + below.replace(/\n *\/\//g, "\n")).trim(),
  );

/** White space counts only where it parts two words or numbers, and `…` stands for any text. */
function matches(comment, printed) {
  const squeeze = (text) => text.replace(/\s+/g, " ").replace(/(?<!\w) | (?!\w)/g, "");
  const pieces = squeeze(comment).split("…");
  const pattern = pieces.map((piece) => piece.replace(/\W/g, "\\$&")).join(".*");
  return new RegExp(`^${pattern}$`).test(squeeze(printed));
}

/** Runs a snippet, and returns the comments that differ from all that their lines printed. */
function wrongComments(code) {
  let count = 0;
  const marked = code.replace(LOG, (log) => log.replace("(", `("${MARK}${count++}", `));
  const { status, stderr, stdout } = spawnSync(process.execPath, ["-e", marked], {
    cwd: project,
    encoding: "utf8",
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  expect(stdout).not.toMatch(/^$|NaN|undefined/);

  const logs = commentsIn(code).map((comment) => ({ comment, printed: "" }));
  for (const output of stdout.split(MARK).slice(1)) {
    const [, number, text] = /^(\d+) ?(.*)/s.exec(output);
    logs[number].printed += text;
  }
  return logs.filter(({ comment, printed }) => comment && !matches(comment, printed));
}

test.each(snippets)("$page: snippet $number prints what its comments say", ({ code }) => {
  expect(wrongComments(code)).toEqual([]);
});

test("nearly every console.log says what it prints", () => {
  const comments = snippets.flatMap(({ code }) => commentsIn(code));
  expect(comments.filter(Boolean).length).toBeGreaterThan(0.9 * comments.length);
});

test("the check catches a wrong comment, and a line that never runs", () => {
  const code = `
    console.log([1, 2]); // [1, 3]
    for (const n of [1, 2]) console.log(n, "a");
    // 1 a
    // 2 a
    console.log("unchecked");
    if (false) console.log(4); // 4`;
  expect(wrongComments(code)).toEqual([
    { comment: "[1, 3]", printed: "[ 1, 2 ]\n" },
    { comment: "4", printed: "" },
  ]);
});

test.each([
  ["[[1], [2]]", "[\n  [ 1 ],\n  [ 2 ]\n]\n", true],
  ["[0.33…, 1]", "[ 0.3333, 1 ]", true],
  ["[0.33…, 1]", "[ 0.3433, 1 ]", false],
  ["1 2", "12", false],
  ["1.5", "105", false],
  ["3", "3.5", false],
  ["3", "-3", false],
])("whether the comment %j matches %j is %s", (comment, printed, expected) => {
  expect(matches(comment, printed)).toBe(expected);
});

test("every public name is in the docs", () => {
  const main = require("../lib");
  const { Tensor, nn } = main;
  const entries = [
    main,
    require("../lib/functional"),
    require("../lib/distributed"),
    require("../lib/onnx"),
    require("../lib/models"),
  ];
  const namespaces = Object.values({ ...main, ...nn }).filter((it) => typeof it === "object");
  const names = [
    ...[...entries, ...namespaces].flatMap(Object.keys),
    ...[Tensor, Tensor.prototype].flatMap(Object.getOwnPropertyNames),
  ];
  const spans = pages.flatMap(({ text }) => withoutCode(text).match(/`.*?`/gs));
  const documented = new Set(spans.join(" ").match(/\w+/g));
  // The initializers' second names, which end in an underscore, are described together.
  const isMissing = (name) => !documented.has(name) && !(name.slice(0, -1) in nn.init);
  const builtIn = ["length", "name", "prototype", "constructor"];
  expect(names.length).toBeGreaterThan(400);
  expect(names.filter((name) => isMissing(name) && !builtIn.includes(name))).toEqual([]);
});

/** The anchors that GitHub gives to a page's headings. */
const anchorsIn = (text) =>
  Array.from(withoutCode(text).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d_ -]/gu, "")
      .replaceAll(" ", "-"),
  );

function leadsSomewhere({ page, link }) {
  const [file, anchor] = link.split("#");
  const target = file ? path.join(ROOT, path.dirname(page), file) : path.join(ROOT, page);
  if (!fs.existsSync(target)) return false;
  return anchor === undefined || anchorsIn(fs.readFileSync(target, "utf8")).includes(anchor);
}

test("every relative link names a file, and a heading in it if it has an anchor", () => {
  const links = pages.flatMap(({ page, text }) =>
    Array.from(text.matchAll(/\]\((?!https?:)([^)]+)/g), ([, link]) => ({ page, link })),
  );
  expect(links.length).toBeGreaterThan(5);
  expect(links.filter((link) => !leadsSomewhere(link))).toEqual([]);
});

test.each(["nowhere.md", "api.md#nowhere", "#settings"])(
  "the check catches a link to %s",
  (link) => {
    expect(leadsSomewhere({ page: "docs/tensor.md", link })).toBe(false);
  },
);
