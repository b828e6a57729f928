"use strict";
// The cell reuses its joined weights between calls. It must notice every way that they can change.

const { Optim, Tensor, manualSeed, nn, tidy } = require("..");

function byDefinition(cell, x, h, c) {
  const gate = (name) =>
    x
      .linear(cell[`weightI${name}`], cell[`biasI${name}`])
      .add(h.linear(cell[`weightH${name}`], cell[`biasH${name}`]));
  const next = gate("F")
    .sigmoid()
    .mul(c)
    .add(gate("I").sigmoid().mul(gate("G").tanh()));
  return [gate("O").sigmoid().mul(next.tanh()), next];
}

/** The outputs of two steps, and the gradient of every trainable parameter. */
function outcome(cell, step) {
  manualSeed(1);
  const [x, ...start] = [3, 4, 4].map((width) => Tensor.randn([2, width], { dtype: "float64" }));
  const [h, c] = step(cell, x, ...step(cell, x, ...start));
  const params = nn.state.getParameters(cell);
  for (const param of params) delete param.grad;
  h.mul(c).sum().backward();
  return [h, c, ...params.map((param) => param.grad)].map((t) => t?.val()).flat(2);
}

function expectToMatchDefinition(cell) {
  const expected = outcome(cell, byDefinition).map((n) =>
    n === undefined ? n : expect.closeTo(n, 10),
  );
  expect(outcome(cell, (it, ...args) => it.forward(...args))).toEqual(expected);
}

test.each([
  ["an optimizer step", (cell) => new Optim.SGD(nn.state.getParameters(cell), { lr: 1 }).step()],
  ["replace()", (cell) => cell.weightHG.replace(cell.weightHG.neg())],
  ["a write through .value", (cell) => cell.biasIF.value.fill(2)],
  ["a write through a view's .value", (cell) => cell.weightII.detach().value.fill(1)],
  ["a new tensor", (cell) => (cell.weightIO = cell.weightIG)],
  ["a removed bias", (cell) => delete cell.biasHO],
  ["a frozen parameter", (cell) => (cell.weightHF.requiresGrad = false)],
  [
    "a first use inside tidy()",
    (cell) => cell.weightII.replace(cell.weightIF) && tidy(() => expectToMatchDefinition(cell)),
  ],
])("follows %s", (_, change) => {
  const cell = new nn.LSTMCell(3, 4, true, "cpu", "float64");
  cell.biasIG.requiresGrad = false;
  expectToMatchDefinition(cell);
  change(cell);
  expectToMatchDefinition(cell);
  cell.biasIG.requiresGrad = true;
  expectToMatchDefinition(cell);
});
