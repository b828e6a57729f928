"use strict";

// The benchmark's logic. Nothing here needs PyTorch or depends on how fast the machine is.

const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { Tensor } = require("catniff-native");
const { findDisagreement } = require("../bench/agreement");
const tasks = require("../bench/catniff/models");
const { Llama } = require("../bench/catniff/models/llama");
const { seededIntegers } = require("../bench/catniff/seeded");
const { stepOf } = require("../bench/catniff/step");
const { drawChart } = require("../bench/chart");
const { markdownTable } = require("../bench/markdown");
const { checkAgreement, compete, measure, timeInterleaved } = require("../bench/measure");
const { parseOptions } = require("../bench/options");
const { measurePeaks } = require("../bench/peaks");
const { geometricMeans, medianRun, summarize } = require("../bench/results");
const { discoverBuilds } = require("../bench/setup");
const { autocastSide, catniffSide, compiledSide, nativeSide } = require("../bench/sides");
const { Table } = require("../bench/table");
const { WorkerProcess, describeLibrary } = require("../bench/worker-process");
const { selectGroups } = require("../bench/workloads");
const kernels = require("../bench/workloads/kernels");
const models = require("../bench/workloads/models");
const training = require("../bench/workloads/training");
const { sharedFolder } = require("./support/folders");

const inFolder = sharedFolder();

const namesMatching = (pattern) =>
  selectGroups(pattern).flatMap(({ workloads }) => workloads.map(({ name }) => name));

const TOY = { name: "toy", checkedSteps: 2 };
const OURS = { id: "native", label: "ours" };
const variant = (name) => ({ id: "pytorch", label: "PyTorch", variant: name });

/** A contender that gives these losses, and whose steps take this long. */
function fake(side, { losses = [3, 2], ms = 1 } = {}) {
  const worker = {
    nextReply: async () => ({}),
    check: async () => [losses.shift()],
    time: jest.fn(async () => ({ steps: 1, seconds: ms / 1000, addedRssBytes: 0 })),
  };
  return { side, worker };
}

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

  test("--python may be repeated, and compiling is on unless it is turned off", () => {
    expect(parseOptions([])).toMatchObject({ pythons: ["python3"], compile: true });
    const args = ["--python", "a", "--python", "b", "--python", "a", "--no-compile"];
    expect(parseOptions(args)).toMatchObject({ pythons: ["a", "b"], compile: false });
  });

  test("full-size models are for GPUs, and autocast is for models", () => {
    const select = (options) =>
      selectGroups(/Full-size|^exp/, options).flatMap(({ workloads }) =>
        workloads.map(({ name, autocast }) => [name.split(" ")[0], autocast]),
      );
    expect(select({})).toEqual([["exp", undefined]]);
    expect(select({ device: "cuda", autocast: true })).toEqual([
      ["gpt-2", true],
      ["resnet-50", true],
    ]);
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

  test("a difference after the first update fails the run", async () => {
    const contenders = [fake(OURS), fake(variant("MKL"), { losses: [3, 1] })];
    await expect(checkAgreement(contenders, TOY)).rejects.toThrow(
      "toy, MKL: PyTorch disagrees at step 2: value 0 is 2 against 1",
    );
  });

  test("a side with known wrong gradients is checked only before the update", async () => {
    const contenders = [fake(OURS), fake({ maxCheckedSteps: 1 }, { losses: [3, 1] })];
    expect((await checkAgreement(contenders, TOY)).agreeing).toEqual(contenders);
  });

  test("NaN fails the run even with nothing to compare with", async () => {
    await expect(checkAgreement([fake(OURS, { losses: [3, null] })], TOY)).rejects.toThrow(
      "toy: step 2 gave NaN",
    );
  });

  test("a model with dropout takes a step with it before any timing", async () => {
    const ours = fake(OURS);
    await checkAgreement([ours], { ...TOY, hasDropout: true });
    expect(ours.worker.time.mock.calls).toEqual([[0]]);
  });
});

describe("the fastest PyTorch", () => {
  test("wins a short trial, and alone is then timed against us", async () => {
    const contenders = [
      fake(OURS, { ms: 2 }),
      fake(variant("MKL"), { ms: 8 }),
      fake(variant("OpenBLAS"), { ms: 5 }),
      fake(variant("OpenBLAS, compiled"), { ms: 6 }),
      fake({ id: "catniff" }, { ms: 100 }),
    ];
    const { timings, trial } = await compete(contenders, TOY, 6);
    expect(trial.map((each) => each.variant)).toEqual(["OpenBLAS", "OpenBLAS, compiled", "MKL"]);
    expect(timings).toMatchObject({
      native: { ms: 2 },
      pytorch: { ms: 5, variant: "OpenBLAS", steps: 4 },
      catniff: { ms: 100 },
    });
    expect(contenders.map(({ worker }) => worker.time.mock.calls.length)).toEqual([5, 3, 8, 3, 5]);
  });

  test("a compiled variant that fails or disagrees is reported, however fast it is", async () => {
    const crashing = fake(compiledSide(variant("MKL")), { ms: 1 });
    crashing.worker.check = async () => {
      throw new Error(
        "PyTorch stopped\nTraceback:\ntorch.InductorError: no compiler\n\nSet LOGS=1",
      );
    };
    const wrong = fake(compiledSide(variant("OpenBLAS")), { ms: 1, losses: [3, 1] });
    const contenders = [fake(OURS), crashing, fake(variant("MKL"), { ms: 8 }), wrong];
    const { timings, trial, failures } = await compete(contenders, TOY, 6);
    expect(timings.pytorch).toMatchObject({ ms: 8, variant: "MKL" });
    expect(trial).toEqual([]);
    expect(failures).toEqual([
      { variant: "MKL, compiled", failure: "torch.InductorError: no compiler" },
      {
        variant: "OpenBLAS, compiled",
        failure: "PyTorch disagrees at step 2: value 0 is 2 against 1",
      },
    ]);
  });

  test("builds get distinct names, and one that does not load gets none", async () => {
    const blasOf = { a: "MKL", b: "OpenBLAS", d: "MKL" };
    const builds = await discoverBuilds(["a", "b", "c", "d"], async (python) => {
      if (python in blasOf) return { version: "2.13.0+cpu", blas: blasOf[python] };
      throw new Error("PyTorch stopped\nModuleNotFoundError: No module named 'torch'");
    });
    expect(builds.map(({ name, failure }) => name ?? failure)).toEqual([
      "2.13 MKL",
      "2.13 OpenBLAS",
      "ModuleNotFoundError: No module named 'torch'",
      "2.13 MKL #2",
    ]);
  });

  test("single ops are not compiled, and catniff is spared what it lacks", () => {
    const pinn = models.pinn({ layers: 1, width: 2, points: 3 });
    const workloads = [pinn, training.xor(), kernels.add([2], [2])];
    expect(workloads.map(compiledSide(variant("MKL")).runs)).toEqual([true, true, false]);
    expect(workloads.map(catniffSide(".").runs)).toEqual([false, true, true]);
  });

  test("it runs under autocast, eager or compiled, only where our side does", () => {
    const workloads = [training.xor(), { ...training.xor(), autocast: true }];
    const eager = autocastSide(variant("MKL"));
    for (const side of [eager, compiledSide(eager)]) {
      expect(side.job.autocast).toBe(true);
      expect(workloads.map(side.runs)).toEqual([false, true]);
    }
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
    expect(await timeInterleaved(contenders, 4)).toEqual([
      { ms: 20, steps: 100, addedRssBytes: 9 },
      { ms: 50, steps: 40, addedRssBytes: 10 },
    ]);
    expect(log.join("")).toBe("ababababab");
  });

  test("a side whose step outlasts the budget takes only that step", async () => {
    const log = [];
    const contenders = [scripted("a", log, steadyTurns()), scripted("b", log, [[1, 30]])];
    expect((await timeInterleaved(contenders, 4))[1]).toMatchObject({ ms: 30_000, steps: 1 });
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

describe("reports", () => {
  const result = {
    ...summarize(
      { name: "a <toy>" },
      {
        native: { ms: 2, addedRssBytes: 80e6 },
        compiled: { ms: 1.6 },
        pytorch: { ms: 8, addedRssBytes: 300e6, variant: "MKL, compiled" },
      },
    ),
    trial: [{ addedRssBytes: 300e6 }, { addedRssBytes: 90e6 }],
    failures: [{ variant: "OpenBLAS, compiled", failure: "no luck" }],
  };
  const groups = [
    { title: "Toys", results: [result], geometricMeans: { pytorch: 2 } },
    { title: "Others", results: [] },
  ];

  test("a row names the winner, the least memory of any variant, and those that failed", () => {
    const table = new Table([variant("MKL"), variant("MKL, compiled")]);
    expect(table.row(result).replace(/ {2,}/g, "|").split("\n")).toEqual([
      "a <toy>|2.00|8.00|4.00x|MKL, compiled|80|90",
      "|without OpenBLAS, compiled: no luck",
    ]);
  });

  test("the docs' table has every group, with its mean if it has one", () => {
    expect(markdownTable(groups).split("\n").slice(2)).toEqual([
      "| **Toys**, geometric mean |  |  | **2.00x** |  |  |",
      "| a <toy> | 2.00 | 8.00 | 4.00x | 5.00x | MKL, compiled |",
      "| **Others** |  |  |  |  |  |",
    ]);
  });

  test("the chart has a bar for each row and each mean, on a logarithmic axis", () => {
    const chart = drawChart(groups);
    const widths = [...chart.matchAll(/<rect x=.* width="(\d+)"/g)].map(([, width]) => +width);
    expect(widths).toEqual([2 * widths[1], widths[1]]);
    expect(chart).toMatch(/>a &#60;toy&#62;<[^]*>4.00x<[^]*>geometric mean<[^]*>2.00x</);
  });
});

describe("models", () => {
  const text = { layers: 2, width: 8, heads: 2, vocabSize: 11, context: 5, batch: 2 };
  const recurrent = { layers: 2, inputs: 3, width: 4, length: 3, batch: 2 };
  const taskOf = ({ kind, config }) => tasks[kind](config);
  afterEach(() => (Tensor.training = false));

  test.each([
    models.llama({ ...text, hidden: 6 }),
    models.bert(text),
    models.gpt2(text),
    models.bottleneckResnet({ side: 17, stem: 2, depths: [2, 1], classes: 3, batch: 4 }),
    models.mobilenet({ side: 9, channels: [2, 3], batch: 2 }),
    models.unet({ side: 4, channels: [2, 4, 6], groups: 2, batch: 2 }),
    models.recurrent({ layer: "LSTM", ...recurrent }),
    models.recurrent({ layer: "GRU", ...recurrent }),
    models.recommender({ rows: 7, width: 4, hidden: 5, batch: 6 }),
    models.graphNet({ nodes: 5, edges: 6, layers: 2, width: 4 }),
    models.pinn({ layers: 2, width: 3, points: 4 }),
    models.neuralField({ layers: 1, width: 4, components: 2, points: 3 }),
  ])("steps lower the loss of $name", (workload) => {
    const task = taskOf(workload);
    const batch = task.nextBatch();
    const step = stepOf({ ...task, nextBatch: () => batch });
    Tensor.training = !workload.hasDropout;
    const [first, second, third] = Array.from({ length: 3 }, () => step().val());
    expect(second).toBeLessThan(first);
    expect(third).toBeLessThan(second);
  });

  test("decoding with a cache gives the logits of one pass over the whole text", () => {
    const model = new Llama({ ...text, hidden: 6 });
    const tokens = seededIntegers("text", [2, 5], 11);
    const empty = Tensor.zeros([2, 2, 0, 4]);
    const caches = model.blocks.map(() => ({ key: empty, value: empty }));
    const [first, ...rest] = tokens.chunk(5, 1).map((token) => model.forward(token, caches));
    const decoded = rest.reduce((all, logits) => all.cat(logits, 1), first);
    expect(decoded.sub(model.forward(tokens)).abs().max().val()).toBeLessThan(1e-5);
  });

  test("each step of decoding starts from the prompt, and records no graph", () => {
    const task = taskOf(models.decoding({ ...text, hidden: 6, prompt: 2 }));
    const batch = task.nextBatch();
    const step = stepOf({ ...task, nextBatch: () => batch });
    expect(step().requiresGrad).toBe(false);
    expect(step().val()).toEqual(step().val());
  });

  test("BERT's checked steps have no dropout, and its timed steps have", async () => {
    const workload = models.bert(text);
    const side = nativeSide(1);
    const workers = [1, 2].map(() => new WorkerProcess({ ...side, job: { threads: 1, workload } }));
    const askBoth = (request) => Promise.all(workers.map(request));
    try {
      await askBoth((worker) => worker.nextReply());
      const before = await askBoth((worker) => worker.check());
      await askBoth((worker) => worker.time(0));
      const after = await askBoth((worker) => worker.check());
      expect(before[0]).toEqual(before[1]);
      expect(after[0]).not.toEqual(after[1]);
    } finally {
      await askBoth((worker) => worker.stop());
    }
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
    kernels.crossEntropy([2, 3]),
    kernels.sum([2, 3], [0, 1]),
    kernels.transposedCopy([2, 3]),
    kernels.embeddingBackward({ rows: 3, width: 2, lookups: 5 }),
    kernels.randn([512, 512]),
  ])("two processes agree on $name", async (workload) => {
    const sides = [nativeSide(1), { ...nativeSide(2), id: "twin" }];
    const { timings } = await measure(workload, sides, 0.001);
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
    expect(stdout).toMatch(/^xor 2-3-1( +[\d.]+){2}( +\d+){2}$/m);

    const { native, groups } = JSON.parse(fs.readFileSync(file, "utf8"));
    expect(native.threads).toBe(1);
    expect(Object.keys(groups[0].results[0].timings)).toEqual(["native", "compiled"]);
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
