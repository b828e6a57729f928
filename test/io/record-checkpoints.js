"use strict";
// Has a release write a checkpoint of each job in released-jobs.js. Its `meta` says where
// that release got to four steps later.   node test/io/record-checkpoints.js PACKAGE FOLDER

const { createRequire } = require("node:module");
const path = require("node:path");

const { makeJob, makers } = require("./released-jobs");

const [release, folder] = process.argv.slice(2);
const fromRelease = createRequire(path.resolve(release, "package.json"));
const [library, old] = ["catniff-native", "catniff-native/v0.4"].map((name) => fromRelease(name));

for (const name of Object.keys(makers(library, old))) {
  const [unbroken, saved] = [0, 1].map(() => makeJob(library, old, name));
  const meta = { later: unbroken.train(8), now: saved.train(4) };
  library.io.saveCheckpoint(path.join(folder, `${name}.checkpoint`), { ...saved.parts, meta });
}
