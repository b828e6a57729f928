"use strict";
// Programs that a tracer could get wrong, and a model whose weights are in a file of their own.

const fs = require("node:fs");

const { Tensor, manualSeed, nn } = require("../../lib");
const file = require("../../lib/onnx/file");
const programs = require("./programs");
const { Comparisons } = require("./runtime");

const batchOf = (rows) => [Tensor.randn([rows, 4])];

beforeAll(() => manualSeed(1));

// 4 is also the size of the other dimension.
describe.each([1, 4])("from an example of batch size %i,", (batch) => {
  const comparisons = new Comparisons();
  comparisons.testEach(programs, (_, make) =>
    comparisons.add(make(), batchOf(batch), [1, 2, 5, 40].map(batchOf)),
  );
});

describe("external data", () => {
  const comparisons = new Comparisons();
  test("is written when the model is too large for one file", () => {
    const { writeModel } = file;
    const spy = jest
      .spyOn(file, "writeModel")
      .mockImplementation((...args) => writeModel(...args, 4000));
    const layers = [new nn.Linear(4, 300), new nn.Linear(300, 5)];
    const path = comparisons.newPath();
    const check = comparisons.add((x) => x.sequential(layers), batchOf(2), [batchOf(3)]);
    spy.mockRestore();
    expect(fs.statSync(path).size).toBeLessThan(4000);
    expect(fs.statSync(`${path}.data`).size).toBeGreaterThan(4 * 300 * 10);
    check();
  });
});
