"use strict";

const { Tensor } = require("../../lib");
const { inChild } = require("../support/child");
const { failure } = require("../support/errors");
const badCalls = require("./bad-calls");

test.each(badCalls)("$op throws $kind, mentioning $mentions", ({ op, kind, mentions, run }) => {
  expect(run).toThrow(failure(kind, mentions));
  expect(run).toThrow(new RegExp(`^${op}\\b`));

  const x = new Tensor([1, 2], { requiresGrad: true });
  x.square().sum().backward();
  expect(x.grad.val()).toEqual([2, 4]);
});

test("no refused call leaves a tensor or a byte behind", () => {
  const leaking = inChild(() => {
    const { memoryStats, tidy } = require("catniff-native");
    const held = () => `${memoryStats().tensors} ${memoryStats().liveBytes}`;
    return require("./test/api/bad-calls").flatMap(({ op, mentions, run }) => {
      const before = held();
      require("node:assert").throws(() => tidy(run));
      return held() === before ? [] : `${op} ${mentions}: from ${before} to ${held()}`;
    });
  });
  expect(leaking).toEqual([]);
});

test("nonsense passed to any public function ends in a result or in an Error with a code", () => {
  const { calls, refusals, offences } = inChild(() => require("./test/api/nonsense").callAll());
  expect(offences).toEqual([]);
  expect(refusals).toBeGreaterThan(calls / 4);
  expect(refusals).toBeLessThan(calls);
});
