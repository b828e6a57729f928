"use strict";

const { Tensor, clipGradNorm, clipGradValue, memoryStats, tidy } = require("../../lib");
const { hooks } = require("../../lib/engine/hooks");
const recorded = require("../fixtures/training.json");
const { failure } = require("../support/errors");
const { assertClose } = require("../support/values");

function withGradient(values, dtype = "float64") {
  const grad = new Tensor(values, { dtype });
  return Object.assign(Tensor.zerosLike(grad).withGrad(true), { grad });
}

afterEach(() => jest.restoreAllMocks());

describe("clipGradNorm", () => {
  test.each(recorded.clipping)("matches PyTorch to $maxNorm with order $order", (testCase) => {
    const params = recorded.gradients[0].map((values) => withGradient(values));
    const norm = clipGradNorm(params, testCase.maxNorm, Number(testCase.order));
    expect(norm.shape).toEqual([]);
    const got = [norm.val(), ...params.flatMap((param) => param.grad.val())];
    assertClose("the norm and the gradients", got, [testCase.norm, ...testCase.gradients]);
  });

  test.each([1, 2, 3, Infinity])("takes order %d across many gradients and chunks", (order) => {
    const shapes = [[3], [70_001], [], [300, 250], [17]];
    const grads = shapes.map((shape) => Tensor.randn(shape));
    grads[3] = grads[3].t();
    const all = grads.map((grad) => grad.reshape([-1]).cast("float64")).reduce((a, b) => a.cat(b));
    const params = grads.map((grad) => Object.assign(Tensor.zerosLike(grad), { grad }));
    const norm = all.norm(order).val();
    expect(clipGradNorm(params, norm / 4, order).val() / norm).toBeCloseTo(1, 5);
    const clipped = params.map(({ grad }) => grad.reshape([-1])).reduce((a, b) => a.cat(b));
    expect(clipped.mul(4).sub(all).abs().max().val()).toBeLessThan(1e-4);
  });

  test.each([1, 2, Infinity])("a NaN wins a norm of order %d", (order) => {
    const params = [[9], [1, NaN, Infinity], [7]].map((values) => withGradient(values, "float32"));
    expect(clipGradNorm(params, 1, order).val()).toBeNaN();
  });

  test("counts a tied parameter once, and skips missing and empty gradients", () => {
    const tied = withGradient([3, -4]);
    const params = [tied, Tensor.ones([2]), withGradient([]), tied];
    expect(clipGradNorm(params.values(), Infinity).val()).toBe(5);
    expect(clipGradNorm(params, 2, { normType: Infinity }).val()).toBe(4);
    assertClose("the gradient", tied.grad.val(), [1.5, -2], "float32");
    expect(clipGradNorm([], 1).val()).toBe(0);
  });

  test("scales a gradient that two parameters share once", () => {
    const first = withGradient([3, 4]);
    const second = Object.assign(Tensor.zeros([2]), { grad: first.grad });
    expect(clipGradNorm([first, second], 7, 1).val()).toBe(14);
    assertClose("the gradient", second.grad.val(), [1.5, 2], "float32");
  });

  test("keeps each dtype, and float16 does not overflow", () => {
    const params = [withGradient([3e4, 4e4], "float16"), withGradient(12e4, "float32")];
    const norm = clipGradNorm(params, 13);
    expect([norm, ...params.map((it) => it.grad)].map((it) => it.dtype)).toEqual([
      "float32",
      "float16",
      "float32",
    ]);
    const got = [norm.val() / 1e4, ...params.flatMap((it) => it.grad.val())];
    assertClose("the norm and the gradients", got, [13, 3, 4, 12], "float16");
    expect(clipGradNorm([params[0], withGradient(1)], 99).dtype).toBe("float64");
  });

  test.each([NaN, Infinity])("reports a norm of %d, or refuses it if asked to", (value) => {
    const param = withGradient([1, value]);
    expect(() => clipGradNorm(param, 1, { errorIfNonfinite: true })).toThrow(
      failure("VALUE", new RegExp(`norm is ${value}`)),
    );
    expect(param.grad.val()).toEqual([1, value]);
    expect(clipGradNorm(param, 1).val()).toBe(value);
  });
});

test("clipGradValue limits each element", () => {
  const params = [withGradient([-3, 0.25, Infinity, NaN], "float16"), Tensor.ones([1])];
  expect(clipGradValue(new Set(params), 0.5)).toBeUndefined();
  expect(params[0].grad.val()).toEqual([-0.5, 0.25, 0.5, NaN]);
});

describe.each([clipGradNorm, clipGradValue])("%p", (clip) => {
  test("leaves nothing but the gradient behind in tidy()", () => {
    const param = withGradient([8]);
    const before = memoryStats().liveBytes;
    tidy(() => void clip(param, 2));
    expect(memoryStats().liveBytes).toBeLessThanOrEqual(before);
    expect(param.grad.val()[0]).toBeCloseTo(2, 5);
  });

  test("does not write into an array or a view that the script holds", () => {
    const array = Float64Array.of(8);
    const param = withGradient(array);
    const view = param.grad.detach();
    clip(param, 2);
    expect([array[0], view.val()[0]]).toEqual([8, 8]);
  });

  test("clips the gradients that the ranks have agreed on", () => {
    const param = withGradient([1]);
    const hook = jest.replaceProperty(hooks, "beforeClip", ([only]) => {
      only.grad = new Tensor([-9], { dtype: "float64" });
    });
    clip([param], 2);
    hook.restore();
    expect(param.grad.val()[0]).toBeCloseTo(-2, 5);
  });

  test.each([
    ["TYPE", /params must be a Tensor or a list/, {}, 1],
    ["TYPE", /params must hold Tensors, not 3/, [3], 1],
    ["TYPE", /gradient must be a Tensor/, Object.assign(Tensor.ones([1]), { grad: [1] }), 1],
    ["TYPE", /at least 0, not undefined/, [], undefined],
    ["VALUE", /at least 0, not -1/, [], -1],
    ["VALUE", /at least 0, not NaN/, [], NaN],
  ])("refuses with %s and %s", (kind, message, params, limit) => {
    expect(() => clip(params, limit)).toThrow(failure(kind, message));
  });
});

test.each([0, -2, NaN])("clipGradNorm refuses an order of %d", (order) => {
  expect(() => clipGradNorm([], 1, order)).toThrow(failure("VALUE", /normType/));
});
