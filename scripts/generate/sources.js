"use strict";
// Reads the tables that are kept in C.

const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.join(__dirname, "..", "..");

/**
 * The files under a folder, in an order that does not depend on the file system.
 * @param {string} folder
 * @param {string} ending
 */
function filesIn(folder, ending) {
  const names = fs.readdirSync(path.join(ROOT, folder), { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => name.endsWith(ending))
    .sort()
    .map((name) => path.join(ROOT, folder, name));
}

function elementwiseRows() {
  const table = fs.readFileSync(path.join(ROOT, "src/device/elementwise.def"), "utf8");
  const row = /^(\/\*\*(?:(?!\*\/)[^])*\*\/\n)?(INTERNAL\s+)?(UNARY|BINARY)\((\w+),/gm;
  return [...table.matchAll(row)].map(([, comment = "", internal, macro, name]) => ({
    name,
    comment,
    isBinary: macro === "BINARY",
    isPublic: !internal,
  }));
}

/** The dtypes that scripts can use. */
function dtypeNames() {
  const table = fs.readFileSync(path.join(ROOT, "src/device/dtypes.def"), "utf8");
  const row = /^DTYPE\(\w+,\s*"(\w+)",[^"]*?\b(INTEGER|FLOAT|INDEX),/gm;
  return [...table.matchAll(row)].flatMap(([, name, kind]) => (kind === "INDEX" ? [] : name));
}

/** The addon's exports that give a tensor. The others have `.function` as their second field. */
function nativeOps() {
  const listed = filesIn("src/binding/exports", ".c")
    .flatMap((file) => fs.readFileSync(file, "utf8").match(/^const cn_export .*?^};/gms) ?? [])
    .flatMap((list) => [...list.matchAll(/\{\s*"(\w+)",\s*(?:\.op\b|\w)/g)])
    .map(([, name]) => name);
  return [...elementwiseRows().map(({ name }) => name), ...listed].sort();
}

module.exports = { ROOT, dtypeNames, elementwiseRows, filesIn, nativeOps };
