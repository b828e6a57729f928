"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { inspect } = require("node:util");
const { Optim, Tensor, profile } = require("../..");
const { inTemporaryFolder } = require("../support/folders");

function profiledStep() {
  const w = Tensor.ones([100], { requiresGrad: true });
  const optimizer = new Optim.SGD([w]);
  return profile(() => {
    const loss = w.tanh().tanh().sum();
    loss.backward();
    optimizer.step();
    return loss.val();
  });
}

test("counts the calls and bytes of each op, forwards and backwards", () => {
  const { ops, totalMs, result } = profiledStep();
  const byName = Object.fromEntries(ops.map((row) => [row.op, row]));
  expect(result).toBeCloseTo(100 * Math.tanh(Math.tanh(1)), 3);
  expect(byName.tanh).toMatchObject({ calls: 2, bytes: 2 * 2 * 400 });
  expect(byName["tanh backward"]).toMatchObject({ calls: 2, bytes: 2 * 3 * 400 });
  expect(byName["SGD step"]).toMatchObject({ calls: 1, bytes: 3 * 400 });
  const times = ops.map((row) => row.ms);
  expect(times).toEqual(times.toSorted((a, b) => b - a));
  expect(times.reduce((sum, ms) => sum + ms)).toBeLessThanOrEqual(totalMs);
});

test("prints as a table", () => {
  const lines = inspect(profiledStep()).split("\n");
  expect(lines[0]).toMatch(/^op +calls +ms +share +MB$/);
  expect(lines).toContainEqual(expect.stringMatching(/^tanh backward +2 +[\d.]+ +[\d.]+% +0\.00$/));
  expect(lines.at(-1)).toMatch(/^total +[\d.]+ +100\.0%$/);
});

test("saves a Chrome trace with the events in order", () => {
  inTemporaryFolder((folder) => {
    const file = path.join(folder, "trace.json");
    const x = Tensor.ones([1]);
    profile(() => {
      for (let i = 0; i < 10_001; i++) x.neg();
      x.exp();
    }).saveTrace(file);
    const events = JSON.parse(fs.readFileSync(file, "utf8")).traceEvents.filter(
      (event) => event.name !== "(collection)",
    );
    expect(events).toHaveLength(10_002);
    expect(events.at(-1)).toMatchObject({ name: "exp", ph: "X", args: { bytes: 8 } });
    expect(events.every((event, i) => i === 0 || event.ts >= events[i - 1].ts)).toBe(true);
  });
});

test("refuses to nest or to await, and works afterwards", () => {
  expect(() => profile(() => profile(() => {}))).toThrow(/already running/);
  expect(() => profile(async () => {})).toThrow(/promise/);
  expect(profile(() => {}).ops).toEqual([]);
});
