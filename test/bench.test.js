"use strict";

// The benchmark's logic. Nothing here needs PyTorch or depends on how fast the machine is.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { findDisagreement } = require("../bench/agreement");
const { checkAgreement, measure, timeInterleaved } = require("../bench/measure");
const { parseOptions } = require("../bench/options");
const { measurePeaks } = require("../bench/peaks");
const { geometricMeans, medianRun, summarize } = require("../bench/results");
const { nativeSide } = require("../bench/sides");
const { Table } = require("../bench/table");
const { describeLibrary } = require("../bench/worker-process");
const { selectGroups } = require("../bench/workloads");
const kernels = require("../bench/workloads/kernels");
const training = require("../bench/workloads/training");
const { sharedFolder } = require("./support/folders");

const inFolder = sharedFolder();

const namesMatching = (pattern) =>
  selectGroups(pattern).flatMap(({ workloads }) => workloads.map(({ name }) => name));

describe("options and workloads", () => {
  test.each([
    [["--threads", "1.5"], /--threads must be a positive whole number, not "1.5"/],
    [["--seconds", "0"], /--seconds must be a positive number, not "0"/],
    [["--only", "("], /Invalid regular expression/],
    [["--fast"], /Unknown option '--fast'/],
  ])("%j is refused", (args, message) => {
    expect(() => parseOptions(args)).toThrow(message);
  });

  test("--only matches names and table titles, in any case", () => {
    expect(namesMatching(parseOptions(["--only", "^XOR"]).only)).toEqual(["xor 2-3-1"]);
    const kinds = namesMatching(/^Training steps$/).map((name) => name.split(" ")[0]);
    expect(kinds).toEqual(["mlp", "cnn", "lstm", "gpt"]);
  });

  test("names are unique", () => {
    const names = namesMatching(/./);
    expect([...new Set(names)]).toEqual(names);
  });

  test("FLOPs count the backward products, but no gradient for the data", () => {
    expect(training.mlp({ widths: [5, 3, 2], batch: 7 }).flops).toBe(2 * 7 * (2 * 15 + 3 * 6));
  });
});

describe("agreement", () => {
  test("allows rounding error, also on elements near zero", () => {
    expect(findDisagreement([100.001, 0.001], [100, 0])).toBeUndefined();
  });

  test.each([
    [[1, 2.01], [1, 2], "value 1 is 2.01 against 2"],
    [[null], [null], "value 0 is NaN against NaN"],
    [[1], [1, 1], "1 values against 2"],
  ])("tells %j from %j", (ours, theirs, message) => {
    expect(findDisagreement(ours, theirs)).toBe(message);
  });

  const workload = { name: "toy", checkedSteps: 2 };
  const giving = (label, losses, limits) => ({
    side: { label, ...limits },
    worker: { check: async () => [losses.shift()] },
  });

  test("a difference after the first update fails the run", async () => {
    const contenders = [giving("ours", [3, 2]), giving("theirs", [3, 1])];
    await expect(checkAgreement(contenders, workload)).rejects.toThrow(
      "toy: ours and theirs disagree at step 2: value 0 is 2 against 1",
    );
  });

  test("a side with known wrong gradients is checked only before the update", async () => {
    const contenders = [giving("ours", [3, 2]), giving("theirs", [3, 1], { maxCheckedSteps: 1 })];
    await expect(checkAgreement(contenders, workload)).resolves.toBeUndefined();
  });

  test("NaN fails the run even with nothing to compare with", async () => {
    await expect(checkAgreement([giving("ours", [null])], workload)).rejects.toThrow(/NaN/);
  });
});

describe("timing", () => {
  function scripted(id, log, turns) {
    const time = async () => {
      log.push(id);
      const [steps, seconds] = turns.shift();
      return { steps, seconds, addedRssBytes: log.length };
    };
    return { side: { id }, worker: { time } };
  }
  const steadyTurns = () => Array(5).fill([10, 0.5]);

  test("alternates the sides, drops the warm-up and averages over every step", async () => {
    const log = [];
    const warmUp = [1, 0.9];
    const withOneStall = [warmUp, [33, 0.5], [33, 0.5], [1, 0.5], [33, 0.5]];
    const contenders = [scripted("a", log, withOneStall), scripted("b", log, steadyTurns())];
    expect(await timeInterleaved(contenders, 4)).toEqual({
      a: { ms: 20, steps: 100, addedRssBytes: 9 },
      b: { ms: 50, steps: 40, addedRssBytes: 10 },
    });
    expect(log.join("")).toBe("ababababab");
  });

  test("a side whose step outlasts the budget takes only that step", async () => {
    const log = [];
    const contenders = [scripted("a", log, steadyTurns()), scripted("b", log, [[1, 30]])];
    expect((await timeInterleaved(contenders, 4)).b).toMatchObject({ ms: 30_000, steps: 1 });
    expect(log.join("")).toBe("abaaaa");
  });
});

describe("results", () => {
  const peaks = { flopsPerSecond: 200e9, bytesPerSecond: () => 40e9 };
  const timings = {
    native: { ms: 2, addedRssBytes: 80e6 },
    pytorch: { ms: 5, addedRssBytes: 300e6 },
  };

  test.each([
    [{ flops: 1e8 }, { value: 50, unit: "GFLOP/s", shareOfPeak: 0.25 }],
    [
      { flops: 1e8, isFloat64: true },
      { value: 50, unit: "GFLOP/s", shareOfPeak: 0.5 },
    ],
    [{ bytes: 2e7 }, { value: 10, unit: "GB/s", shareOfPeak: 0.25 }],
    [{}, undefined],
  ])("rates %j against the peak that bounds it", (workload, rate) => {
    expect(summarize(workload, timings, peaks).rate).toEqual(rate);
  });

  test("geometric means cover the workloads that each side ran", () => {
    const results = [{ speedups: { pytorch: 8, catniff: 100 } }, { speedups: { pytorch: 0.5 } }];
    expect(geometricMeans(results)).toEqual({
      pytorch: expect.closeTo(2, 9),
      catniff: expect.closeTo(100, 9),
    });
  });

  test("of several runs, the middle one is kept, and never the better of two", () => {
    const run = (ms, pytorch) => ({ timings: { native: { ms } }, speedups: { pytorch } });
    expect(medianRun([run(1, 10), run(3, 2), run(2, 1)])).toEqual(run(3, 2));
    expect(medianRun([run(1, 2), run(1, 1)])).toEqual(run(1, 1));
    expect(medianRun([run(1), run(4), run(3), run(2)])).toEqual(run(3));
  });

  test("a row lines up under its heading", () => {
    const table = new Table([{ id: "pytorch", label: "PyTorch" }]);
    const row = table.row(summarize({ name: "toy", flops: 1e8 }, timings, peaks));
    expect(row.split(/ {2,}/).join("|")).toBe("toy|2.00|5.00|2.50x|50.0 GFLOP/s|25%|80|300");
    expect(row).toHaveLength(table.heading("Title").indexOf("\n"));
  });

  test("peaks are left out when there is no compiler", () => {
    expect(measurePeaks(1, inFolder(), inFolder("no-compiler"))).toBeUndefined();
  });
});

describe("worker processes", () => {
  test.each([
    training.mlp({ widths: [5, 4, 3], batch: 2 }),
    training.cnn({ side: 7, channels: [2, 3, 3], batch: 2 }),
    training.resnet({ side: 5, channels: [2, 3], depth: 2, batch: 2 }),
    training.lstm({ inputs: 3, width: 4, length: 2, batch: 2 }),
    training.gpt({ layers: 1, width: 4, heads: 2, context: 3, batch: 2 }),
    kernels.matmul(2, 3, 4, { batch: [2], layout: "TT", dtype: "float64" }),
    kernels.matrixVector(2, 3),
    kernels.add([2, 3], [3]),
    kernels.unary("sort", [2, 3]),
    kernels.layerNorm([2, 3]),
    kernels.sum([2, 3], [0, 1]),
    kernels.transposedCopy([2, 3]),
    kernels.embeddingBackward({ rows: 3, width: 2, lookups: 5 }),
    kernels.randn([512, 512]),
  ])("two processes agree on $name", async (workload) => {
    const sides = [nativeSide(1), { ...nativeSide(2), id: "twin" }];
    const timings = await measure(workload, sides, 0.001);
    expect(Object.keys(timings)).toEqual(["native", "twin"]);
    expect(timings.native.steps).toBeGreaterThan(0);
  });

  test("a library's own messages are not taken for replies", async () => {
    const command = [process.execPath, "-e", "console.log('Warning'); console.log('{\"a\":1}')"];
    expect(await describeLibrary({ label: "toy", command, job: {} })).toEqual({ a: 1 });
  });

  test("a worker's last words are reported", async () => {
    const command = [process.execPath, "-e", "console.error('no luck'); process.exitCode = 3"];
    await expect(describeLibrary({ label: "toy", command, job: {} })).rejects.toThrow(
      "toy stopped (exit status 3)\nno luck",
    );
  });
});

describe("the command", () => {
  function bench(...args) {
    const script = path.join(__dirname, "..", "bench", "run.js");
    const python = inFolder("no-python");
    return spawnSync(process.execPath, [script, "--python", python, ...args], {
      encoding: "utf8",
      env: process.env,
    });
  }

  test("times our side alone when there is no PyTorch, and saves the results", () => {
    const file = inFolder("results.json");
    const { status, stdout, stderr } = bench(
      ...["--only", "xor", "--seconds", "0.01", "--repeat", "2", "--threads", "1", "--json", file],
    );
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(stdout).toMatch(/PyTorch: +not usable/);
    expect(stdout).toMatch(/^xor 2-3-1 +[\d.]+ +\d+$/m);

    const { native, groups } = JSON.parse(fs.readFileSync(file, "utf8"));
    expect(native.threads).toBe(1);
    expect(Object.keys(groups[0].results[0].timings)).toEqual(["native"]);
  });

  test.each([
    ["--only", /no workload matches/],
    ["--catniff", /cannot load catniff/],
  ])("fails when %s finds nothing", (flag, message) => {
    const { status, stderr } = bench(flag, inFolder("absent"));
    expect(status).toBe(1);
    expect(stderr).toMatch(message);
  });
});
