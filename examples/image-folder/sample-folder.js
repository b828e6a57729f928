"use strict";

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { Tensor } = require("catniff-native");
const { UsageError } = require("../shared/program");
const { SHAPE_NAMES, drawShapes } = require("../shared/shapes");

const SIDE = 48;
const IMAGES_PER_SHAPE = 100;

function loadSharp() {
  try {
    return require("sharp");
  } catch {
    throw new UsageError("this example needs the package sharp: npm install sharp");
  }
}

/** Fills a temporary folder with coloured shapes on noise. It is removed when the program ends. */
async function writeSampleFolder() {
  const sharp = loadSharp();
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "shapes-"));
  process.on("exit", () => fs.rmSync(folder, { recursive: true, maxRetries: 3 }));
  for (const name of SHAPE_NAMES) {
    const colours = Tensor.uniform([IMAGES_PER_SHAPE, 3, 1, 1], 64, 191);
    const shapes = drawShapes(name, IMAGES_PER_SHAPE, SIDE).mul(colours);
    const images = shapes.add(Tensor.randLike(shapes).mul(64)).cast("uint8").permute(0, 2, 3, 1);
    fs.mkdirSync(path.join(folder, name));
    const writes = images.unbind().map((image, i) => {
      const picture = sharp(image.toTypedArray(), {
        raw: { width: SIDE, height: SIDE, channels: 3 },
      });
      return picture.toFile(path.join(folder, name, `${i}.png`));
    });
    await Promise.all(writes);
  }
  return folder;
}

module.exports = { writeSampleFolder };
