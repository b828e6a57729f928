"use strict";
// A slice's gradient travels as a part, and is not written out with all its zeros at every step.

const { Tensor, autograd, tidy } = require("../../lib");
const { forAll } = require("../ops/draw");
const { elementsWrittenBy } = require("../support/commands");

const leaf = (shape) => Tensor.randn(shape, { requiresGrad: true, dtype: "float64" });

/** The views are gone by the backward pass, so nothing asks for their own gradients. */
function lossOver(steps, view) {
  return tidy(() => {
    let loss = new Tensor(0);
    for (let step = 0; step < steps; step++) loss = loss.add(view(step).tanh().sum());
    return loss;
  });
}

describe("twice the steps write twice the elements", () => {
  const row = (step) => [[step, step + 1]];
  const views = {
    slice: (x, step) => x.slice([[0, 16], ...row(step)]),
    "transpose, slice": (x, step) => x.transpose(0, 1).slice(row(step)),
    "reshape, permute, slice": (x, step) =>
      x.reshape([4, 4, -1]).permute([2, 0, 1]).slice(row(step)),
    "transpose, unsqueeze, slice": (x, step) => x.t().unsqueeze(1).slice(row(step)),
    "slice, slice": (x, step) => x.slice([[1, 15]]).slice([[0, 14, 2], ...row(step)]),
    "two slices of one transpose": (x, step) => {
      const rows = x.t();
      return rows.slice([...row(step), [0, 8]]).mul(rows.slice([...row(step), [8, 16]]));
    },
  };
  const passes = {
    backward: (loss) => loss.backward(),
    "a second derivative": (loss, x) =>
      autograd.grad(loss, [x], { createGraph: true })[0].square().sum().backward(),
  };
  describe.each(Object.keys(passes))("in %s", (pass) => {
    test.each(Object.keys(views))("through %s", (name) => {
      const [fewer, more] = [100, 200].map((steps) => {
        const x = leaf([16, steps]);
        const loss = lossOver(steps, (step) => views[name](x, step));
        return elementsWrittenBy(() => passes[pass](loss, x));
      });
      expect(more / fewer).toBeLessThan(2.2);
    });
  });
});

function randomView(draw, shape) {
  const kind = draw.oneOf(["slice", "slice", "permute", "reshape", "flip"]);
  if (kind === "permute")
    return (
      (order) => (x) =>
        x.permute(order)
    )(draw.permutation(shape.length));
  if (kind === "flip")
    return (
      (dim) => (x) =>
        x.flip([dim])
    )(draw.dim(shape.length));
  if (kind === "reshape") {
    const count = shape.reduce((a, b) => a * b);
    const target = draw.oneOf([[count], [...shape].reverse(), [shape[0], 1, count / shape[0]]]);
    return (x) => x.reshape(target);
  }
  const ranges = shape.map((size) => {
    const start = draw.int(0, size - 1);
    return [start, draw.int(start + 1, size), draw.int(1, 2)];
  });
  return (x) => x.slice(ranges);
}

/** A tree of views. `between` is applied to each, and the leaves are summed through a cube. */
function randomLoss(draw, example, depth) {
  if (depth === 0) return (x) => x.pow(3).sum();
  const branches = Array.from({ length: draw.int(1, 3) }, () => {
    const view = randomView(draw, example.shape);
    return [view, randomLoss(draw, view(example), draw.int(0, depth - 1))];
  });
  return (x, between) =>
    branches.map(([view, rest]) => rest(between(view(x)), between)).reduce((a, b) => a.add(b));
}

test("parts give the derivatives that whole gradients give", () => {
  forAll("parts", 300, (draw) => {
    const x = leaf([draw.int(1, 4), draw.int(2, 6), draw.int(1, 4)]);
    const loss = randomLoss(draw, x.detach(), 4);
    // No part passes through a product.
    const [got, expected] = [(view) => view, (view) => view.mul(1)].map((between) => {
      const f = (input) => tidy(() => loss(input, between));
      const gradient = (input) => autograd.grad(f(input), [input], { createGraph: true })[0];
      const [first] = autograd.grad(f(x), [x]);
      const [second] = autograd.grad(gradient(x).square().sum(), [x]);
      const [, tangent] = autograd.jvp(gradient, [x], [x.detach().cos()]);
      return [first, second, tangent].flatMap((it) => [...it.contiguous().value]);
    });
    expect(got).toEqual(expected.map((value) => expect.closeTo(value, 6)));
  });
});
