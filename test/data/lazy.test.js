"use strict";
// A DataLoader over { length, get(i) }.

const { setImmediate: nextTurn } = require("node:timers/promises");

const { Tensor, compile, data, manualSeed, tidy } = require("../../lib");
const { world } = require("../../lib/runtime/world");
const { inChild } = require("../support/child");
const { failure } = require("../support/errors");

const { DataLoader } = data;

async function turns(count) {
  for (let i = 0; i < count; i++) await nextTurn();
}

/** Sample `i` is `sample(i)`, after `delay(i)` turns of the event loop. It logs what is asked. */
function slow(length, { delay = (i) => (i * 7) % 4, sample = (i) => i } = {}) {
  return {
    length,
    asked: [],
    running: 0,
    async get(i) {
      this.asked.push(i);
      this.running++;
      await turns(delay(i));
      this.running--;
      return sample(i);
    },
  };
}

async function epochOf(loader) {
  const batches = [];
  for await (const batch of loader) batches.push(batch.val());
  return batches;
}

afterEach(() => Object.assign(world, { rank: 0, size: 1 }));

test.each([
  [{}, {}],
  [{ shuffle: true, dropLast: true }, {}],
  [
    { shuffle: true, prefetch: 0 },
    { rank: 2, size: 3 },
  ],
])("gives the batches that tensors do, with %j as %j", async (extra, place) => {
  Object.assign(world, place);
  const options = { batchSize: 3, seed: 4, ...extra };
  const [tensors, later, now] = [Tensor.arange(11), slow(11), { length: 11, get: (i) => i }].map(
    (dataset) => new DataLoader(dataset, options),
  );
  for (let epoch = 0; epoch < 2; epoch++) {
    const expected = await epochOf(tensors);
    expect(later).toHaveLength(expected.length);
    expect(await epochOf(later)).toEqual(expected);
    expect(Array.from(now, (batch) => batch.val())).toEqual(expected);
  }
});

test("collate may be async, takes rows of tensors too, and its tensors go to the device", async () => {
  const transfer = (tensor) => Object.assign(tensor.clone(), { device: "other" });
  Tensor.backends.set("other", { transfer });
  const when = new Date();
  const collate = async (rows) => ({ when, sums: rows.map(([x, y]) => x.add(y)) });
  const pairs = [Tensor.arange(2), Tensor.ones([2])];
  const loader = new DataLoader(pairs, { batchSize: 2, collate, device: "other" });
  const { value } = await loader[Symbol.asyncIterator]().next();
  expect(value.sums.map((sum) => `${sum.val()} ${sum.device}`)).toEqual(["1 other", "2 other"]);
  expect(value.when).toBe(when);
  Tensor.backends.delete("other");
});

test("a dataset may grow between epochs", async () => {
  const dataset = slow(1);
  const loader = new DataLoader(dataset, { batchSize: 2 });
  await epochOf(loader);
  dataset.length = 3;
  expect(await epochOf(loader)).toEqual([[0, 1], [2]]);
});

describe("reading ahead", () => {
  test.each([0, 1, 3])(
    "has started %i batches as a step begins, and is bounded",
    async (prefetch) => {
      const dataset = slow(40);
      const loader = new DataLoader(dataset, { batchSize: 2, prefetch });
      let done = 0;
      for await (const batch of loader) {
        done += batch.numel;
        expect(dataset.asked).toHaveLength(Math.min(done + 2 * prefetch, 40));
        await turns(8);
        expect(dataset.asked).toHaveLength(Math.min(done + 2 * (prefetch && prefetch + 1), 40));
        expect(loader.stateDict().position).toBe(done);
      }
      expect(done).toBe(40);
    },
  );

  test("lets the event loop run between synchronous steps", async () => {
    let [ticks, steps] = [0, 0];
    for await (const batch of new DataLoader({ length: 5, get: (i) => i })) {
      expect([batch.item(), ticks]).toEqual([steps, steps++]);
      nextTurn().then(() => ticks++);
    }
    expect(steps).toBe(5);
  });

  test("is outside any tidy() or compile() that asks for a batch", async () => {
    const dataset = { length: 4, get: (i) => Tensor.full([], i).add(1) };
    const batches = new DataLoader(dataset)[Symbol.asyncIterator]();
    const asked = [];
    const ask = () => void asked.push(batches.next());
    const compiled = compile(ask);
    for (const scope of [() => tidy(ask), compiled, () => tidy(ask), compiled]) {
      scope();
      await asked.at(-1);
    }
    const values = (await Promise.all(asked)).map(({ value }) => value.item());
    expect(values).toEqual([1, 2, 3, 4]);
  });
});

describe("random augmentation", () => {
  const noisy = (delay) => slow(7, { delay, sample: () => Tensor.rand([]) });
  const collate = (samples) => data.collate(samples).add(Tensor.rand([]));

  test.each([true, false])("resumes from every state, with shuffle: %s", async (shuffle) => {
    async function history(loader) {
      const events = [];
      while (loader.epoch < 2)
        for await (const batch of loader) events.push([batch.val(), loader.stateDict()]);
      return events;
    }
    const options = { batchSize: 3, shuffle, collate };
    const whole = await history(new DataLoader(noisy(), options));
    expect(new Set(whole.flatMap(([values]) => values)).size).toBe(14);
    for (const [index, [, state]] of whole.entries()) {
      manualSeed(index);
      const resumed = new DataLoader(
        noisy((i) => 7 - i),
        { ...options, prefetch: index % 3 },
      );
      resumed.loadStateDict(JSON.parse(JSON.stringify(state)));
      expect(await history(resumed)).toEqual(whole.slice(index + 1));
    }
  });

  test("takes nothing from the script's generator, even if get sets a seed", async () => {
    manualSeed(1);
    const expected = Array.from({ length: 3 }, () => Tensor.rand([]).val());
    manualSeed(1);
    const dataset = slow(3, { sample: () => (manualSeed(1), Tensor.rand([])) });
    const drawn = [];
    for await (const batch of new DataLoader(dataset)) {
      expect(batch.item()).toBe(expected[0]);
      drawn.push(Tensor.rand([]).val());
    }
    expect(drawn).toEqual(expected);
  });
});

describe("stopping", () => {
  test("a break waits for the reads under way, and starts nothing more", async () => {
    const dataset = slow(100, { delay: (i) => 3 * i });
    const collate = jest.fn(data.collate);
    for await (const batch of new DataLoader(dataset, { batchSize: 2, collate })) if (batch) break;
    expect(dataset.running).toBe(0);
    await turns(30);
    expect(dataset.asked).toHaveLength(6);
    expect(collate).toHaveBeenCalledTimes(1);
  });

  test("a failure is thrown when its batch is due, and can be resumed from", async () => {
    const sample = (i) => (i < 2 ? i : Promise.reject(new Error(`no ${i}`)));
    const dataset = slow(8, { delay: (i) => 8 - i, sample });
    const loader = new DataLoader(dataset, { batchSize: 2 });
    await expect(epochOf(loader)).rejects.toThrow("no 2");
    expect([dataset.running, loader.stateDict().position]).toEqual([0, 2]);
  });

  test("no rejection goes unhandled, and a read that never ends holds nothing up", () => {
    const outcomes = inChild(async () => {
      const { DataLoader } = require("catniff-native").data;
      const failing = { length: 9, get: async (i) => (i === 0 ? i : Promise.reject(new Error())) };
      const stuck = { length: 9, get: (i) => (i === 0 ? i : new Promise(() => {})) };
      const seen = [];
      for (const dataset of [failing, stuck])
        for await (const batch of new DataLoader(dataset)) if (seen.push(batch.item())) break;
      await new DataLoader(failing)[Symbol.asyncIterator]().next();
      try {
        Array.from(new DataLoader({ length: 1, get: () => failing.get(1) }));
      } catch (error) {
        seen.push(error.message);
      }
      return seen;
    });
    expect(outcomes).toEqual([0, 0, expect.stringMatching(/get returned a promise.*for await/)]);
  });
});

test.each([
  [{ get() {} }, {}, "TYPE", /dataset's length/],
  [{ length: 1.5, get() {} }, {}, "VALUE", /dataset's length/],
  [slow(1), { collate: "pad" }, "TYPE", /collate must be a function/],
  [slow(1), { prefetch: -1 }, "VALUE", /prefetch/],
])("refuses %j with %j", (dataset, options, kind, message) => {
  expect(() => new DataLoader(dataset, options)).toThrow(failure(kind, message));
});

test("a sample that does not fit its batch is named by its index", async () => {
  const dataset = slow(4, { sample: (i) => ({ x: Tensor.ones([i === 3 ? 5 : 1]) }) });
  const batches = new DataLoader(dataset, { batchSize: 2 })[Symbol.asyncIterator]();
  await batches.next();
  await expect(batches.next()).rejects.toEqual(
    failure("SHAPE", /sample 3, at \["x"\], has shape \[5\].*padSequence/),
  );
});
