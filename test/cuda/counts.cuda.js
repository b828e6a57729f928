"use strict";
// What a training step of a full-size model asks of the CUDA runtime.

const { cuda } = require("catniff-native");
const { countSteps } = require("./counting");

const GIB = 2 ** 30;
// The optimizer's state appears in the first, and the first replacements of weights in the second.
const WARM_UP_STEPS = 2;

(cuda.isEmulated() ? describe : describe.skip).each([
  ["GPT2_SMALL", {}, 700],
  ["GPT2_SMALL", { varying: true }, 700],
  ["RESNET_50", {}, 1100],
  ["RESNET_50", { varying: true }, 1100],
])("%s %j", (name, options, mostLaunches) => {
  let first, steady;
  beforeAll(() => {
    const steps = countSteps(name, options);
    [first, steady] = [steps[0], steps.slice(WARM_UP_STEPS)];
  });
  const most = (count) => Math.max(...steady.map((step) => step[count]));

  test("a steady step neither allocates nor waits", () => {
    expect(first.allocations).toBeGreaterThan(0);
    expect([most("allocations"), most("waits")]).toEqual([0, 0]);
  });

  test("it holds at most 16 GiB", () => {
    expect(most("held")).toBeGreaterThan(4 * GIB);
    expect(most("held")).toBeLessThanOrEqual(16 * GIB);
  });

  test(`it makes at most ${mostLaunches} launches`, () => {
    expect(most("launches")).toBeGreaterThan(200);
    expect(most("launches")).toBeLessThanOrEqual(mostLaunches);
  });
});
