"use strict";
// Loading the package, and using both of its entry points in one process.

const main = require("../../lib");
const legacy = require("../../lib/compat/v0.4");
const { runNode } = require("../support/child");

describe.each([
  ["catniff-native", main],
  ["catniff-native/v0.4", legacy],
])("%s", (specifier, lib) => {
  test("is required in silence, adds no globals, and lets the process end", () => {
    const script = `
      const before = Object.keys(globalThis).length;
      const { Tensor } = require("${specifier}");
      for (let i = 0; i < 100; i++) Tensor.ones([2 ** 20]).exp();
      process.exitCode = Object.keys(globalThis).length - before;`;
    expect(runNode(["-e", script])).toEqual({ status: 0, signal: null, stdout: "", stderr: "" });
  });

  test("offers every export as a named ESM import", () => {
    const names = Object.keys(lib).join(", ");
    const script = `
      import whole, { ${names} } from "${specifier}";
      const same = Object.entries({ ${names} }).every(([name, it]) => it === whole[name]);
      console.log(JSON.stringify([same, new Tensor([1, 2]).sum().val()]));`;
    const outcome = runNode(["--input-type=module", "-e", script]);
    expect(outcome).toMatchObject({ status: 0, stdout: "[true,3]\n", stderr: "" });
  });
});

test("every class is also a top-level export, as in catniff", () => {
  const members = Object.entries({ ...main.nn, ...main.Optim, ...main.LRScheduler });
  const classes = Object.fromEntries(members.filter(([, value]) => typeof value === "function"));
  expect(main).toMatchObject(classes);
});

test.each([
  ["SGD", "the main entry", main, 0.8],
  ["SGD", "v0.4", legacy, 0.8],
  ["Adam", "v0.4", legacy, 0.9],
])("%s of %s steps through a Proxy", (name, _, { Optim, Tensor }, expected) => {
  const w = new Tensor(1, { requiresGrad: true });
  w.square().backward();
  new Proxy(new Optim[name]([w], { lr: 0.1 }), {}).step();
  expect(w.val()).toBeCloseTo(expected, 6);
});

describe("both entries in one process", () => {
  test("keep their own defaults", () => {
    const describeEntry = ({ Tensor }) => {
      const x = Tensor.zeros([2, 2]);
      return [x.dtype, x.softmax().val()[0][0], typeof x.sum().value];
    };
    expect(describeEntry(main)).toEqual(["float32", 0.5, "object"]);
    expect(describeEntry(legacy)).toEqual(["float64", 0.25, "number"]);
  });

  test("keep their own flags", () => {
    const x = new legacy.Tensor(3, { requiresGrad: true });
    main.Tensor.noGrad = true;
    x.square().backward();
    main.Tensor.noGrad = false;
    expect(x.grad.value).toBe(6);
  });

  test("share a graph, in which each gradient is of its tensor's kind", () => {
    const a = new main.Tensor(2, { requiresGrad: true });
    const b = new legacy.Tensor(5, { requiresGrad: true });
    a.mul(b).backward();
    expect([a.grad.constructor, a.grad.dtype, a.grad.data]).toEqual([main.Tensor, "float32", 5]);
    expect([b.grad.constructor, b.grad.dtype, b.grad.data]).toEqual([legacy.Tensor, "float64", 2]);
  });

  test.each(["SGD", "Adam"])("train alike with %s", (name) => {
    const [current, old] = [main, legacy].map(({ Tensor, Optim }) => {
      const w = new Tensor([1, -2], { requiresGrad: true, dtype: "float64" });
      const optimizer = new Optim[name]([w], { lr: 0.1, momentum: 0.5 });
      for (let step = 0; step < 5; step++) {
        w.square().sum().backward();
        optimizer.step();
      }
      return w.data;
    });
    expect(old).toEqual(current);
    expect(Math.abs(old[0])).toBeLessThan(0.6);
  });
});
