"use strict";
// A folder with a subfolder of images for each class. sharp decodes them on Node's thread pool.

const fs = require("node:fs");
const { join } = require("node:path");

const { failure } = require("../engine/errors");
const { requireOptions } = require("../engine/options");
const { explained, pathText } = require("../io/file");
const { tidy } = require("../runtime/tidy");
const { Tensor } = require("../tensor");
const { requireSample } = require("./datasets");
const { sizeFrom } = require("./transforms");

/** @import { data } from "../types" */

const OP = "imageFolder";
// sharp's usual build lacks the last few. They are listed to be refused, not silently left out.
const IMAGE = /\.(jpe?g|jfif|png|webp|gif|tiff?|avif|hei[cf]|bmp|p[bgp]m)$/i;
/** Such as .DS_Store, ._cat.jpg, .ipynb_checkpoints a NAS's thumbnails and a drive's own folders. */
const LITTER = /^(\.|__MACOSX$|@eaDir$|\$RECYCLE\.BIN$|System Volume Information$)/i;

function loadSharp() {
  try {
    return require("sharp");
  } catch (cause) {
    const problem = 'it needs the package sharp, which did not load. Run "npm install sharp".';
    throw failure("LOAD", OP, problem, { cause });
  }
}

/**
 * Sorted by code unit, so that labels are the same on every system. Links are followed.
 * @param {string} folder
 */
function entriesIn(folder) {
  return fs
    .readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !LITTER.test(name))
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map((entry) => {
      const path = join(folder, entry.name);
      const target = entry.isSymbolicLink() ? fs.statSync(path, { throwIfNoEntry: false }) : entry;
      // A broken link is an image that cannot be read.
      const isImage = IMAGE.test(entry.name) && (target?.isFile() ?? true);
      return { name: entry.name, path, isImage, isFolder: target?.isDirectory() };
    });
}

/**
 * @param {string} folder
 * @param {Set<string>} seen The real paths of folders, since links may lead in a circle.
 * @returns {string[]}
 */
function imagesUnder(folder, seen) {
  const real = fs.realpathSync(folder);
  if (seen.has(real)) return [];
  seen.add(real);
  return entriesIn(folder).flatMap(({ path, isImage, isFolder }) => {
    if (isFolder) return imagesUnder(path, seen);
    return isImage ? [path] : [];
  });
}

/** @param {string} root */
function listClasses(root) {
  try {
    const folders = entriesIn(root).filter(({ isFolder }) => isFolder);
    if (folders.length === 0) throw new Error("it needs a subfolder for each class");
    return folders.map(({ name, path }) => {
      const files = imagesUnder(path, new Set([fs.realpathSync(root)]));
      if (files.length === 0) throw new Error(`its class "${name}" has no images`);
      return { name, files };
    });
  } catch (cause) {
    throw explained(OP, `list "${root}"`, cause);
  }
}

/**
 * This is one job for the thread pool, so it finishes even while a step keeps JavaScript busy.
 * @param {ReturnType<typeof loadSharp>} sharp
 * @param {string} file
 * @param {number[] | undefined} size
 */
async function decode(sharp, file, size) {
  try {
    // Read in sequence, damage below the cropped part would go unnoticed.
    const image = sharp(file, { failOn: "warning", sequentialRead: false }).rotate();
    if (size) image.resize({ height: size[0], width: size[1], fit: "cover" });
    image.flatten({ background: "white" }).toColourspace("srgb").raw();
    return await image.toBuffer({ resolveWithObject: true });
  } catch (cause) {
    const reason = /** @type {Error} */ (cause).message.trim().split("\n")[0];
    throw failure("FILE", OP, `cannot load "${file}": ${reason}.`, { cause });
  }
}

/** @type {typeof data.imageFolder} */
function imageFolder(folder, options = {}) {
  const root = pathText(OP, folder);
  requireOptions(OP, options, ["size"]);
  const size = options.size === undefined ? undefined : sizeFrom(OP, options.size);
  const classes = listClasses(root);
  const sharp = loadSharp();
  // Its cache goes by name, so it would give the old pixels of a file that has changed.
  sharp.cache(false);
  const files = classes.flatMap((it) => it.files);
  const labels = classes.flatMap((it, label) => it.files.map(() => label));
  return {
    classes: classes.map(({ name }) => name),
    files,
    labels,
    length: files.length,
    async get(index) {
      requireSample(OP, index, files.length);
      const { data: bytes, info } = await decode(sharp, files[index], size);
      const shape = [info.height, info.width, info.channels];
      const image = tidy(() =>
        new Tensor(bytes, { dtype: "uint8", shape }).permute([2, 0, 1]).contiguous().div(255),
      );
      return [image, labels[index]];
    },
  };
}

module.exports = { imageFolder };
