"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { Tensor, cuda } = require("catniff-native");
const { ROOT, emulatedEvents } = require("./child");
const { compareDevices, expectClose } = require("./compare");
const { dtypesOf, groups } = require("./samples");

const header = fs.readFileSync(path.join(ROOT, "src", "core", "command.h"), "utf8");
const kindList = /enum cn_command_kind \{(.*)CN_COMMAND_COUNT/s.exec(header)[1];
const KINDS = [...kindList.matchAll(/^ {2}CN_(\w+),/gm)].map((match) => match[1]);

// A sample runs on both devices, so a command with no kernel on either one fails it.
test("every command has samples", () => {
  expect(groups.flatMap((group) => group.commands).sort()).toEqual([...KINDS].sort());
});

groups.forEach(({ commands, samples }, groupNumber) => {
  describe(commands.join(", "), () => {
    for (const sample of samples) {
      for (const dtype of dtypesOf(sample)) {
        test(`${sample.name} ${dtype}`, () => compareDevices(sample, dtype));
      }
    }

    if (!cuda.isEmulated()) return;
    test("the first sample really sends these commands", () => {
      const events = emulatedEvents((_, number) => {
        const { groups } = require("./test/cuda/samples");
        require("./test/cuda/compare").compareDevices(groups[number].samples[0], "float32");
      }, groupNumber);
      const sent = events.filter(([event]) => event === "command").map(([, kind]) => KINDS[kind]);
      expect(sent).toEqual(expect.arrayContaining(commands));
    });
  });
});

test("the comparison rejects a small error, a NaN and another dtype", () => {
  const expected = new Tensor([1, 2]);
  const onDevice = (values, options) => new Tensor(values, options).to("cuda");
  expectClose("x", onDevice([1, 2]), expected);
  expect(() => expectClose("x", onDevice([1, 2.001]), expected)).toThrow("x[1]");
  expect(() => expectClose("x", onDevice([NaN, 2]), expected)).toThrow("x[0]");
  expect(() => expectClose("x", onDevice([1, 2], { dtype: "int8" }), expected)).toThrow("int8");
});
