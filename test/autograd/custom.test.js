"use strict";

const { Tensor, autograd, noGrad, tidy } = require("../../lib");
const { inChild } = require("../support/child");
const { failure } = require("../support/errors");

const { customOp, gradcheck, hessian, jvp } = autograd;
const double = (value) => new Tensor(value, { dtype: "float64" });
const leaf = (value) => double(value).withGrad(true);

const hypot = customOp({
  forward: (a, b) => a.square().add(b.square()).sqrt(),
  backward: (grad, [a, b], output) => [grad.mul(a).div(output), grad.mul(b).div(output)],
});
const cube = customOp({
  forward: (x) => x.newTensor(x.value.map((value) => value ** 3)).reshape(x.shape),
  backward: (grad, [x]) => grad.mul(x.square()).mul(3),
});

test("its backward is used, and summed over broadcasting", () => {
  expect(gradcheck(hypot, [double([3, 1]), double(4)])).toBe(true);
});

test("it has higher derivatives, in every mix of the modes", () => {
  const [x, one] = [double(2), double(1)];
  const slope = (t) => jvp(cube, t, one)[1];
  const gradient = (t) => autograd.vjp(cube, t)[1];
  const seconds = [hessian(cube, x), jvp(slope, x, one)[1], jvp(gradient, x, one)[1]];
  expect([...seconds, autograd.vjp(slope, x)[1]].map((it) => it.val())).toEqual([12, 12, 12, 12]);
});

test("forward mode follows from backward, with no graph left", () => {
  const [, tangent] = jvp(hypot, [double([3, 0]), double(4)], [double([5, 5]), double(10)]);
  expect([tangent.val(), tangent.requiresGrad]).toEqual([[11, 10], false]);
});

test("a backward that leaves the engine needs a jvp", () => {
  const definition = {
    forward: (x) => x.mul(2),
    backward: (grad) => double(2 * grad.val()),
  };
  const slopeOf = (op) => jvp(op, double(1), double(5))[1].val();
  expect(() => slopeOf(customOp(definition))).toThrow(failure("GRAPH", /or a jvp/));
  expect(slopeOf(customOp({ ...definition, jvp: ([tangent]) => tangent.mul(2) }))).toBe(10);
});

test("it may return its input, take plain arguments, and give null", () => {
  const reverse = customOp({
    forward: (x) => x,
    backward: (grad, [, strength]) => [grad.mul(-strength), null, null],
  });
  const [x, ignored] = [leaf(1), leaf(1)];
  reverse(x, 3, ignored).backward();
  expect([x.grad.val(), ignored.grad.val(), x.children]).toEqual([-3, 0, []]);
});

test("noGrad() keeps it, and the ops that take callbacks, out of the graph", () => {
  const results = noGrad(() => [cube(leaf(1)), leaf(1).elementWiseSelfDAG(Math.sin)]);
  expect(results.map((result) => result.requiresGrad)).toEqual([false, false]);
});

test("its closures outlive a collection, also inside a tangent's graph", () => {
  const gradient = inChild(
    () => {
      const { Tensor, autograd } = require("catniff-native");
      const exp = autograd.customOp({
        forward: (x) => x.exp(),
        backward: (grad, [x]) => grad.mul(exp(x)),
      });
      const x = new Tensor(0, { requiresGrad: true });
      const [, slope] = autograd.jvp((t) => exp(t).mul(2), x, new Tensor(1));
      globalThis.gc();
      slope.backward();
      return x.grad.val();
    },
    { flags: ["--expose-gc"] },
  );
  expect(gradient).toBe(2);
});

const differentiate = (backward) => () =>
  customOp({ name: "mine", forward: (a, b) => a.add(b), backward })(
    leaf([1, 2]),
    leaf([3, 4]),
  ).backward();

test.each([
  ["TYPE", () => customOp({ forward() {} }), /backward must be a function/],
  ["TYPE", () => customOp({ forward: () => 1, backward() {} })(), /forward must return a Tensor/],
  ["GRAPH", differentiate((grad) => grad), /^mine: .* 2 inputs, not 1/],
  ["TYPE", differentiate((grad) => [grad, 1]), /must return a Tensor, not 1/],
  ["SHAPE", differentiate((grad) => [grad, grad.sum()]), /\[\] for input 1, of shape \[2\]/],
])("refuses bad op %# with %s", (kind, call, message) => {
  expect(call).toThrow(failure(kind, message));
});

test("its graph outlives a tidy(), as a built-in op's does", () => {
  const x = leaf([1.5]);
  tidy(() => hypot(x.mul(2), double([4])).sum()).backward();
  expect(x.grad.item()).toBeCloseTo(1.2, 12);
});

test("tensors in a list are refused, since they would get no gradient", () => {
  const first = customOp({ forward: ([x]) => x, backward: (grad) => grad });
  expect(() => first([leaf([1])])).toThrow(/tensors in a list/);
});

describe("what forward saves", () => {
  const leaf = () => new Tensor([1, 2], { requiresGrad: true, dtype: "float64" });
  const cube = (savedFor, slopeFrom) =>
    autograd.customOp({
      forward: (x) => ({ output: x.pow(3), saved: savedFor(x) }),
      backward: (grad, inputs, output, saved) => grad.mul(slopeFrom(saved)),
    });
  const curvatureOf = (op) => autograd.hvp((x) => op(x).sum(), leaf(), Tensor.ones([2]))[1].val();

  test.each([
    ["alone", (slope) => slope, (saved) => saved],
    ["in a list", (slope) => [1, slope], ([one, slope]) => slope.mul(one)],
    ["in an object", (slope) => ({ slope, one: 1 }), ({ slope, one }) => slope.mul(one)],
  ])("reaches backward %s, whatever is written or disposed since", (_, pack, unpack) => {
    const [x, scratch] = [leaf(), Tensor.zeros([2])];
    const op = cube((it) => pack(scratch.copy_(it.square().mul(3))), unpack);
    const loss = tidy(() =>
      op(x)
        .add(op(x.mul(2)))
        .sum(),
    );
    scratch.fill_(0).dispose();
    loss.backward();
    expect(x.grad.val()).toEqual([27, 108]);
  });

  test("serves forward mode, with or without a jvp", () => {
    const forward = (x) => ({ output: x.pow(3), saved: x.square().mul(3) });
    const backward = (grad, inputs, output, slope) => grad.mul(slope);
    for (const jvp of [undefined, ([tangent], inputs, output, slope) => tangent.mul(slope)]) {
      const op = autograd.customOp({ forward, backward, jvp });
      expect(autograd.jvp(op, leaf(), Tensor.ones([2]))[1].val()).toEqual([3, 12]);
    }
  });

  test("has higher derivatives if it is an input or a whole number, and is refused otherwise", () => {
    const known = cube(
      (x) => [x, new Tensor(3, { dtype: "uint8" })],
      ([x, three]) => x.square().mul(three),
    );
    expect(curvatureOf(known)).toEqual([6, 12]);
    const opaque = cube(
      (x) => x.square(),
      (square) => square.mul(3),
    );
    const refusal = failure("GRAPH", /a saved tensor has no derivative/);
    expect(() => curvatureOf(opaque)).toThrow(refusal);
    expect(() => opaque(leaf()).sum().backward({ createGraph: true })).not.toThrow();
    const gradient = (x) => autograd.vjp((it) => opaque(it).sum(), x)[1];
    expect(() => autograd.jvp(gradient, leaf(), Tensor.ones([2]))).toThrow(refusal);
  });
});
