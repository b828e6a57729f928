"use strict";
// The JavaScript in lib/ keeps to its layers. Imports of types, in comments, do not count.

const path = require("node:path").posix;

const ts = require("typescript");

const { layersInCycles, readSources } = require("./support/sources");

/** What is built on Tensor knows nothing of compat. */
const WITH_TENSOR = ["tensor", "autograd", "runtime", "engine"];

/** Each folder of lib/, with the others that it may require. */
const MAY_REQUIRE = {
  engine: [],
  runtime: ["engine"],
  autograd: ["engine"],
  compat: ["autograd", "engine"],
  tensor: ["compat", "autograd", "runtime", "engine"],
  functional: WITH_TENSOR,
  linalg: ["functional", ...WITH_TENSOR],
  nn: WITH_TENSOR,
  optim: ["nn", ...WITH_TENSOR],
  io: ["nn", "optim", ...WITH_TENSOR],
  onnx: ["io", ...WITH_TENSOR],
  distributed: ["nn", "optim", ...WITH_TENSOR],
  data: ["distributed", "io", ...WITH_TENSOR],
  // The two entry points that export a Tensor class.
  "compat/v0.4": ["optim", ...WITH_TENSOR],
  "index.js": ["data", "io", "linalg", "nn", "optim", ...WITH_TENSOR],
  // Computes with the public API. It takes only checks and file handling from below that.
  models: ["index.js", "io", "runtime", "engine"],
};

/** The innermost folder that is a layer, of a file or of a folder's index. */
function layerOf(file) {
  const [top, folder] = path.relative("lib", file).split("/");
  if (`${top}/${folder}` in MAY_REQUIRE) return `${top}/${folder}`;
  return top === "" || top === "index" ? "index.js" : top;
}

function offencesIn(file, text) {
  const layer = layerOf(file);
  const allowed = MAY_REQUIRE[layer];
  if (!allowed) return [`${file}: give the layer "${layer}" its place in MAY_REQUIRE.`];

  // Only the engine looks outside lib/, for the addon.
  const inReach = [layer, ...allowed, ...(layer === "engine" ? [".."] : [])];
  return ts
    .preProcessFile(text, true, true)
    .importedFiles.filter(({ fileName }) => fileName.startsWith("."))
    .filter(({ fileName }) => !inReach.includes(layerOf(path.join(file, "..", fileName))))
    .map(({ fileName, pos }) => {
      const line = text.slice(0, pos).split("\n").length;
      return `${file}:${line}: ${layer} may not require ${fileName}; move what both need to a lower layer (${allowed.join(", ")}).`;
    });
}

test("no file in lib/ reaches outside its layer", () => {
  const sources = readSources(["lib"], /\.js$/);
  expect(sources.flatMap(([file, text]) => offencesIn(file, text))).toEqual([]);
  expect(new Set(sources.map(([file]) => layerOf(file)))).toEqual(
    new Set(Object.keys(MAY_REQUIRE)),
  );
});

test("the layers form no cycle", () => {
  expect(layersInCycles(MAY_REQUIRE)).toEqual([]);
});

test("the check catches a cycle, however long", () => {
  const table = { ...MAY_REQUIRE, optim: ["data"] };
  expect(layersInCycles(table)).toEqual(["optim", "io", "distributed", "data"]);
});

test.each([
  ["lib/autograd/a.js", 'require("../tensor");', /:1: autograd may not require ..\/tensor/],
  ["lib/engine/a.js", '// require("../nn")\nconst f = () => require("../io/npy");', /:2: engine/],
  ["lib/tensor/methods/a.js", 'require("../../nn/basic");', /tensor may not require/],
  ["lib/nn/a.js", 'require("../compat/helpers");', /nn may not require/],
  ["lib/tensor/a.js", 'require("../compat/v0.4");', /tensor may not require/],
  ["lib/nn/a.js", 'require("..");', /nn may not require/],
  ["lib/nn/a.js", 'require("../../scripts/cli");', /nn may not require/],
  ["lib/extra/a.js", "", /give the layer "extra" its place/],
])("the check catches %s with %j", (file, text, offence) => {
  expect(offencesIn(file, text)).toEqual([expect.stringMatching(offence)]);
});
