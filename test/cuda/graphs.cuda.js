"use strict";
// What compiled steps ask of the runtime, and what they do when it refuses.

const { cuda } = require("catniff-native");
const { emulatedEvents, inChild, runChild } = require("./child");
const { countSteps } = require("./counting");
const { gptTrainer } = require("./gpt");

const GB = 2 ** 30;
const STEPS = 9;

function compiledLosses({ compile, tidy }, steps) {
  const plain = require("./test/cuda/gpt").gptTrainer("cuda");
  const step = compile(() => tidy(plain));
  const losses = Array.from({ length: steps }, () => step());
  return { losses: losses.map((it) => it.item()), report: step.explain() };
}

(cuda.isEmulated() ? describe : describe.skip)("on the emulation", () => {
  const count = (events, name) => events.filter(([event]) => event === name).length;

  test.each([
    ["GPT2_SMALL", {}],
    ["RESNET_50", {}],
    ["RESNET_50", { autocast: true }],
  ])("a steady step of %s %j is one graph, with no allocation or wait", (name, options) => {
    const steady = countSteps(name, { compiled: true, ...options }).slice(-8);
    for (const step of steady) {
      expect(step).toMatchObject({ allocations: 0, waits: 0 });
      expect(step.held).toBeLessThan(16 * GB);
    }
    // A tensor that V8 finds late can change a step's commands, which then run once without a graph.
    const graphs = steady.filter(
      ({ launches, byCommand }) => byCommand.GRAPH === 1 && launches === byCommand.UPLOAD + 1,
    );
    expect(graphs.length).toBeGreaterThanOrEqual(steady.length - 2);
  });

  test.each([
    ["stale-graphs", [expect.stringMatching(/graph replay .* failed its check/)]],
    ["no-large-graphs", []],
    ["no-graph-updates", []],
  ])("under the fault %s, steps go on without graphs", (fault, expectedWarnings) => {
    const { result, warnings } = runChild({ CATNIFF_EMULATED_FAULT: fault }, compiledLosses, STEPS);
    const plain = gptTrainer("cuda");
    expect(result.losses).toEqual(Array.from({ length: STEPS }, () => plain().item()));
    expect(result.report).toMatch(/^graphs: 0 of/m);
    expect(warnings).toEqual(expectedWarnings);
  });

  test("new shapes build no graph, and those of forgotten plans are freed", () => {
    const run = ({ Tensor, compile, tidy }, repeats) => {
      const step = compile((x) =>
        tidy(() => Array.from({ length: 8 }).reduce((it) => it.softmax(0), x)),
      );
      for (let size = 1; size <= 140; size++)
        for (let i = 0; i < repeats; i++) step(Tensor.empty([size], { device: "cuda" }));
      require("node:fs").appendFileSync(process.env.CATNIFF_EMULATED_LOG, "done 0\n");
    };
    const [once, thrice] = [1, 3].map((repeats) =>
      emulatedEvents({ CATNIFF_EMULATED_COUNTING: "1" }, run, repeats),
    );
    expect(count(once, "instantiate")).toBe(0);
    const whileRunning = thrice.slice(
      0,
      thrice.findIndex(([event]) => event === "done"),
    );
    expect(count(whileRunning, "instantiate") - count(whileRunning, "destroy")).toBe(128);
    expect(count(thrice, "destroy")).toBe(count(thrice, "instantiate"));
  });

  test("a dropped call that cannot get its scratch memory does not keep the rest", () => {
    const env = { CATNIFF_EMULATED_MEMORY: String(GB), CATNIFF_EMULATED_COUNTING: "1" };
    const result = inChild(env, ({ Tensor, compile, cuda }) => {
      const step = compile((size) => Tensor.ones([size], { device: "cuda" }).sort());
      try {
        step(2 ** 26 - 2 ** 20);
      } catch ({ code }) {
        Tensor.empty([2 ** 27 + 2 ** 26], { device: "cuda" }).dispose();
        step(8);
        cuda.emptyCache();
        return [code, cuda.memoryStats().liveBytes];
      }
    });
    expect(result).toEqual(["ERR_CATNIFF_MEMORY", 0]);
  });

  test.each(["0", "1"])("a step that is too large loses nothing, with segments %s", (segments) => {
    const env = { CATNIFF_EMULATED_MEMORY: String(96 * 2 ** 20), CATNIFF_CUDA_SEGMENTS: segments };
    const result = inChild(env, ({ Optim, Tensor, compile }) => {
      const weight = Tensor.ones([4], { device: "cuda", requiresGrad: true });
      const optimizer = new Optim.SGD([weight], { lr: 0.5 });
      const step = compile((rows) => {
        optimizer.zeroGrad();
        let x = Tensor.ones([rows, 4], { device: "cuda" }).mul(weight);
        for (let i = 0; i < 40; i++) x = x.abs();
        x.mean().backward();
        optimizer.step();
      });
      const codes = [2 ** 18, 2 ** 30].map((rows) => {
        try {
          step(rows);
        } catch ({ code }) {
          return code;
        }
      });
      const untouched = weight.val();
      step(2);
      return { codes, untouched, stepped: weight.val() };
    });
    expect(result).toEqual({
      codes: Array(2).fill("ERR_CATNIFF_MEMORY"),
      untouched: Array(4).fill(1),
      stepped: Array(4).fill(0.875),
    });
  });
});
