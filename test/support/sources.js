"use strict";
// Reading the project's own sources, for the tests of its layers.

const fs = require("node:fs");
const path = require("node:path");

const ROOT = path.join(__dirname, "..", "..");

/** Each file under `folders` whose name matches, as its path from the root and its text. */
function readSources(folders, pattern) {
  return folders
    .flatMap((top) =>
      fs
        .readdirSync(path.join(ROOT, top), { recursive: true })
        .map((name) => path.join(top, name).replaceAll(path.sep, "/")),
    )
    .filter((file) => pattern.test(file))
    .map((file) => [file, fs.readFileSync(path.join(ROOT, file), "utf8")]);
}

/** The layers that a table lets use themselves, by way of others. */
function layersInCycles(mayUse) {
  return Object.keys(mayUse).filter((layer) => {
    const reached = new Set(mayUse[layer]);
    for (const lower of reached) for (const next of mayUse[lower]) reached.add(next);
    return reached.has(layer);
  });
}

module.exports = { ROOT, layersInCycles, readSources };
