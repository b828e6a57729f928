"use strict";
// What the graph keeps of the forward pass. The op records check each rule; these are the other ways in.

const { Optim, Tensor, autograd, memoryStats, nn, tidy } = require("../../lib");
const { inChild } = require("../support/child");

const leaf = (values, dtype) => new Tensor(values, { requiresGrad: true, dtype });
const failure = (kind) => expect.objectContaining({ code: `ERR_CATNIFF_${kind}` });

describe("a script's own op sees the operands of its forward pass", () => {
  const makers = {
    customOp: autograd.customOp({
      forward: (a, b) => a.mul(b).exp(),
      backward: (grad, [a, b], out) => [grad.mul(out).mul(b), grad.mul(out).mul(a)],
    }),
    elementWiseABDAG: (a, b) =>
      a.elementWiseABDAG(
        b,
        (x, y) => Math.exp(x * y),
        (x, y, grad) => grad.mul(x.mul(y).exp()).mul(y),
        (x, y, grad) => grad.mul(x.mul(y).exp()).mul(x),
      ),
  };
  const changes = {
    "a write": (tensor) => tensor.value.fill(9),
    "replace()": (tensor) => tensor.replace([9]),
    "dispose()": (tensor) => tensor.dispose(),
  };

  describe.each(Object.keys(makers))("%s", (name) => {
    test.each(Object.keys(changes))("after %s, to the second order", (change) => {
      const x = leaf([0.5]);
      const operands = [x.mul(1), new Tensor([2])];
      const out = makers[name](...operands);
      const root = out.sum();
      for (const tensor of [...operands, out]) changes[change](tensor);
      const [slope] = autograd.grad(root, [x], { createGraph: true });
      expect(slope.item()).toBeCloseTo(2 * Math.E, 4);
      expect(autograd.grad(slope.sum(), [x])[0].item()).toBeCloseTo(4 * Math.E, 4);
    });
  });

  test("and gets the very same Tensors if nothing has changed", () => {
    const x = leaf([1]);
    let seen;
    const backward = (grad, inputs, output) => ((seen = [...inputs, output]), grad);
    const out = autograd.customOp({ forward: (a) => a.neg(), backward })(x);
    out.backward();
    expect([seen[0] === x, seen[1] === out]).toEqual([true, true]);
  });
});

test("a plain array under .value may be refilled before backward()", () => {
  const [w, batch, numbers] = [leaf([1, 1]), Tensor.zeros([2]), [1, 2]];
  batch.value = numbers;
  const first = batch.mul(w).sum();
  numbers.fill(10);
  first.add(batch.mul(w).sum()).backward();
  expect(w.grad.val()).toEqual([11, 12]);
});

test("a buffer may be transferred before backward()", () => {
  const [w, array] = [leaf([1, 1]), Float32Array.of(3, 4)];
  const loss = new Tensor(array).mul(w).sum();
  structuredClone(array.buffer, { transfer: [array.buffer] });
  loss.backward();
  expect(w.grad.val()).toEqual([3, 4]);
});

test("a change of dtype after the forward pass converts the gradient", () => {
  const w = leaf([3]);
  const loss = w.square().sum();
  w.replace(new Tensor([5], { dtype: "float64" }));
  loss.backward();
  expect([w.grad.dtype, w.grad.val()]).toEqual(["float64", [6]]);
});

test("only the batch is copied from a shared array, and a shared weight only once", () => {
  const added = inChild(() => {
    const { Tensor, memoryStats } = require("./lib");
    const rows = new Tensor(new Float32Array(2 ** 20), { shape: [4096, 256] });
    const w = new Tensor(new Float32Array(2 ** 16), { shape: [256, 256], requiresGrad: true });
    const before = memoryStats().liveBytes;
    let state = rows.slice([[0, 1]]);
    for (let step = 0; step < 50; step++) state = state.linear(w);
    return memoryStats().liveBytes - before;
  });
  expect(added).toBeLessThan(2 * 4 * 2 ** 16);
});

describe("an intermediate that was dropped", () => {
  const childOf = (make) => tidy(() => make(leaf([1, 2]).mul(3))).children[0];

  test("keeps its elements if a rule saved them", () => {
    expect(childOf((hidden) => hidden.sin()).val()).toEqual([3, 6]);
    expect(childOf((hidden) => hidden.neg().relu().add(1)).val()).toEqual([0, 0]);
  });

  test.each([
    ["val", (it) => it.val()],
    ["value", (it) => it.value],
    ["add", (it) => it.add(1)],
    ["a view", (it) => it.slice([[1]]).item()],
    ["replace", (it) => Tensor.zeros([2]).replace(it)],
  ])("otherwise gives an error for %s", (_, read) => {
    const child = childOf((hidden) => hidden.add(1));
    expect(child.shape).toEqual([2]);
    expect(() => read(child)).toThrow(failure("GRAPH"));
  });

  test("frees them at once", () => {
    const x = leaf(Array(2 ** 16).fill(1));
    const before = memoryStats().liveBytes;
    const root = tidy(() => x.add(1).mul(2).neg().sum());
    expect(memoryStats().liveBytes - before).toBeLessThan(2 ** 16);
    root.backward();
    expect(x.grad.sum().item()).toBe(-(2 ** 17));
  });
});

test("a tidy() may dispose tensors whose graph the script has walked", () => {
  const w = leaf([2]);
  const root = tidy(() => {
    const hidden = w.square();
    const y = hidden.mul(3);
    expect(y.children).toEqual([hidden]);
    return y.sum();
  });
  root.backward();
  expect(w.grad.val()).toEqual([12]);
});

test("cutting one graph of an LSTM cell leaves another that is waiting", () => {
  const [cell, ones] = [new nn.LSTMCell(2, 2), Tensor.ones([1, 2])];
  const loss = () => cell.forward(ones, ones, ones)[0].sum();
  loss().backward();
  const expected = nn.state.getParameters(cell).map((param) => param.grad.val());
  const [cut, waiting] = [loss(), loss()];
  const nodes = new Set([cut]);
  for (const node of nodes) for (const child of node.children) nodes.add(child);
  expect(nodes.has(cell.weightHO)).toBe(true);
  for (const node of nodes) Object.assign(node, { children: [], gradFn() {} });
  new Optim.SGD(nn.state.getParameters(cell)).zeroGrad();
  waiting.backward();
  expect(nn.state.getParameters(cell).map((param) => param.grad.val())).toEqual(expected);
});

describe("float16 gradients are summed in float32", () => {
  test.each([
    ["whole uses", (w) => w.sum()],
    ["slices", (w) => w.slice([[0, 1]]).sum()],
    ["indices", (w) => w.index([0]).sum()],
    [
      "products",
      (w) =>
        w
          .reshape([1, 1])
          .linear([[1]])
          .sum(),
    ],
  ])("over %s", (_, use) => {
    const w = leaf([0], "float16");
    const uses = Array.from({ length: 3000 }, () => use(w));
    uses[0].stack(uses.slice(1)).sum().backward();
    expect([w.grad.dtype, w.grad.val()]).toEqual(["float16", [3000]]);
  });

  test("over passes, unless the script has changed the sum", () => {
    const w = leaf([0, 0], "float16");
    for (let pass = 0; pass < 3000; pass++) w.sum().backward({ zeroGrad: false });
    w.grad.value[1] = 5;
    w.sum().mul(2).backward({ zeroGrad: false });
    expect([w.grad.dtype, w.grad.val()]).toEqual(["float16", [3002, 7]]);
  });
});

test("equal values whose mean is inexact have a std of 0, with a gradient of 0", () => {
  const x = leaf([Array(7).fill(0.1), [1, 2, 3, 4, 5, 6, 7]]);
  const deviations = x.std(1);
  deviations.sum().backward();
  expect([deviations.val(), x.grad.val()[0]]).toEqual([
    [0, 2],
    Array(7).fill(expect.closeTo(0, 30)),
  ]);
});

test("backward() records its work if asked to, for that pass alone", () => {
  const x = leaf([2]);
  x.pow(3).sum().backward({ createGraph: true });
  x.grad.sum().backward();
  expect([x.grad.val(), x.grad.requiresGrad, Tensor.createGraph]).toEqual([[12], false, false]);
});
