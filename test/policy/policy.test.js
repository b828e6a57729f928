"use strict";
// The collection policy alone, on scripted programs. No real time passes and V8 takes no part.

const path = require("node:path");
const { ROOT, succeed } = require("../support/checkout");
const { sharedFolder } = require("../support/folders");
const { World } = require("./world");

const inFolder = sharedFolder();
let world;

beforeAll(() => {
  const sources = [path.join(__dirname, "replay.c"), path.join(ROOT, "src/binding/policy.c")];
  succeed(["cc", "-std=c11", `-I${ROOT}/src`, ...sources, "-lm", "-o", inFolder("replay")]);
});
afterEach(() => world.child.stdin.end());

const start = (options) => (world = new World(inFolder("replay"), options));

/** Small requests, ten a second. */
async function serve(seconds) {
  for (let i = 0; i < 10 * seconds; i++) await world.make(0.01, { seconds: 0.1, isDead: true });
}

/** Takes training steps, and keeps the losses of the last `kept`. */
async function train({ steps, graph, seconds, kept = 0 }) {
  const losses = [];
  for (let step = 0; step < steps; step++) {
    losses.push(await world.trainingStep(graph, seconds));
    if (losses.length > kept) losses.shift().isDead = true;
  }
  for (const loss of losses) loss.isDead = true;
}

describe("results that die young", () => {
  test.each([
    [5, 9],
    [320, 81],
    [2000, 113],
  ])("beside a heap of %d MB need only scavenges, and hold %d MB", async (heap, most) => {
    start({ heap });
    for (let i = 0; i < 400; i++) await world.make(1, { isDead: true });
    expect(world.peak).toBe(most);
    expect(new Set(world.log.map(({ action }) => action))).toEqual(new Set(["scavenge"]));
  });

  test("are scavenged by their number if they are tiny", async () => {
    start();
    for (let i = 0; i < 2100; i++) await world.make(1e-5, { seconds: 0, isDead: true });
    expect(world.count("scavenge")).toBe(2);
  });
});

test.each([false, true])("results that grow old stay flat (V8 marks unasked: %s)", async (is) => {
  start({ marksUnasked: is });
  const recent = [];
  for (let i = 0; i < 1000; i++) {
    recent.push(await world.make(1));
    if (recent.length > 40) recent.shift().isDead = true;
  }
  expect(world.peak).toBeLessThan(120);
});

describe("training beside a small heap", () => {
  test("frees each graph before the next, with two scavenges a step", async () => {
    start();
    await train({ steps: 3, graph: 200, seconds: 0.2 });
    world.log = [];
    await train({ steps: 20, graph: 200, seconds: 0.2 });
    expect(world.peak).toBeLessThan(205);
    expect([world.count("scavenge"), world.count("collect fully")]).toEqual([40, 0]);
  });

  test("scavenges a small graph only once a step", async () => {
    start();
    await train({ steps: 100, graph: 3, seconds: 0.001 });
    expect(world.count("scavenge")).toBe(100);
  });

  test("does not scavenge while the script looks at the loss", async () => {
    start();
    await world.trainingStep(200, 0.2);
    world.log = [];
    await world.make(1e-5, { isRecorded: true, isDead: true });
    for (let i = 0; i < 5; i++) await world.make(1, { isDead: true });
    expect(world.log).toEqual([]);
  });

  test("holds no third graph if the latest loss is kept", async () => {
    start();
    await train({ steps: 30, graph: 200, seconds: 0.2, kept: 1 });
    expect(world.peak).toBeLessThan(410);
  });

  // Each result is held for `life` more ops, and what a rule saved stays while any result does.
  test.each([1, 3, 6])("short steps soon need no full collection (life %d)", async (life) => {
    start();
    for (let step = 0; step < 60; step++) {
      if (step === 10) world.log = [];
      const [results, saved] = [[], []];
      for (let op = 0; op < 12; op++) {
        results.push(await world.make(4, { isRecorded: true }));
        saved.push(await world.make(4, { isRecorded: true }));
        if (op >= life) results[op - life].isDead = true;
      }
      await world.backward(world.unscavenged);
      for (const tensor of [...results, ...saved]) tensor.isDead = true;
    }
    expect(world.count("collect fully")).toBeLessThan(3);
    expect(world.peak).toBeLessThan(200);
  });

  test("rations full collections if steps are quick, and still stays flat", async () => {
    start();
    await train({ steps: 1000, graph: 4, seconds: 0.002, kept: 3 });
    expect(world.count("collect fully")).toBeLessThan(170);
    expect(world.peak).toBeLessThan(90);
  });
});

describe("beside a large heap", () => {
  test.each([
    [100, 40, 1],
    [100, 300, 1],
    [100, 10, 8],
    [1000, 100, 3],
  ])("of %d MB, graphs of %d MB with %d kept are freed by marking", async (heap, graph, kept) => {
    start({ heap });
    await train({ steps: 150, graph, seconds: 0.05, kept });
    expect(world.count("collect fully")).toBe(0);
    expect(world.peak).toBeLessThan(5 * (kept + 1) * graph + 2 * heap + 100);
  });

  test("no scavenge interrupts marking that keeps up", async () => {
    start({ heap: 100, markingSteps: 10 });
    await train({ steps: 50, graph: 40, seconds: 0.01, kept: 1 });
    const actions = world.log.map(({ action }) => action);
    const first = actions.indexOf("mark");
    expect(actions.slice(first, first + 10)).toEqual(Array(10).fill("mark"));
  });

  test("memory stays flat even if marking never ends", async () => {
    start({ heap: 100, markingSteps: Infinity });
    await train({ steps: 150, graph: 40, seconds: 0.05, kept: 1 });
    expect(world.peak).toBeLessThan(1500);
  });

  test("weights that sit still are searched ever more rarely, and never by force", async () => {
    start({ heap: 100, markingSteps: 1 });
    await world.make(1000);
    await serve(120);
    const searches = world.log.filter(({ action }) => action === "mark");
    expect(world.count("collect fully")).toBe(0);
    expect(searches.length).toBeLessThan(12);
    expect(searches.at(-1).at - searches.at(-2).at).toBeGreaterThan(20);
  });
});

describe("when the working set shrinks", () => {
  test.each([
    [5, 1, 2],
    [5, 100, 3],
    [100, 100, 25],
    [2000, 100, 65],
  ])("by a heap of %d MB, data held for %d s is freed in %d s", async (heap, held, within) => {
    start({ heap, markingSteps: 2 });
    const data = await world.make(1000);
    await serve(held);
    data.isDead = true;
    await serve(within);
    expect(world.pressure).toBeLessThan(10);
  });

  test("the limits come down", async () => {
    start();
    await train({ steps: 5, graph: 1000, seconds: 0.2 });
    await serve(4);
    expect(world.count("return idle memory")).toBeGreaterThan(4);
    world.peak = 0;
    for (let i = 0; i < 200; i++) await world.make(1, { isDead: true });
    expect(world.peak).toBeLessThan(20);
  });
});
