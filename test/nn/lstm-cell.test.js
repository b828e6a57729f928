"use strict";

const { Optim, Tensor, autograd, manualSeed, nn, tidy } = require("../..");
const { failure } = require("../support/errors");
const { assertClose, valuesOf } = require("../support/values");
const { cellByDefinition } = require("./recurrence-definition");

const byDefinition = (cell, x, ...states) => cellByDefinition("LSTM", cell, x, states);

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

describe.each([
  ["many rows", [70, 3], [70, 37], [70, 37]],
  ["no batch", [3], [5], [5]],
  ["one state for all rows", [4, 3], [1, 5], [5]],
  ["one input for all rows", [3], [1, 5], [4, 5]],
])("with %s", (_, ...shapes) => {
  test.each(["float32", "float64"])("%s derivatives match the definition", (dtype) => {
    const cell = new nn.LSTMCell(3, shapes[1].at(-1), true, "cpu", dtype);
    const [points, directions] = [0, 1].map(() => shapes.map((it) => Tensor.randn(it, { dtype })));
    const [got, want] = [(it, ...args) => it.forward(...args), byDefinition].map((step) => {
      const loss = (...args) => step(cell, ...args).reduce((h, c) => h.mul(c).sum());
      const slopes = autograd.vjp(loss, points);
      const curvatures = autograd.hvp(loss, points, directions)[1];
      return [slopes, curvatures, autograd.jvp(loss, points, directions)].flat(2).flatMap(valuesOf);
    });
    assertClose("derivatives", got, want, dtype, dtype === "float32" ? 2e-4 : 1e-10);
  });
});

test("an input of another width is refused, even if the state makes up for it", () => {
  const [x, h] = [Tensor.ones([1, 4]), Tensor.ones([1, 1])];
  expect(() => new nn.LSTMCell(3, 2).forward(x, h, h)).toThrow(
    failure("SHAPE", /\[1, 4\] .* \[2, 3\]/),
  );
});

test("the next cell state's gradient includes what flows through the hidden state", () => {
  const x = Tensor.ones([1, 2]);
  const cell = new nn.LSTMCell(2, 2);
  const [got, want] = [cell.forward(x, x, x), byDefinition(cell, x, x, x)].map(([h, c]) => {
    h.sum().backward();
    return valuesOf(c.grad);
  });
  assertClose("gradient", got, want, "float32");
});

test("a cell state of another size is refused", () => {
  const x = Tensor.ones([1, 2]);
  expect(() => new nn.LSTMCell(2, 2).forward(x, x, Tensor.ones([1, 3]))).toThrow(
    failure("SHAPE", /\[1, 3\] .* \[1, 2\]/),
  );
});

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
