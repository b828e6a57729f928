"use strict";
// Files over 2 GB. These need 5 GB of memory, 5 GB of disk, and CATNIFF_LARGE_TESTS=1.

const fs = require("node:fs");

const { inChild } = require("../support/child");
const { temporaryFolder } = require("./support");

const at = temporaryFolder();
const largeTest = process.env.CATNIFF_LARGE_TESTS === "1" ? test : test.skip;

// More than 2^31 elements of one byte.
const SHAPE = [1100, 2 ** 21];
const BYTES = SHAPE[0] * SHAPE[1];
const OVERHEAD = 200 * 2 ** 20;

function saveView(format, path, shape) {
  const { Tensor, io } = require("catniff-native");
  const x = Tensor.arange(0, shape[0], 1, { dtype: "uint8" }).unsqueeze(1).expand(shape);
  const contents = { Npy: x, Safetensors: { x }, Checkpoint: { model: { x } } };
  io[`save${format}`](path, contents[format]);
  return require("./test/support/memory").peakRss();
}

function loadAndSaveAgain(format, path, shape) {
  const { Tensor, io } = require("catniff-native");
  const parts = format === "Checkpoint" && { model: { x: Tensor.ones(shape, { dtype: "uint8" }) } };
  const loaded = parts ? (io.loadCheckpoint(path, parts), parts) : io[`load${format}`](path);
  io[`save${format}`](`${path}-again`, loaded);
  const x = loaded.model?.x ?? loaded.x ?? loaded;
  const lastColumn = x.slice([[], [shape[1] - 1]]);
  return { column: lastColumn.val().flat(), peak: require("./test/support/memory").peakRss() };
}

largeTest.each(["Npy", "Safetensors", "Checkpoint"])(
  "%s needs little memory beyond the tensors",
  (format) => {
    const args = [format, at("file"), SHAPE];
    expect(inChild(saveView, { args })).toBeLessThan(OVERHEAD);
    const { column, peak } = inChild(loadAndSaveAgain, { args });
    expect(column).toEqual(Array.from({ length: SHAPE[0] }, (_, row) => row % 256));
    // A checkpoint is read in full beside the model that it is for.
    expect(peak).toBeLessThan((format === "Checkpoint" ? 2 : 1) * BYTES + OVERHEAD);
    expect(fs.statSync(at("file-again")).size).toBeGreaterThan(BYTES);
  },
  600_000,
);
