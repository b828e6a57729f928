"use strict";
// Where torch.save puts its pickle and its storages: in a zip archive, or, before PyTorch 1.6, one
// after another.

const { show } = require("../../engine/errors");
const { limitExpansion } = require("../expansion");
const { Archive, isZip } = require("../zip");
const { TorchDialect } = require("./dialect");
const { Container, Unpickler } = require("./pickle");

/** @import { InputFile } from "../file" */
/** @import { Storage } from "./dialect" */

/**
 * @typedef {object} Saved
 * @property {unknown} root What was saved, as the pickle gives it.
 * @property {boolean} bigEndian
 * @property {(storage: Storage, use: (bytes: InputFile) => void) => void} read
 */

const LEGACY_MAGIC = 0x1950a86a20f9469cfc6cn;
const LEGACY_VERSION = 1001;
const COUNT_BYTES = 8;

/**
 * @param {InputFile} file
 * @returns {Saved}
 */
function openArchive(file) {
  const archive = new Archive(file);
  const { members } = archive;
  const pickles = [...members.keys()].filter((name) => /^([^/]*\/)?data\.pkl$/.test(name));
  if (pickles.length !== 1)
    throw file.refusal(
      "it is a zip archive, but not with the one data.pkl that torch.save writes.",
    );
  const folder = pickles[0].slice(0, -"data.pkl".length);
  if (members.has(`${folder}constants.pkl`))
    throw file.refusal("it is a TorchScript program. In Python, save its state_dict().");
  const bytes = [...members.values()].reduce((sum, it) => sum + it.uncompressedSize, 0);
  limitExpansion(file, bytes);

  const order = `${folder}byteorder`;
  return {
    root: archive.read(pickles[0], (it) => new Unpickler(it, new TorchDialect(file)).load()),
    bigEndian: members.has(order) && archive.read(order, (it) => it.opening(4)) === "big",
    read: (storage, use) =>
      archive.read(`${folder}data/${storage.key}`, (member) => {
        member.requireSize(storage.bytes);
        use(member);
      }),
  };
}

/**
 * Five pickles come first: a magic number, a version, the machine's sizes, what was saved, and
 * the storages' keys. Then each storage has its count and its elements, always little-endian.
 * @param {InputFile} file
 * @returns {Saved}
 */
function openLegacy(file) {
  const dialect = new TorchDialect(file);
  const pickles = new Unpickler(file, dialect);
  if (pickles.load() !== LEGACY_MAGIC || pickles.load() !== LEGACY_VERSION)
    throw file.refusal("it is a pickle, but torch.save did not write it.");
  const [, root, keys] = [pickles.load(), pickles.load(), pickles.load()];

  /** @type {Map<unknown, number>} */
  const starts = new Map();
  let end = pickles.position;
  for (const key of keys instanceof Container ? keys.items : []) {
    const storage = typeof key === "string" && !starts.has(key) && dialect.storages.get(key);
    if (!storage) throw file.refusal(`it lists ${show(key)}, which is not one of its storages.`);
    const count = Number(file.bytesAt(end, COUNT_BYTES).readBigUInt64LE());
    if (count * storage.encoding.size !== storage.bytes)
      throw file.refusal(`it gives storage ${key} two sizes.`);
    starts.set(key, end + COUNT_BYTES);
    end += COUNT_BYTES + storage.bytes;
  }
  if (starts.size < dialect.storages.size) throw file.refusal("it lacks one of its storages.");
  file.requireSize(end);
  return {
    root,
    bigEndian: false,
    read({ key, bytes }, use) {
      const start = Number(starts.get(key));
      use(file.contents(bytes, (target, position) => file.fill(target, start + position)));
    },
  };
}

/** @param {InputFile} file */
function openSaved(file) {
  if (isZip(file)) return openArchive(file);
  const opening = file.opening(512);
  if (/^.{8}\{\s*"/s.test(opening))
    throw file.refusal("it looks like a safetensors file. Use loadSafetensors.");
  if (opening.startsWith("\x80")) return openLegacy(file);
  if (opening.startsWith("ustar", 257))
    throw file.refusal("it is a tar archive, as PyTorch 0.1 saved. In Python, save it again.");
  throw file.refusal(`it starts with ${show(opening)}, so torch.save did not write it.`);
}

module.exports = { openSaved };
