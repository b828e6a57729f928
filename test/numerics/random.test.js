"use strict";

const { Tensor, getNumThreads, manualSeed, setNumThreads } = require("../../lib");
const { inChild } = require("../support/child");
const { FLOATS } = require("../support/dtypes");
const { failure } = require("../support/errors");

const COUNT = 100_000;
const float64 = { dtype: "float64" };

/** Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3". */
function philox(counter, key) {
  let [a, b, c, d] = counter.map(BigInt);
  let [low, high] = key.map(BigInt);
  const word = (value) => BigInt.asUintN(32, value);
  for (let round = 0; round < 10; round++) {
    const [first, second] = [0xd2511f53n * a, 0xcd9e8d57n * c];
    [a, b, c, d] = [(second >> 32n) ^ b ^ low, second, (first >> 32n) ^ d ^ high, first].map(word);
    [low, high] = [low + 0x9e3779b9n, high + 0xbb67ae85n].map(word);
  }
  return [a, b, c, d].map(Number);
}

const toUnit = (word) => (word >>> 8) / 2 ** 24;

const DRAWS = {
  rand: () => Tensor.rand([COUNT]),
  randn: () => Tensor.randn([COUNT + 1]),
  randnLike: () => Tensor.randnLike(Tensor.zeros([COUNT], float64)),
  randint: () => Tensor.randint([COUNT], -5, 5),
  randperm: () => Tensor.randperm(COUNT),
  dropout: () => Tensor.ones([COUNT]).dropout(0.25),
  multinomial: () => Tensor.ones([500, 40]).multinomial(30),
};

beforeEach(() => {
  manualSeed(7);
  Tensor.training = true;
});

describe("the generator", () => {
  test("gives Philox's known answer for a zero counter and key", () => {
    manualSeed(0);
    const answer = [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8];
    expect(Tensor.rand([4]).val()).toEqual(answer.map(toUnit));
  });

  test("counts blocks and draws in the counter, and takes the seed as the key", () => {
    manualSeed(5 * 2 ** 32 + 9);
    for (const draw of [0, 1, 2]) {
      const { value } = Tensor.rand([20000]);
      for (const block of [0, 1, 127, 128, 1024, 4999]) {
        const got = [...value.subarray(4 * block, 4 * block + 4)];
        expect(got).toEqual(philox([block, 0, draw, 0], [9, 5]).map(toUnit));
      }
    }
  });
});

describe.each(Object.entries(DRAWS))("%s", (_, draw) => {
  const bytesOf = (tensor) => Buffer.from(tensor.value.buffer);
  const seeded = (seed) => {
    manualSeed(seed);
    return bytesOf(draw());
  };

  test("repeats for one seed, and differs between seeds and between draws", () => {
    const first = seeded(1);
    expect(bytesOf(draw()).equals(first)).toBe(false);
    expect(seeded(2).equals(first)).toBe(false);
    expect(seeded(1).equals(first)).toBe(true);
  });

  test("gives the same bits on 1, 2 and 5 threads", () => {
    const before = getNumThreads();
    const [alone, ...shared] = [1, 2, 5].map((threads) => {
      setNumThreads(threads);
      return seeded(1);
    });
    setNumThreads(before);
    expect(shared.map((bytes) => bytes.equals(alone))).toEqual([true, true]);
  });
});

describe("distributions", () => {
  /** Within five standard errors. */
  function expectShare(matches, probability) {
    const error = Math.sqrt((probability * (1 - probability)) / matches.numel);
    const share = matches.cast("float64").mean().val();
    expect(Math.abs(share - probability)).toBeLessThanOrEqual(5 * error);
  }

  test.each(FLOATS)("uniform in %s fills [low, high)", (dtype) => {
    const x = Tensor.uniform([COUNT], -1, 3, { dtype });
    expectShare(x.lt(-1), 0);
    expectShare(x.lt(0), 0.25);
    expectShare(x.lt(2), 0.75);
    expectShare(x.lt(3), 1);
  });

  test.each(["float32", "float64"])("normal in %s has the normal quantiles", (dtype) => {
    const x = Tensor.normal([COUNT], 10, 2, { dtype });
    expectShare(x.lt(4), 0.00135);
    expectShare(x.lt(8), 0.158655);
    expectShare(x.lt(10), 0.5);
    expectShare(x.lt(14), 0.97725);
  });

  test("randint draws each of low to high - 1 equally", () => {
    const x = Tensor.randint([COUNT], -2, 2);
    for (const value of [-2, -1, 0, 1]) expectShare(x.eq(value), 0.25);
    expect([x.min().val(), x.max().val()]).toEqual([-2, 1]);
  });

  test("randperm holds each number once", () => {
    expect(Tensor.randperm(1000).sort().val()).toEqual(Tensor.arange(1000).val());
  });

  test("multinomial follows the weights", () => {
    const x = new Tensor([1, 0, 3, 4]).multinomial(COUNT, true);
    [1 / 8, 0, 3 / 8, 4 / 8].forEach((share, category) => expectShare(x.eq(category), share));
  });

  test("multinomial without replacement never repeats", () => {
    const rows = new Tensor([1, 100, 2, 0.01]).expand([200, 4]).multinomial(4);
    expect(rows.sort().val()).toEqual(Array(200).fill([0, 1, 2, 3]));
  });

  test("dropout zeroes its share, scales the rest, and masks the gradient alike", () => {
    const x = Tensor.ones([COUNT], { requiresGrad: true });
    const y = x.dropout(0.75);
    y.backward();
    expectShare(y.eq(0), 0.75);
    expectShare(y.eq(0).add(y.eq(4)), 1);
    expectShare(x.grad.eq(y), 1);
  });

  test("dropout does nothing outside training", () => {
    Tensor.training = false;
    expect(Tensor.ones([3]).dropout(0.99).val()).toEqual([1, 1, 1]);
  });
});

test("keys come from Math.random() until manualSeed() is called", () => {
  const [first, again, other, seeded, seededAgain] = inChild(() => {
    const { Linear, Tensor, manualSeed } = require("catniff-native");
    const drawWith = (value, seed) => {
      Math.random = () => value;
      if (seed) manualSeed(seed);
      return [Tensor.randn([3]).val(), new Linear(2, 2).weight.val()];
    };
    return [drawWith(0.25), drawWith(0.25), drawWith(0.5), drawWith(0.25, 3), drawWith(0.5, 3)];
  });
  expect(again).toEqual(first);
  expect(other).not.toEqual(first);
  expect(seededAgain).toEqual(seeded);
});

test("a seed must be a whole number", () => {
  expect(() => manualSeed(0.5)).toThrow(failure("VALUE", /0\.5/));
  expect(() => manualSeed("1")).toThrow(failure("TYPE", /"1"/));
});
