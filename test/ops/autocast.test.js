"use strict";

const { Tensor, autocast, autograd, compile, info } = require("catniff-native");
const { commandsOf } = require("../support/commands");
const { testInConfiguration } = require("../support/configurations");
const { failure } = require("../support/errors");

const leaf = (...shape) => Tensor.randn(shape, { requiresGrad: true });

/** For each product that `run` sends to the device, whether it may round. */
function settingsOf(run) {
  const products = commandsOf(run).filter(({ name }) => /MATMUL|PRODUCT_SUM|CONV/.test(name));
  return products.map((command) => command.autocast);
}

describe("the setting", () => {
  const [x, w] = [leaf(2, 3), leaf(3, 3)];
  const product = () => x.matmul(w);

  test("holds inside the function, and nests", () => {
    const run = () => {
      autocast(() => [product(), autocast(product, { enabled: false }), product()]);
      product();
    };
    expect(settingsOf(run)).toEqual([true, false, true, false]);
    expect(autocast(() => 5)).toBe(5);
  });

  test("ends with a throw", () => {
    expect(() => autocast(() => x.matmul(x))).toThrow(/inner sizes/);
    expect(settingsOf(product)).toEqual([false]);
  });

  test.each([
    [[async () => {}], "synchronous"],
    [[3], "fn"],
    [[() => {}, { dtype: "float16" }], "not an option"],
    [[() => {}, { enabled: "no" }], "true or false"],
  ])("refuses %p", (args, words) => {
    expect(() => autocast(...args)).toThrow(failure("TYPE", words));
  });

  test("goes with each op into its gradient, wherever backward() is called", () => {
    const loss = autocast(product).matmul(w).sum();
    const back = () => loss.backward();
    const expected = [false, false, true, true];
    expect([settingsOf(back), settingsOf(() => autocast(back))]).toEqual([expected, expected]);
  });

  test("reaches second derivatives and tangents", () => {
    const loss = autocast(() => product().square().sum());
    const second = settingsOf(() => {
      const [grad] = autograd.grad(loss, [x], { createGraph: true });
      grad.square().sum().backward();
    });
    const forward = settingsOf(() => autograd.jvp((it) => autocast(() => it.matmul(w)), x, x));
    expect([second, forward]).toEqual([Array(5).fill(true), [true, true]]);
  });

  test("keeps the products that wait for a shared weight apart", () => {
    const use = () => Tensor.ones([2, 3]).matmul(w).sum();
    const uses = [use(), use(), autocast(use), autocast(use), use()];
    const loss = uses.reduce((total, it) => total.add(it));
    expect(settingsOf(() => loss.backward())).toEqual([false, true, false]);
    expect(w.grad.val()).toEqual(Array(3).fill([10, 10, 10]));
  });

  test("reaches a custom op's backward", () => {
    const op = autograd.customOp({
      forward: (it) => it,
      backward: (grad) => grad.matmul(w.detach()),
    });
    const loss = autocast(() => op(x)).sum();
    expect(settingsOf(() => loss.backward())).toEqual([true]);
  });

  test("waits on the tape with its command", () => {
    const run = compile(() => [autocast(product), product()]);
    let results;
    expect(settingsOf(() => (results = run()))).toEqual([true, false]);
    expect(results).toHaveLength(2);
  });
});

describe("the CPU's kernels multiply the rounded factors", () => {
  const configurations = [
    { simd: "default", bfloat16: "amx-model" },
    { simd: "baseline", bfloat16: "avx512-bf16-model" },
  ];
  const { bfloat16 } = info();
  if (bfloat16 !== "none") configurations.push({ simd: "default", bfloat16 });
  for (const configuration of configurations)
    testInConfiguration(
      { ...configuration, blas: "builtin" },
      require.resolve("./autocast-checks"),
      "checks",
    );
});
