"use strict";
// Gradients that go over NCCL while the backward pass runs.

const fs = require("node:fs");
const path = require("node:path");

const { expectSameTraining } = require("../compare");
const { onRanks } = require("../launch");
const { inTemporaryFolder } = require("../../support/folders");

/**
 * Trains a chain of three layers whose dtypes alternate, so that each has a bucket of its own.
 * @returns The weights, and what the last step asked of the emulation before and after its passes.
 */
function train({ Optim, Tensor, manualSeed }, distributed, device, twist) {
  const { allReduce, barrier, dataParallel, init } = distributed;
  const fs = require("node:fs");
  const { rank } = init();
  const log = (process.env.CATNIFF_EMULATED_LOG = `${process.env.TMPDIR}/log${rank}`);
  const events = () => (fs.existsSync(log) ? fs.readFileSync(log, "utf8") : "");
  manualSeed(0);
  const layers = ["float32", "float64", "float32"].map((dtype) =>
    Tensor.randn([4, 4], { dtype }).to(device).withGrad(true),
  );
  const listed = twist === "listed backwards" ? layers.toReversed() : layers;
  const optimizer = dataParallel(layers, new Optim.SGD(listed, { lr: 0.05 }));
  const lossOf = (seed, tap = (x) => x) =>
    layers
      .reduce(
        (x, w) => tap(x.cast(w.dtype).matmul(w).tanh()),
        Tensor.full([2, 4], Math.sin(seed + rank), { device }),
      )
      .sum();
  const reduceOnTheWay = (x) => {
    const { gradFn } = x;
    x.gradFn = function () {
      this.grad = allReduce(this.grad, "mean");
      gradFn.call(this);
    };
    return x;
  };

  let marks;
  for (let step = 0; step < 4; step++) {
    optimizer.zeroGrad();
    barrier();
    marks = [events().length];
    if (twist === "accumulation") lossOf(step + 9).backward({ zeroGrad: false });
    if (twist === "no pass on one rank" && rank === 1 && step === 3) barrier();
    else
      lossOf(step, twist === "collective in the pass" ? reduceOnTheWay : undefined).backward({
        zeroGrad: false,
      });
    if (twist === "no pass on one rank" && rank === 0 && step === 3) barrier();
    marks.push(events().length);
    if (twist === "changed on one rank" && rank === 1)
      layers[1].grad.replace(layers[1].grad.mul(3));
    optimizer.step();
  }
  const [during, after] = [events().slice(...marks), events().slice(marks[1])];
  // One rank may go on alone once the others have left.
  if (rank === 0) lossOf(0).backward();
  return { weights: layers.flatMap((w) => w.flatten().val()), during, after };
}

const trainOn = (device, twist) => onRanks(2, train, { args: [device, twist] });
const linesOf = (log, pattern) => log.split("\n").filter((line) => pattern.test(line));
const ON_SECOND_STREAM = "ncclAllReduce 1";

test.each(["plain", "listed backwards"])(
  "a %s model's buckets leave on a second stream between the products of the pass",
  (twist) => {
    for (const { during, after } of trainOn("cuda", twist)) {
      const forward = Array(3).fill("MATMUL 0");
      const layer = (products) => [
        ...Array(products).fill("MATMUL 0"),
        "follow 1",
        ON_SECOND_STREAM,
      ];
      expect(linesOf(during, /^(MATMUL|nccl|follow)/)).toEqual([
        ...forward,
        ...[2, 2, 1].flatMap(layer),
      ]);
      expect(linesOf(after, /^(nccl|follow|OPTIMIZER_STEP)/).slice(0, 2)).toEqual([
        "follow 0",
        "OPTIMIZER_STEP 0",
      ]);
    }
  },
);

test.each([
  ["accumulation", 3, 0],
  ["changed on one rank", 3, 1],
  ["collective in the pass", 3, 2],
  ["no pass on one rank", 0, 3],
])(
  "with %s, %d buckets go early and %d late, and the results are the CPU's",
  (twist, early, late) => {
    const results = trainOn("cuda", twist);
    expectSameTraining(
      results.map(({ weights }) => weights),
      trainOn("cpu", twist)[0].weights,
    );
    for (const { during, after } of results) {
      expect(linesOf(during, RegExp(ON_SECOND_STREAM))).toHaveLength(early);
      expect(linesOf(after, /^nccl/)).toHaveLength(late);
    }
  },
);

test("every kind of loop trains as one process would", () => {
  const runAll = (_, __, device) => require("./test/mpi/scenarios").runScenarios(device);
  const [alone] = onRanks(0, runAll, { args: ["cpu"] });
  inTemporaryFolder((folder) => {
    const log = path.join(folder, "log");
    const results = onRanks(2, runAll, { args: ["cuda"], env: { CATNIFF_EMULATED_LOG: log } });
    for (const [name, { weights, hasGradient }] of Object.entries(alone)) {
      expectSameTraining(
        results.map((outcomes) => outcomes[name].weights),
        weights,
      );
      expect(results[0][name].hasGradient).toEqual(hasGradient);
    }
    expect(fs.readFileSync(log, "utf8")).toContain(ON_SECOND_STREAM);
  });
});
