"use strict";
// The two examples that are built on nn.Module.

const fs = require("node:fs");
const { Tensor, data, io } = require("catniff-native");
const { createResNet } = require("../../examples/image-folder/resnet");
const examples = require("../support/examples");
const { sharedFolder } = require("../support/folders");

const { expectRefusal, interruptedBy, numberAfter, outputOf, runExample } = examples;
const inFolder = sharedFolder();

test("diffusion learns, and draws the same after an interruption", () => {
  const MAIN = "diffusion/main.js";
  const argsFor = (name) => ["--steps", "4", "--checkpoint", inFolder(name)];
  const whole = outputOf(MAIN, argsFor("whole"));
  expect(numberAfter("step 4  loss", whole)).toBeLessThan(numberAfter("step 1  loss", whole));

  const { status } = runExample(MAIN, argsFor("parts"), { env: interruptedBy("SIGINT") });
  expect(status).toBe(130);
  const resumed = outputOf(MAIN, argsFor("parts"));
  expect(resumed).toMatch(/^step 2 /);
  const pictureIn = (output) => output.match(/^[ .:+#]{32}\|[ .:+#]{32}$/gm);
  expect(pictureIn(whole)).toHaveLength(16);
  expect(pictureIn(resumed)).toEqual(pictureIn(whole));
});

describe("the image classifier", () => {
  const MAIN = "image-folder/main.js";

  async function folderOf(name, colours) {
    for (const background of colours) {
      fs.mkdirSync(inFolder(name, background), { recursive: true });
      const image = require("sharp")({
        create: { width: 20, height: 30, channels: 3, background },
      });
      const bytes = await image.jpeg().toBuffer();
      for (let i = 0; i < 10; i++) fs.writeFileSync(inFolder(name, background, `${i}.jpg`), bytes);
    }
    return inFolder(name);
  }

  test("learns a folder's classes, and saves weights that predict them", async () => {
    const [folder, out] = [await folderOf("two", ["blue", "red"]), inFolder("colours")];
    const output = outputOf(MAIN, [
      "--data",
      folder,
      "--size",
      "16",
      "--epochs",
      "20",
      "--out",
      out,
    ]);
    expect(numberAfter("Best accuracy:", output)).toBe(100);
    expect(io.inspectSafetensors(out).metadata).toEqual({ classes: '["blue","red"]', size: "16" });
    const model = createResNet(2).eval();
    model.loadStateDict(io.loadSafetensors(out));
    const images = new Tensor([0, 0, 1, 1, 0, 0], { shape: [2, 3, 1, 1] }).expand(2, 3, 16, 16);
    expect(
      model
        .forward(data.normalize(images, 0.45, 0.25))
        .argmax(1)
        .val(),
    ).toEqual([0, 1]);
  });

  test("makes its own images if it is given none, and removes them", () => {
    fs.mkdirSync(inFolder("tmp"));
    const options = { cwd: inFolder(), env: { TMPDIR: inFolder("tmp"), TEMP: inFolder("tmp") } };
    const output = outputOf(MAIN, ["--size", "16", "--epochs", "1"], options);
    expect(output).toMatch(/^3 classes, 240 images.*Weights: classifier.safetensors\n$/s);
    expect(fs.readdirSync(inFolder("tmp"))).toEqual([]);
  });

  test("refuses a folder with one class", async () => {
    const args = ["--data", await folderOf("one", ["red"]), "--out", inFolder("unused")];
    expectRefusal(MAIN, args, /at least two subfolders/);
  });
});
