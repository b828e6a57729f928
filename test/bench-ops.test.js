"use strict";
// The op sweep, without Python.

const { allCases, casesOf } = require("../bench/ops/cases");
const { COUNTERPARTS, NO_COUNTERPART } = require("../bench/ops/counterparts");
const { stepsOf, summarize } = require("../bench/ops/steps");
const { sweep } = require("../bench/ops/sweep");
const { OPS } = require("../lib/engine/ops");
const records = require("./ops/records");
const { lapackTest } = require("./support/lapack");

lapackTest("every op is swept, or listed as having no counterpart", () => {
  const ops = new Set([...Object.keys(OPS), ...records.map(({ name }) => name)]);
  const swept = new Set(allCases().map(({ op }) => op));
  expect([...swept, ...Object.values(NO_COUNTERPART).flat()].sort()).toEqual([...ops].sort());
  expect(Object.keys(COUNTERPARTS).sort()).toEqual([...swept].sort());
  expect(() => casesOf("tanhshrink")).toThrow(/tanhshrink is missing/);
});

test("every small case runs, and has a backward pass unless its op leaves the graph", () => {
  const differentiated = new Set();
  for (const sweepCase of allCases().filter(({ size }) => size === "small")) {
    const steps = stepsOf(JSON.parse(JSON.stringify(sweepCase)));
    const numbers = Object.values(steps).flatMap((step) => summarize(step()));
    expect([sweepCase.title, numbers.every(Number.isFinite)]).toEqual([sweepCase.title, true]);
    if (steps.backward) differentiated.add(sweepCase.op);
  }
  const lacking = records
    .filter(({ name, leavesGraph }) => COUNTERPARTS[name] && !leavesGraph)
    .map(({ name }) => name)
    .filter((name) => !differentiated.has(name) && !/^(bitwise|is)/.test(name));
  expect(lacking).toEqual([]);
});

describe("sweeping a case", () => {
  const [sweepCase] = casesOf("sin");
  /** Its turns take these times, for two steps each. */
  const side = (summaries, turns) => ({
    ask: async (request) =>
      request.do === "load" ? summaries : { steps: 2, seconds: turns.shift() },
  });

  test("keeps the best turn after the warm-up, of the fastest build, in passes that all have", async () => {
    const sides = [
      side({ forward: [4, 1], backward: [4, 2] }, [1, 8, 4, 6]),
      side({ forward: [4, 1] }, [1, 20, 20, 20]),
      side({ forward: [4, 1] }, [1, 12, 10, 30]),
    ];
    expect(await sweep(sides, sweepCase, 1)).toEqual([
      { title: "sin", size: "small", pass: "forward", ours: 2, theirs: 5 },
    ]);
  });

  test("refuses sides that compute different things", async () => {
    const sides = [side({ forward: [4000, 1] }, []), side({ forward: [4000, 1.1] }, [])];
    await expect(sweep(sides, sweepCase, 1)).rejects.toThrow(/sin, small, forward: we give/);
  });
});
