"use strict";

const { Tensor } = require("catniff-native");
const { SHARED_KINDS, commandsOf } = require("../support/commands");
const { testsLapack } = require("../support/lapack");
const { compareDevices, expectClose } = require("./compare");
const { dtypesOf, groups } = require("./samples");

/** Every sample makes transfers, and test/mpi/cuda has the collectives. */
const TESTED_ELSEWHERE = ["UPLOAD", "DOWNLOAD", "BROADCAST", "ALL_GATHER", "ALL_TO_ALL", "ALL_SUM"];

// A sample runs on both devices, so a command with no kernel on either one fails it.
test("every command has samples", () => {
  expect([...groups.flatMap((group) => group.commands), ...TESTED_ELSEWHERE].sort()).toEqual(
    [...SHARED_KINDS].sort(),
  );
});

groups.forEach(({ commands, samples, needsLapack }) => {
  (needsLapack && !testsLapack ? describe.skip : describe)(commands.join(", "), () => {
    for (const sample of samples) {
      for (const dtype of dtypesOf(sample)) {
        test(`${sample.name} ${dtype}`, () => compareDevices(sample, dtype));
      }
    }

    test("the first sample really sends these commands", () => {
      const sent = commandsOf(() => compareDevices(samples[0], "float32"))
        .filter(({ device }) => device !== "cpu")
        .map(({ name }) => name.split(":")[0]);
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
