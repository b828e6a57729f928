"use strict";
// The op behind LSTM, GRU and their cells. ../ops/recorded.test.js compares it with PyTorch.

const { Tensor, autograd, manualSeed, memoryStats, nn, noGrad, tidy } = require("../../lib");
const { SIMD_LEVELS, testInConfiguration } = require("../support/configurations");
const { failure } = require("../support/errors");
const { assertClose, valuesOf } = require("../support/values");
const { lossOf, recurrentCase } = require("./recurrence-definition");

beforeEach(() => manualSeed(1));

describe("values and gradients match the definition, with the same bits on any threads", () => {
  const checks = require.resolve("./recurrence-checks");
  for (const configuration of SIMD_LEVELS) testInConfiguration(configuration, checks, "checks");
});

describe.each([
  ["LSTM", "layer", [3, 2, 2, 3]],
  ["GRU", "layer", [3, 2, 2, 3]],
  ["LSTM", "cell", [0, 2, 2, 3]],
  ["GRU", "cell", [0, 2, 2, 3]],
])("%s %s", (kind, _, sizes) => {
  const lossFrom =
    (run) =>
    (...points) =>
      lossOf(run(...points));

  test("passes gradcheck", () => {
    const { points, actual } = recurrentCase(kind, sizes, "float64");
    expect(autograd.gradcheck(lossFrom(actual), points)).toBe(true);
  });

  test.each([true, false])("has the definition's higher derivatives, bias %s", (bias) => {
    const { points, actual, definition } = recurrentCase(kind, sizes, "float64", bias);
    const directions = points.map((it) => Tensor.randnLike(it));
    const [got, want] = [actual, definition].map(lossFrom).map((loss) => {
      const leaves = points.map((it) => it.detach().withGrad(true));
      const slopes = autograd.grad(loss(...leaves), leaves, { createGraph: true });
      const curvatures = autograd.grad(lossOf(slopes), leaves);
      // The tangent arrives only with the gradient, after the op has run without one.
      const scale = Tensor.ones([], { dtype: "float64" });
      const late = autograd.jvp(
        (by) => autograd.grad(loss(...leaves).mul(by), leaves),
        scale,
        scale,
      );
      const forward = [autograd.jvp, autograd.hvp].map((f) => f(loss, points, directions));
      return [slopes, curvatures, late, forward].flat(3).flatMap(valuesOf);
    });
    assertClose("derivatives", got, want, "float64", 1e-10);
  });

  test("gives each operand its gradient when no other wants one", () => {
    const { points, actual, definition } = recurrentCase(kind, sizes, "float64");
    points.forEach((point, i) => {
      const [got, want] = [actual, definition].map((run) =>
        valuesOf(autograd.vjp((it) => lossOf(run(...points.with(i, it))), point)[1]),
      );
      assertClose(`gradient ${i}`, got, want);
    });
  });

  test("sums the gradients of a tensor that it is given more than once", () => {
    const { points, actual, definition } = recurrentCase(kind, sizes.with(2, 3), "float64");
    const byShape = new Map(points.map((it) => [String(it.shape), it]));
    const [got, want] = [actual, definition].map((run) => {
      const loss = (...distinct) =>
        lossOf(
          run(...points.map((it) => distinct.find(({ shape }) => `${shape}` === `${it.shape}`))),
        );
      return autograd.vjp(loss, [...byShape.values()])[1].flatMap(valuesOf);
    });
    assertClose("gradients", got, want);
  });

  test("takes float16, and weights that are not dense", () => {
    const { points, actual, definition } = recurrentCase(kind, sizes, "float16");
    const strided = points.map((it) => it.stack([it], -1).chunk(2, -1)[0].squeeze(-1));
    const resultsOf = (run, at) => [...run(...at), ...autograd.vjp(lossFrom(run), at)[1]];
    const got = resultsOf(actual, strided);
    const wide = points.map((it) => it.cast("float64"));
    expect(new Set(got.map((it) => it.dtype))).toEqual(new Set(["float16"]));
    assertClose(
      "all",
      got.flatMap(valuesOf),
      resultsOf(definition, wide).flatMap(valuesOf),
      "float16",
    );
  });

  test("gives results whose `.value` holds nothing else", () => {
    const { points, actual } = recurrentCase(kind, sizes, "float32");
    for (const result of actual(...points)) expect([...result.value]).toEqual(valuesOf(result));
  });

  test("refuses weights of another shape, or none", () => {
    const { points, actual } = recurrentCase(kind, sizes, "float32", false);
    const withLast = (weight) => () => actual(...points.with(-1, weight));
    expect(withLast(Tensor.ones([5, 3]))).toThrow(failure("SHAPE", /\[(5, 3|2, 5)\]/));
    expect(withLast(undefined)).toThrow(failure("TYPE", /two weights/));
  });
});

test.each(["LSTM", "GRU"])("%s keeps only its results under noGrad", (kind) => {
  const [layer, x] = [new nn[kind](8, 8), Tensor.randn([50, 4, 8])];
  const before = memoryStats().liveBytes;
  const results = tidy(() => noGrad(() => layer.forward(x))).flat();
  const needed = results.reduce((bytes, it) => bytes + 4 * it.numel, 0);
  expect(memoryStats().liveBytes - before).toBeLessThanOrEqual(needed);
});
