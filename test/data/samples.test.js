"use strict";
// Joining, padding and splitting samples.

const { Tensor, data, manualSeed } = require("../../lib");
const collectives = require("../../lib/distributed/collectives");
const { world } = require("../../lib/runtime/world");
const { failure } = require("../support/errors");

const { collate, padSequence, randomSplit } = data;
const shown = (tensor) => `${tensor.dtype} ${JSON.stringify(tensor.val())}`;

describe("collate", () => {
  test("joins each field", () => {
    const sample = (i) => ({
      pair: [new Tensor([i], { dtype: "int8" }), i > 0],
      bytes: Uint8Array.of(i, 9),
      grid: [[i], [0.5]],
      ["__proto__"]: 2 ** 24 + i,
      name: `n${i}`,
    });
    const { pair, name, ...rest } = collate([0, 1].map(sample));
    expect(name).toEqual(["n0", "n1"]);
    expect([...pair, ...Object.values(rest)].map(shown)).toEqual([
      "int8 [[0],[1]]",
      "float32 [0,1]",
      "uint8 [[0,9],[1,9]]",
      "float32 [[[0],[0.5]],[[1],[0.5]]]",
      "float64 [16777216,16777217]",
    ]);
  });

  test("takes a sample that is an array as its fields", () => {
    expect(collate([[1, 2]]).map(shown)).toEqual(["float32 [1]", "float32 [2]"]);
  });

  const circle = {};
  circle.next = circle;
  test.each([
    [/must not be empty/, "VALUE", []],
    [/sample 1 is undefined/, "TYPE", [1, undefined]],
    [/is an object of a, but sample 1 is an object of a, b/, "TYPE", [{ a: 1 }, { a: 1, b: 2 }]],
    [/a list of 1, but sample 1 is a list of 2/, "TYPE", [[1], [1, 2]]],
    [/shape \[1\], but .* shape \[2\]/, "SHAPE", [[[1]], [[1, 2]]]],
    [/nested over/, "SIZE", [circle]],
  ])("refuses with %s", (message, kind, samples) => {
    expect(() => collate(samples)).toThrow(failure(kind, message));
  });
});

describe("padSequence", () => {
  const ids = [Int32Array.of(1, 2), Int32Array.of(), Int32Array.of(3)];

  test.each([
    [undefined, "int32 [[1,0,3],[2,0,0]]"],
    [{ batchFirst: true, paddingValue: -100 }, "int32 [[1,2],[-100,-100],[3,-100]]"],
    [{ batchFirst: true, paddingSide: "left" }, "int32 [[1,2],[0,0],[0,3]]"],
  ])("with %j", (options, expected) => expect(shown(padSequence(ids, options))).toBe(expected));

  test("pads only the first dimension, and passes gradients back", () => {
    const short = Tensor.ones([1, 2], { requiresGrad: true });
    const padded = padSequence([short, Tensor.full([2, 2], 2)]);
    expect(shown(padded)).toBe("float32 [[[1,1],[2,2]],[[0,0],[2,2]]]");
    padded
      .mul(Tensor.arange(8).reshape([2, 2, 2]))
      .sum()
      .backward();
    expect(short.grad.val()).toEqual([[0, 1]]);
  });

  test.each([
    [/-1 does not fit in uint8/, "VALUE", [Uint8Array.of(1)], { paddingValue: -1 }],
    [/sequence 1 has shape \[1, 2\], not \[length, 1\]/, "SHAPE", [[[1]], [[1, 2]]], {}],
    [/sequence 0 has shape \[\]/, "SHAPE", [1, 2], {}],
    [/use batchFirst/, "TYPE", ids, { batch_first: true }],
  ])("refuses with %s", (message, kind, sequences, options) => {
    expect(() => padSequence(sequences, options)).toThrow(failure(kind, message));
  });
});

describe("randomSplit", () => {
  const dataset = { length: 10, get: (i) => 10 * i };
  const indicesOf = (...args) => randomSplit(dataset, ...args).map(({ indices }) => [...indices]);

  test.each([
    [
      [7, 0, 3],
      [7, 0, 3],
    ],
    [
      [0.25, 0.25, 0.5],
      [3, 2, 5],
    ],
    [
      [0.7, 0.2, 0.1],
      [7, 2, 1],
    ],
  ])("deals every sample once, for %j", (lengths, counts) => {
    const parts = indicesOf(lengths);
    expect(parts.map((part) => part.length)).toEqual(counts);
    expect(parts.flat().sort()).toEqual(Tensor.arange(10).val());
  });

  test("splits tensors as it does a lazy dataset", () => {
    const [lazy] = randomSplit(dataset, [4, 6], { seed: 3 });
    const [{ x, y }] = randomSplit({ x: Tensor.arange(10), y: Tensor.arange(0, 100, 10) }, [4, 6], {
      seed: 3,
    });
    expect(x.val()).toEqual([...lazy.indices]);
    expect(y.val()).toEqual([0, 1, 2, 3].map((i) => lazy.get(i)));
    expect(() => lazy.get(4)).toThrow(failure("INDEX", /no sample 4 among 4/));
  });

  test("follows manualSeed, or rank 0", () => {
    manualSeed(1);
    const [first, second] = [indicesOf([5, 5]), indicesOf([5, 5])];
    manualSeed(1);
    expect(indicesOf([5, 5])).toEqual(first);
    expect(second).not.toEqual(first);

    const broadcast = jest.spyOn(collectives, "broadcastNumber").mockReturnValue(8);
    world.size = 2;
    const shared = indicesOf([5, 5]);
    world.size = 1;
    broadcast.mockRestore();
    expect(shared).toEqual(indicesOf([5, 5], { seed: 8 }));
  });

  test.each([[[5, 4]], [[0.5, 0.4]], [[5.5, 4.5]], [[11, -1]], [[]]])("refuses %j", (lengths) => {
    expect(() => randomSplit(dataset, lengths)).toThrow(failure("VALUE", /length/));
  });
});
