"use strict";
// An npz file is a zip archive of npy files.

const { flag } = require("../engine/checks");
const { showName } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { writeAtomically } = require("./atomic");
const { readTensor } = require("./elements");
const { limitExpansion } = require("./expansion");
const { readFrom } = require("./file");
const { requireUnicode, tensorsByName } = require("./named");
const { npyWriter, readHeader } = require("./npy");
const { requestFrom, selected } = require("./request");
const { Archive, writeArchive } = require("./zip");

/** @import { io } from "../types" */

/** @type {typeof io.saveNpz} */
function saveNpz(path, tensors, options = {}) {
  const op = "saveNpz";
  const named = tensorsByName(op, tensors);
  requireUnicode(op, named.keys());
  requireOptions(op, options, ["compress"]);
  const compress = flag(op, "compress", options.compress);
  /** @type {Parameters<typeof writeArchive>[1]} */
  const members = [...named].map(([name, tensor]) => [`${name}.npy`, npyWriter(op, tensor)]);
  writeAtomically(op, path, (write) => writeArchive(write, members, compress));
}

/** @type {typeof io.loadNpz} */
function loadNpz(path, options = {}) {
  const op = "loadNpz";
  const request = requestFrom(op, options);
  return readFrom(op, path, (file) => {
    const archive = new Archive(file);
    /** @type {Map<string, { member: string, size: number }>} */
    const arrays = new Map();
    for (const [member, { uncompressedSize }] of archive.members) {
      const name = member.replace(/\.npy$/, "");
      if (arrays.has(name)) throw file.refusal(`it has two arrays named ${showName(name)}.`);
      arrays.set(name, { member, size: uncompressedSize });
    }
    const wanted = selected(file, arrays, request);
    const bytes = wanted.reduce((sum, [, { size }]) => sum + size, 0);
    limitExpansion(file, bytes);
    return Object.fromEntries(
      wanted.map(([name, { member }]) => [
        name,
        archive.read(member, (npy) => readTensor(npy, readHeader(npy), request.destination)),
      ]),
    );
  });
}

module.exports = { loadNpz, saveNpz };
