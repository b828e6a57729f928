"use strict";

const { Tensor, data, manualSeed, memoryStats, tidy } = require("../../lib");
const collectives = require("../../lib/distributed/collectives");
const { world } = require("../../lib/runtime/world");
const { failure } = require("../support/errors");

const { DataLoader } = data;

const numbers = (count) => Tensor.arange(0, count);
const epochOf = (loader) => Array.from(loader, (batch) => batch.val());
const sorted = (batches) => batches.flat().sort((a, b) => a - b);

/** The first batches of a loop that then breaks. */
function firstBatches(loader, count) {
  const batches = [];
  for (const batch of loader) if (batches.push(batch.val()) === count) break;
  return batches;
}

describe("batches", () => {
  test.each([
    [{}, 3, [[0], [1], [2]]],
    [{ batchSize: 2 }, 3, [[0, 1], [2]]],
    [{ batchSize: 2, dropLast: true }, 3, [[0, 1]]],
    [{ batchSize: 3, dropLast: true }, 3, [[0, 1, 2]]],
    [{ batchSize: 9 }, 3, [[0, 1, 2]]],
    [{ batchSize: 9, dropLast: true }, 3, []],
    [{ shuffle: true }, 0, []],
  ])("with %j, of %i samples", (options, count, expected) => {
    const loader = new DataLoader(numbers(count), options);
    expect(loader).toHaveLength(expected.length);
    expect([epochOf(loader), epochOf(loader)]).toEqual([expected, expected]);
    expect(loader.epoch).toBe(2);
  });

  test("keep the dataset's form and dtypes, and its rows together", () => {
    const x = Tensor.arange(0, 12, 1, { dtype: "uint8" }).reshape([2, 6]).t();
    const y = Tensor.arange(0, 6, 1, { dtype: "float16" });
    const options = { batchSize: 4, shuffle: true, seed: 1 };
    const [pair] = new DataLoader([x, y], options);
    const [named] = new DataLoader({ x, y }, options);
    expect(pair.map(({ dtype }) => dtype)).toEqual(["uint8", "float16"]);
    expect(pair[0].val()).toEqual(pair[1].val().map((row) => [row, row + 6]));
    expect(Object.keys(named)).toEqual(["x", "y"]);
    expect(named.x.val()).toEqual(pair[0].val());
  });

  test("are copies", () => {
    const x = numbers(2);
    for (const batch of new DataLoader(x)) batch.value.fill(9);
    expect(x.val()).toEqual([0, 1]);
  });

  test("pass gradients back, from a strided tensor too", () => {
    const x = Tensor.ones([2, 3], { requiresGrad: true });
    for (const batch of [...new DataLoader(x.t(), { batchSize: 2, shuffle: true })])
      batch.sum().backward({ zeroGrad: false });
    expect(x.grad.val()).toEqual(x.val());
  });

  test("go to the device that was asked for", () => {
    const transfer = (tensor) => Object.assign(tensor.clone(), { device: "other" });
    Tensor.backends.set("other", { transfer });
    const [batch] = new DataLoader(numbers(2), { device: "other" });
    expect([batch.device, batch.val()]).toEqual(["other", [0]]);
    Tensor.backends.delete("other");
  });
});

describe("shuffling", () => {
  const shuffled = (seed) => new DataLoader(numbers(50), { batchSize: 8, shuffle: true, seed });

  test("depends on the seed and the epoch, and visits each sample once", () => {
    const loader = shuffled(-3);
    const epochs = [epochOf(loader), epochOf(loader), epochOf(shuffled(4))];
    expect(new Set(epochs.map(String)).size).toBe(3);
    for (const epoch of epochs) expect(sorted(epoch)).toEqual(numbers(50).val());
    expect(epochOf(shuffled(-3))).toEqual(epochs[0]);
  });

  test("follows manualSeed by default", () => {
    const twoLoaders = () => [epochOf(shuffled()), epochOf(shuffled())];
    manualSeed(5);
    const orders = twoLoaders();
    expect(orders[0]).not.toEqual(orders[1]);
    manualSeed(5);
    expect(twoLoaders()).toEqual(orders);
  });

  test("leaves the global generator alone", () => {
    manualSeed(5);
    const expected = Tensor.rand([3]).val();
    manualSeed(5);
    epochOf(shuffled(1));
    epochOf(new DataLoader(numbers(3)));
    expect(Tensor.rand([3]).val()).toEqual(expected);
  });
});

describe("stopping and resuming", () => {
  const make = (options) =>
    new DataLoader(numbers(10), { batchSize: 3, shuffle: true, ...options });

  test.each([{}, { dropLast: true }, { shuffle: false }])(
    "from every state, with %j",
    (options) => {
      /** Everything that happens until epoch 3, each with the state that follows it. */
      function history(loader) {
        const events = [];
        while (loader.epoch < 3) {
          for (const batch of loader) events.push([batch.val(), loader.stateDict()]);
          events.push(["end of epoch", loader.stateDict()]);
        }
        return events;
      }
      const whole = history(make(options));
      whole.forEach(([, state], index) => {
        const resumed = make(options);
        resumed.loadStateDict(JSON.parse(JSON.stringify(state)));
        expect(history(resumed)).toEqual(whole.slice(index + 1));
      });
    },
  );

  test("after a break, a loop starts a new epoch, but the state continues the old one", () => {
    const reference = make({ seed: 1 });
    const [first, second] = [epochOf(reference), epochOf(reference)];
    const loader = make({ seed: 1 });
    firstBatches(loader, 1);
    const state = loader.stateDict();
    expect(epochOf(loader)).toEqual(second);
    loader.loadStateDict(state);
    expect(epochOf(loader)).toEqual(first.slice(1));
  });

  test("a loop within a loop does not disturb it", () => {
    const loader = make({ seed: 1 });
    const outer = Array.from(loader, (batch) => epochOf(loader) && batch.val());
    expect(outer).toEqual(epochOf(make({ seed: 1 })));
  });

  test.each([
    [{ samples: 11 }, "VALUE", /for 11 samples, not 10/],
    [{ position: 11 }, "VALUE", /position 11 is past/],
    [{ position: -1 }, "VALUE", /position/],
    [{ epoch: undefined }, "TYPE", /epoch/],
    [{ seed: 0.5 }, "VALUE", /seed/],
    [{ seed: null }, "VALUE", /shuffle: false/],
  ])("a state with %j changes nothing", (change, kind, message) => {
    const loader = make();
    const before = loader.stateDict();
    const state = { samples: 10, seed: 7, epoch: 2, position: 3, ...change };
    expect(() => loader.loadStateDict(state)).toThrow(failure(kind, message));
    expect(loader.stateDict()).toEqual(before);
  });
});

test("an epoch can span many tidy() calls, and leaves nothing behind", () => {
  const make = () =>
    new DataLoader(numbers(6).reshape([2, 3]).t(), { shuffle: true, seed: 2, batchSize: 2 });
  const expected = tidy(() => epochOf(make()));
  const loader = tidy(make);
  const before = memoryStats().liveBytes;
  const batches = loader[Symbol.iterator]();
  const next = () => tidy(() => batches.next().value?.val());
  expect([next(), next(), next()]).toEqual([...expected, undefined]);
  tidy(() => firstBatches(loader, 1));
  expect(memoryStats().liveBytes).toBeLessThanOrEqual(before);
});

describe("sharding", () => {
  const alone = { ...world };
  afterEach(() => Object.assign(world, alone));

  /** For each step, the batches of all the ranks. */
  function stepsOf(size, makeLoader) {
    const ranks = Array.from({ length: size }, (_, rank) => {
      const loader = makeLoader();
      Object.assign(world, { rank, size });
      const batches = epochOf(loader);
      Object.assign(world, { rank: 0, size: 1 });
      return batches;
    });
    for (const batches of ranks) expect(batches).toHaveLength(ranks[0].length);
    return ranks[0].map((_, step) => ranks.map((batches) => batches[step]));
  }

  const cases = [1, 2, 12, 13, 17].flatMap((count) =>
    [2, 3].flatMap((size) => [false, true].map((dropLast) => [count, size, dropLast])),
  );
  test.each(cases)("%i samples over %i ranks, with dropLast %s", (count, size, dropLast) => {
    const make = (batchSize) =>
      new DataLoader(numbers(count), { batchSize, shuffle: true, seed: 9, dropLast });
    const single = epochOf(make(2 * size));
    const padded = single.map((batch) => {
      const padding = Array.from({ length: size - 1 }, (_, i) => single.flat()[i % count]);
      return [...batch, ...padding].slice(0, Math.ceil(batch.length / size) * size);
    });
    const steps = stepsOf(size, () => make(2));
    expect(steps.map((batches) => batches.flat())).toEqual(padded);
    for (const batches of steps) expect(new Set(batches.map(({ length }) => length)).size).toBe(1);
    world.size = size;
    expect(make(2)).toHaveLength(single.length);
  });

  test("a state resumes at another world size", () => {
    const make = () => new DataLoader(numbers(22), { batchSize: 2, shuffle: true, seed: 9 });
    const order = epochOf(make()).flat();
    const stopped = make();
    world.size = 2;
    firstBatches(stopped, 1);
    const steps = stepsOf(3, () => {
      const loader = make();
      loader.loadStateDict(stopped.stateDict());
      return loader;
    });
    expect(steps.flat(2)).toEqual(order.slice(4));
  });

  test("only a drawn seed is agreed on, and only once", () => {
    const make = (options) => new DataLoader(numbers(9), { shuffle: true, ...options });
    const loader = make();
    Object.assign(world, { rank: 1, size: 2 });
    const broadcast = jest.spyOn(collectives, "broadcastNumber").mockReturnValue(77);
    const seeded = make({ seed: 77 });
    expect([epochOf(loader), epochOf(loader)]).toEqual([epochOf(seeded), epochOf(seeded)]);
    expect(epochOf(make({ shard: false }))).toHaveLength(9);
    expect(epochOf(make({ shuffle: false }))).toEqual([[1], [3], [5], [7], [0]]);
    expect(broadcast).toHaveBeenCalledTimes(1);
  });
});

test.each([
  [() => [undefined], "TYPE", /expected a Tensor, or an array/],
  [() => [[1, 2]], "TYPE", /tensors\["0"\] must be a Tensor, not 1/],
  [() => [[]], "VALUE", /at least one tensor/],
  [() => [new Tensor(1)], "SHAPE", /scalar/],
  [() => [{ x: numbers(2), y: numbers(3) }], "SHAPE", /"x"\] has shape \[2\], but .*"y"/],
  [() => [numbers(2), numbers(2)], "TYPE", /one array/],
  [() => [numbers(2), 32], "TYPE", /options must be an object/],
  [() => [numbers(2), { batchSize: 0 }], "VALUE", /batchSize/],
  [() => [numbers(2), { shuffle: "no" }], "TYPE", /shuffle must be true or false/],
  [() => [numbers(2), { seed: NaN }], "VALUE", /seed/],
  [() => [numbers(2), { device: 0 }], "TYPE", /device/],
])("bad arguments are refused (%#)", (makeArguments, kind, message) => {
  expect(() => new DataLoader(...makeArguments())).toThrow(failure(kind, message));
});
