"use strict";
// All but the loader is loaded on first use. The readers bring their parsers with them.

const { DataLoader } = require("./loader");

/** @type {typeof import("../types").data} */
const data = {
  DataLoader,
  collate: (samples) => require("./collate").collate(samples),
  padSequence: (sequences, options) => require("./collate").padSequence(sequences, options),
  randomSplit: (dataset, lengths, options) =>
    require("./split").randomSplit(dataset, lengths, options),
  imageFolder: (folder, options) => require("./image-folder").imageFolder(folder, options),
  randomCrop: (images, size, options) => require("./transforms").randomCrop(images, size, options),
  centerCrop: (images, size) => require("./transforms").centerCrop(images, size),
  randomFlip: (images, probability) => require("./transforms").randomFlip(images, probability),
  normalize: (images, mean, std) => require("./transforms").normalize(images, mean, std),
  readCsv: (path, options) => require("./csv").readCsv(path, options),
  readIdx: (path, options) => require("./idx").readIdx(path, options),
};

module.exports = { data };
