"use strict";
// The fine-tuning examples, on tiny random models.

const fs = require("node:fs");
const { resultFolder } = require("../../examples/shared/tuning");
const { fixture } = require("../models/replay");
const examples = require("../support/examples");
const { sharedFolder } = require("../support/folders");

const { expectRefusal, interruptedBy, numberAfter, outputOf, runExample } = examples;
const inFolder = sharedFolder();

test("a language model learns a text, and resumes to the same weights", () => {
  const script = "fine-tune/main.js";
  fs.writeFileSync(inFolder("text.txt"), "abcabd".repeat(60));
  const args = (name, context = "8") => [
    ...["--text", inFolder("text.txt"), "--model", fixture("gpt2"), "--checkpoint", inFolder(name)],
    ...["--context", context, "--steps", "20", "--lr", "0.05"],
  ];
  const output = outputOf(script, args("whole"));
  expect(numberAfter("after:", output)).toBeLessThan(numberAfter("before:", output) - 0.3);

  expect(runExample(script, args("parts"), { env: interruptedBy("SIGINT") }).status).toBe(130);
  expect(runExample(script, args("parts", "9")).stderr).toMatch(/other data or other sizes/);
  expect(outputOf(script, args("parts"))).toMatch(/Resuming .* at step [12]$/m);
  const weights = (name) => fs.readFileSync(inFolder(`${name}-model`, "model.safetensors"));
  expect(weights("parts").equals(weights("whole"))).toBe(true);

  fs.rmSync(inFolder("whole"));
  expectRefusal(script, args("whole"), /whole-model" is from another run/);
});

test("the result may not overwrite the model, under any spelling", () => {
  fs.mkdirSync(inFolder("base"));
  const ignoresCase = fs.existsSync(inFolder("BASE"));
  if (!ignoresCase) fs.symlinkSync("base", inFolder("BASE"));
  const options = { model: inFolder("base"), out: inFolder("BASE") };
  expect(() => resultFolder("run", options)).toThrow(/would be overwritten/);
  expect(resultFolder("run", { ...options, out: inFolder() })).toBe(inFolder());
});

test("a text classifier learns a table, and is exported", () => {
  const script = "text-classifier/main.js";
  const rows = Array.from({ length: 40 }, (_, i) =>
    i % 2 ? `"hello, world ${i}",greeting` : `paris city ${i},${i % 4 ? "PLACE" : "place"}`,
  );
  fs.writeFileSync(inFolder("table.csv"), ["text,kind", ",unused", ...rows].join("\n"));
  const args = ["--csv", inFolder("table.csv"), "--model", fixture("bert"), "--lr", "0.02"];
  expectRefusal(script, args, /"label"/, { cwd: inFolder() });

  const output = outputOf(script, [...args, "--label-column", "kind"], { cwd: inFolder() });
  expect(output).toContain("32 texts, 8 held out, 2 labels");
  expect(numberAfter("Held-out accuracy:", output)).toBe(100);
  const inModel = (name) => fs.readFileSync(inFolder("text-classifier-model", name), "latin1");
  expect(JSON.parse(inModel("config.json")).id2label).toEqual({ 0: "greeting", 1: "place" });
  expect(inModel("model.onnx")).toContain("attention_mask");
});
