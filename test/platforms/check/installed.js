"use strict";
// The package as the current folder sees it. In a checkout, that is the checkout itself.

const { createRequire } = require("node:module");
const path = require("node:path");

const fromProject = createRequire(path.resolve("index.js"));
const ROOT = path.dirname(fromProject.resolve("catniff-native/package.json"));

/** The library, or one of the package's other files. */
function load(file) {
  return fromProject(file ? path.join(ROOT, file) : "catniff-native");
}

module.exports = { ROOT, load };
