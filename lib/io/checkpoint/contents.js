"use strict";
// Reads a checkpoint in one pass, and checks it. All that will be loaded is in memory before anything
// changes, so neither damage nor a read error can leave a model half loaded.

const { show } = require("../../engine/errors");
const { passOver, readTensor } = require("../elements");
const { readHeader } = require("../safetensors-header");
const { Checksum } = require("./checksum");
const { FORMAT, VERSION } = require("./format");

/** @import { Tensor } from "../../types" */
/** @import { Entry } from "../elements" */
/** @import { InputFile } from "../file" */

/**
 * @param {InputFile} file
 * @param {Record<string, string>} metadata
 */
function knownVersion(file, { format, version }) {
  if (format !== FORMAT)
    throw file.refusal("it is not a checkpoint. Read plain tensors with loadSafetensors().");
  if (/^[1-9]\d*$/.test(version) && Number(version) <= VERSION) return Number(version);
  throw file.refusal(
    Number(version) > VERSION
      ? `its format is version ${version}, newer than version ${VERSION}. Update catniff-native.`
      : `its format's version, ${show(version)}, is unknown.`,
  );
}

/** @param {InputFile} file */
function openContents(file) {
  const checksum = new Checksum();
  file.observer = (bytes) => checksum.add(bytes);
  const { entries, metadata } = readHeader(file);
  const version = knownVersion(file, metadata);
  // Damage may have hit the version too.
  const isSummed = version > 1 || Object.hasOwn(metadata, "checksum");
  if (!isSummed) file.observer = null;

  /**
   * @param {(name: string) => Tensor | undefined} exampleFor A tensor of the class and on the device
   *   that an entry is wanted in, if it is wanted.
   * @param {Map<Entry, Tensor>} tensors Receives those entries.
   */
  function readTensors(exampleFor, tensors) {
    for (const [name, entry] of [...entries].sort(([, a], [, b]) => a.start - b.start)) {
      const example = exampleFor(name);
      if (example) tensors.set(entry, readTensor(file, entry, example));
      else if (isSummed) passOver(file, entry);
    }
    file.observer = null;
    if (isSummed && checksum.text() !== metadata.checksum)
      throw file.refusal("it is damaged: its checksum does not match, so nothing was changed.");
  }

  return { entries, metadata, version, readTensors };
}

module.exports = { openContents };
