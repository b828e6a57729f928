"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { io } = require("catniff-native");
const examples = require("../support/examples");
const { sharedFolder } = require("../support/folders");

const { EXAMPLES, interruptedBy, numberAfter, outputOf, runExample } = examples;

const linesOf = (script) => outputOf(script).trimEnd().split("\n");

describe("short examples", () => {
  test("tensors", () => {
    expect(linesOf("tensors.js")).toEqual([
      "shape: 2x3, dtype: float32",
      "by day: [[2,4],[0,6],[7,5]]",
      "last two days: [[0,7],[6,5]]",
      "total by town: [9,15]",
      "above the town's mean: [[-1,-3,4],[-1,1,0]]",
      "wettest day: [2,1]",
      "litres by day: [240,60,750]",
      "sum after writing to the array: 15",
    ]);
  });

  test("autograd", () => {
    expect(linesOf("autograd.js")).toEqual([
      `dV/dr = ${(20 * Math.PI).toFixed(3)}`,
      `dV/dh = ${(4 * Math.PI).toFixed(3)}`,
      "slope = 3.000",
      "intercept = -0.500",
    ]);
  });

  test("xor", () => {
    const output = outputOf("xor.js");
    for (const a of [0, 1]) {
      for (const b of [0, 1]) {
        expect(numberAfter(`${a} xor ${b} =`, output)).toBeCloseTo(a ^ b, 1);
      }
    }
  });

  test("optimizers", () => {
    expect(linesOf("optimizers.js")).toEqual([
      "SGD: x = 2.60, y = -1.00",
      "SGD with momentum: x = 3.00, y = -1.00",
      "SGD with a rate for each group: x = 3.00, y = -1.00",
      "Adam with cosine annealing: x = 3.00, y = -1.00",
      "AdamW: x = 2.79, y = -0.99",
    ]);
  });

  test("higher derivatives", () => {
    const output = outputOf("higher-derivatives.js");
    expect(output).toContain("derivatives of x^5 at 2: 80, 160, 240, 240\n");
    expect(numberAfter("Newton step 5:", output)).toBeCloseTo(Math.LN2, 9);
  });

  test("physics-informed network", () => {
    expect(numberAfter("against the exact solution:", outputOf("pinn.js"))).toBeLessThan(0.05);
  });

  test("custom backend", () => {
    expect(linesOf("custom-backend.js")).toEqual([
      "on checked: 2,3,4",
      "on cpu, the mistake goes unnoticed: NaN",
      "on checked, it is caught: NaN in a tensor of shape [3]",
    ]);
  });
});

describe("the GPT program", () => {
  const MAIN = path.join("gpt", "main.js");
  // Predictable from a few characters, but not from only the last.
  const PATTERN = "the cat sat on the mat and then ate the hat\n".repeat(50);
  const inFolder = sharedFolder();

  function fileWith(content) {
    const file = inFolder("input.txt");
    fs.writeFileSync(file, content);
    return file;
  }

  const expectRefusal = (args, message) => examples.expectRefusal(MAIN, args, message);
  const sampleIn = (output) => output.split("Sample:\n")[1];

  test("trains on the package's sources by default, with plain progress lines", () => {
    const output = outputOf(MAIN, ["--steps", "3"]);
    expect(output).toContain("this package's sources");
    expect(output).toMatch(/^step +1 +loss \d\.\d{3} +[\d,]+ tokens\/s +\d+ s left$/m);
    expect(output).toMatch(/^step +3 .* 0 s left$/m);
    expect(output).not.toMatch(/[^\P{Cc}\t\n]/u);
    expect(numberAfter("Held-out loss:", output)).toBeLessThan(numberAfter(" loss ", output));
    expect([...sampleIn(output)]).toHaveLength(401);
  });

  test("learns what no bigram model can", () => {
    const output = outputOf(MAIN, ["--text", fileWith(PATTERN), "--steps", "80"]);
    const entropy = numberAfter("Bigram entropy:", output);
    expect(entropy).toBe(0.884);
    expect(numberAfter("Held-out loss:", output)).toBeLessThan(entropy);
  });

  test("stops when its time is up, and repeats a run from its seed", () => {
    // Shorter than any step, so the timed run takes exactly one.
    const timed = outputOf(MAIN, ["--text", fileWith(PATTERN), "--seconds", "1e-6"]);
    expect(timed.match(/^step +\d+/gm)).toEqual(["step     1"]);

    const [first, again, other] = ["7", "7", "8"].map((seed) =>
      sampleIn(outputOf(MAIN, ["--text", fileWith(PATTERN), "--steps", "1", "--seed", seed])),
    );
    expect(again).toBe(first);
    expect(other).not.toBe(first);
  });

  test("keeps the text's control characters out of the sample", () => {
    const file = fileWith("\x1b[31m red \u{1f408} and a bell\x07\n".repeat(50));
    const sample = sampleIn(outputOf(MAIN, ["--text", file, "--steps", "15", "--seed", "1"]));
    expect(sample).toContain("\ufffd");
    expect(sample).not.toMatch(/[^\P{Cc}\n]/u);
  });

  describe("when it is interrupted", () => {
    function interrupt(args, signal, cwd) {
      const env = { ...interruptedBy(signal), TMPDIR: inFolder(), TEMP: inFolder() };
      const { status, stdout, stderr } = runExample(MAIN, args, { cwd, env });
      expect(stderr).toBe("");
      return { status, file: stdout.match(/^Interrupted\. Saved (.*)$/m)[1] };
    }

    test("saves under a new name, and resumes to the same weights and sample", () => {
      const text = ["--text", fileWith(PATTERN)];
      const taken = inFolder("gpt.safetensors");
      fs.writeFileSync(taken, "someone's file");
      const args = [...text, "--steps", "3"];
      const { status, file } = interrupt(args, "SIGINT", inFolder());
      expect([status, file]).toEqual([130, inFolder("gpt-2.safetensors")]);
      expect(fs.readFileSync(taken, "utf8")).toBe("someone's file");

      const resumed = outputOf(MAIN, [...text, "--checkpoint", file]);
      expect(resumed).toMatch(/^Resuming .* after step 1$/m);
      const whole = outputOf(MAIN, [...args, "--checkpoint", inFolder("whole")]);
      expect(sampleIn(resumed)).toBe(sampleIn(whole));
      const headIn = (checkpoint) => io.loadSafetensors(checkpoint)["model.head.weight"].val();
      expect(headIn(file)).toEqual(headIn(inFolder("whole")));

      expectRefusal(["--checkpoint", file], /trained on another text/);
    });

    test("saves outside the package's folder", () => {
      const [signal, exitCode] =
        process.platform === "win32" ? ["SIGBREAK", 149] : ["SIGTERM", 143];
      const { status, file } = interrupt(["--text", fileWith(PATTERN)], signal, EXAMPLES);
      expect([status, path.dirname(path.dirname(file))]).toEqual([exitCode, inFolder()]);
      expect(io.loadCheckpoint(file).spent.steps).toBe(1);
    });
  });

  test("refuses a checkpoint that it could not save, or that is some other file", () => {
    expectRefusal(["--checkpoint", inFolder("absent", "run")], /cannot write/);
    expectRefusal(["--checkpoint", fileWith(PATTERN)], /input\.txt/);
    expect(fs.readFileSync(inFolder("input.txt"), "utf8")).toBe(PATTERN);
    io.saveCheckpoint(inFolder("other"), { meta: { job: "other" } });
    expectRefusal(["--checkpoint", inFolder("other")], /not a checkpoint of the gpt example/);
  });

  test("--help lists the options", () => {
    const output = outputOf(MAIN, ["--help"]);
    for (const flag of ["text", "seconds", "steps", "seed", "device", "checkpoint"]) {
      expect(output).toContain(`--${flag}`);
    }
  });

  test.each([
    [["--epochs", "3"], /Unknown option '--epochs'/],
    [["notes.txt"], /Unexpected argument 'notes.txt'/],
    [["--text"], /--text.* missing/],
    [["--seconds", "soon"], /--seconds must be a positive number, not "soon"/],
    [["--seconds", "Infinity"], /--seconds must be a positive number/],
    [["--steps", "0"], /--steps must be a positive whole number, not "0"/],
    [["--steps", "2.5"], /--steps must be a positive whole number/],
    [["--seed=-1"], /--seed must be a whole number from 0/],
    [["--seed="], /--seed must be a whole number from 0/],
    [["--device", "abacus"], /cannot use device "abacus"/],
  ])("refuses the arguments %j", expectRefusal);

  test("refuses a path that is not a file", () => {
    expectRefusal(["--text", inFolder("absent.txt")], /absent\.txt": no such file/);
    expectRefusal(["--text", inFolder()], /it is a directory/);
  });

  test.each([
    ["an empty", "", /is empty/],
    ["a short", "hello", /too short: it needs 650 characters and has 5/],
    ["a binary", Uint8Array.from({ length: 2000 }, (_, i) => i), /is not clean UTF-8 text/],
  ])("refuses %s file", (_, content, message) => {
    expectRefusal(["--text", fileWith(content)], message);
  });
});
