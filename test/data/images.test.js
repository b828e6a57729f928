"use strict";

const fs = require("node:fs");
const path = require("node:path");

const sharp = require("sharp");

const { Tensor, data, manualSeed } = require("../../lib");
const { inChild } = require("../support/child");
const { failure } = require("../support/errors");
const { folderPerTest } = require("../support/folders");

describe("imageFolder", () => {
  const at = folderPerTest();

  const plain = (r, g, b, alpha) =>
    sharp({
      create: {
        width: 12,
        height: 8,
        channels: alpha === undefined ? 3 : 4,
        background: { r, g, b, alpha },
      },
    });
  const fromBytes = (bytes, width, height) => sharp(bytes, { raw: { width, height, channels: 1 } });

  function put(name, bytes) {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), bytes);
  }

  async function loadOne(bytes, options) {
    put("class/image.jpg", bytes);
    const [image] = await data.imageFolder(at(), options).get(0);
    return image;
  }

  test("lists classes and images in order, without the litter, and feeds a loader", async () => {
    const png = await plain(255, 0, 0).png().toBuffer();
    const images = ["cat/B.PNG", "cat/a.png", "cat/more/[1].png", "名/1.JPEG"];
    const litter = [".DS_Store", "cat/._a.png", "cat/Thumbs.db", ".cache/a.png", "__MACOSX/a.png"];
    for (const name of [...images, ...litter, "$RECYCLE.BIN/a.png", "stray.png"]) put(name, png);
    fs.symlinkSync(at(), at("cat", "circle"), "junction");
    fs.symlinkSync(at("名"), at("dog"), "junction");

    const photos = data.imageFolder(at(), { size: [2, 3] });
    expect(photos.classes).toEqual(["cat", "dog", "名"]);
    expect(photos.files).toEqual(images.toSpliced(3, 0, "dog/1.JPEG").map((name) => at(name)));
    const loader = new data.DataLoader(photos, { batchSize: 9 });
    const { value } = await loader[Symbol.asyncIterator]().next();
    expect([value[0].shape, value[0].dtype]).toEqual([[5, 3, 2, 3], "float32"]);
    expect(value[0].mean([0, 2, 3]).val()).toEqual([1, 0, 0]);
    expect(value[1].val()).toEqual([0, 0, 0, 1, 2]);
  });

  const colour = [170, 130, 100];
  const grey = [90, 90, 90];
  test.each([
    [
      "grey",
      () =>
        plain(...grey)
          .toColourspace("b-w")
          .jpeg(),
      grey,
    ],
    [
      "16-bit grey",
      () =>
        plain(...grey)
          .toColourspace("grey16")
          .png(),
      grey,
    ],
    [
      "16-bit",
      () =>
        plain(...colour)
          .toColourspace("rgb16")
          .png(),
      colour,
    ],
    [
      "CMYK",
      () =>
        plain(...colour)
          .toColourspace("cmyk")
          .jpeg(),
      colour,
    ],
    ["opaque", () => plain(...colour, 1).webp({ lossless: true }), colour],
    ["half transparent", () => plain(0, 0, 255, 0.5).png(), [127, 127, 255]],
    ["transparent 16-bit", () => plain(0, 0, 0, 0).toColourspace("rgb16").png(), [255, 255, 255]],
    ["transparent grey", () => plain(0, 0, 0, 0.5).toColourspace("b-w").png(), [127, 127, 127]],
    ["palette", () => plain(...colour).gif(), colour],
  ])("a %s image becomes RGB", async (_, make, expected) => {
    const image = await loadOne(await make().toBuffer(), { size: 4 });
    expect(image.shape).toEqual([3, 4, 4]);
    // CMYK comes back a little changed.
    expect(image.mean([1, 2]).mul(255).sub(expected).abs().max().val()).toBeLessThan(16);
  });

  test("an image is turned as its EXIF data says, then cut about its centre", async () => {
    const bytes = await fromBytes(Uint8Array.of(0, 1, 2, 3, 4, 5, 6, 7), 4, 2)
      .withMetadata({ orientation: 6 })
      .png()
      .toBuffer();
    const rowsOf = async (options) => (await loadOne(bytes, options)).mul(255).round().val()[0];
    expect(JSON.stringify(await rowsOf())).toBe("[[4,0],[5,1],[6,2],[7,3]]");
    expect(JSON.stringify(await rowsOf({ size: 2 }))).toBe("[[5,1],[6,2]]");
  });

  test.each(["jpeg", "png", "webp"])("a damaged %s is an error that names it", async (format) => {
    manualSeed(1);
    // So tall that the crop needs nothing from its end.
    const noise = Tensor.randint([2000 * 16], 0, 256, { dtype: "uint8" }).value;
    const bytes = await fromBytes(noise, 16, 2000).toFormat(format).toBuffer();
    expect((await loadOne(bytes, { size: 16 })).shape).toEqual([3, 16, 16]);
    for (const damaged of [bytes.subarray(0, 0.9 * bytes.length), "", "<html>Not found</html>"]) {
      await expect(loadOne(damaged, { size: 16 })).rejects.toEqual(
        failure("FILE", /cannot load ".*image\.jpg": ./),
      );
    }
  });

  test("refuses a folder with no classes, and a class with no images", () => {
    expect(() => data.imageFolder(at("nothing"))).toThrow(failure("FILE", /nothing.*ENOENT/));
    put("a.png", "");
    expect(() => data.imageFolder(at())).toThrow(failure("FILE", /subfolder for each class/));
    put("cat/notes.txt", "");
    expect(() => data.imageFolder(at())).toThrow(failure("FILE", /"cat" has no images/));
    expect(() => data.imageFolder(at(), { size: 0 })).toThrow(failure("VALUE", /size/));
  });

  test("without sharp, it says what to install", () => {
    put("cat/a.png", "");
    const withoutSharp = (folder) => {
      require.extensions[".cjs"] = () => require("not-installed");
      try {
        return require("catniff-native").data.imageFolder(folder);
      } catch ({ code, message }) {
        return { code, message };
      }
    };
    expect(inChild(withoutSharp, { args: [at()] })).toEqual(failure("LOAD", /npm install sharp/));
  });
});

describe("transforms", () => {
  const image = Tensor.arange(1, 13, 1, { dtype: "uint8" }).reshape([2, 2, 3]);
  const batch = image.unsqueeze(0).expand([200, 2, 2, 3]);
  const kindsIn = (images) => [...new Set(images.val().map((it) => it.flat(2).join(" ")))].sort();
  beforeEach(() => manualSeed(1));

  test("randomCrop reaches every place, and keeps an image's channels together", () => {
    expect(kindsIn(data.randomCrop(batch, [1, 2]))).toEqual([
      "1 2 7 8",
      "2 3 8 9",
      "4 5 10 11",
      "5 6 11 12",
    ]);
    const shifted = data.randomCrop(batch, [2, 3], { padding: 1 });
    expect(shifted.dtype).toBe("uint8");
    expect(kindsIn(shifted)).toHaveLength(9);
    expect(kindsIn(shifted)).toContain("0 0 0 0 1 2 0 0 0 0 7 8");
    expect(data.randomCrop(Tensor.zeros([0, 1, 2, 2]), 1).shape).toEqual([0, 1, 1, 1]);
  });

  test("centerCrop rounds as torchvision does", () => {
    const row = Tensor.arange(6).reshape([1, 1, 6]);
    const starts = [6, 5, 4, 3, 2, 1].map((width) => data.centerCrop(row, [1, width]).min().val());
    expect(starts).toEqual([0, 0, 1, 2, 2, 2]);
  });

  test("randomFlip mirrors each image or leaves it", () => {
    const [same, mirrored] = ["1 2 3 4 5 6 7 8 9 10 11 12", "3 2 1 6 5 4 9 8 7 12 11 10"];
    const kinds = [undefined, 0, 1].map((chance) => kindsIn(data.randomFlip(batch, chance)));
    expect(kinds).toEqual([[same, mirrored], [same], [mirrored]]);
    expect(data.randomFlip(image).dtype).toBe("uint8");
  });

  test("normalize works by channel, and keeps the dtype", () => {
    const result = data.normalize(image.cast("float16"), [1, 7], 2);
    expect(result.dtype).toBe("float16");
    expect(result.flatten().val()).toEqual([0, 0.5, 1, 1.5, 2, 2.5, 0, 0.5, 1, 1.5, 2, 2.5]);
  });

  test.each([
    [/cannot cut \[3, 3\] from images of \[2, 3\]/, "SHAPE", () => data.randomCrop(batch, 3)],
    [/must have shape/, "SHAPE", () => data.randomFlip(Tensor.ones([2, 2]))],
    [/div\(255\)/, "TYPE", () => data.normalize(batch, 0.5, 0.5)],
    [/3 values for 2 channels/, "SHAPE", () => data.normalize(image.div(255), [1, 2, 3], 1)],
    [/std must be positive/, "VALUE", () => data.normalize(image.div(255), 0, [1, 0])],
  ])("refuse with %s", (message, kind, call) => expect(call).toThrow(failure(kind, message)));
});
