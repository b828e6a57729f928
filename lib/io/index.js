"use strict";
// Each format is loaded on first use.

/** @type {typeof import("../types").io} */
const io = {
  saveSafetensors: (path, tensors, metadata) =>
    require("./safetensors").saveSafetensors(path, tensors, metadata),
  loadSafetensors: (path, options) => require("./safetensors").loadSafetensors(path, options),
  inspectSafetensors: (path) => require("./safetensors").inspectSafetensors(path),
  loadTorch: (path, options) => require("./torch").loadTorch(path, options),
  saveNpz: (path, tensors, options) => require("./npz").saveNpz(path, tensors, options),
  loadNpz: (path, options) => require("./npz").loadNpz(path, options),
  saveNpy: (path, tensor) => require("./npy").saveNpy(path, tensor),
  loadNpy: (path, options) => require("./npy").loadNpy(path, options),
  saveCheckpoint: (path, contents) => require("./checkpoint/save").saveCheckpoint(path, contents),
  loadCheckpoint: (path, parts) => require("./checkpoint/load").loadCheckpoint(path, parts),
};

module.exports = { io };
