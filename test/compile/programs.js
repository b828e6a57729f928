"use strict";
// Random programs, large enough to fuse, whose compiled results must have the bits of the plain ones.

const assert = require("node:assert/strict");
const {
  Optim,
  Tensor,
  compile,
  getNumThreads,
  manualSeed,
  setNumThreads,
} = require("catniff-native");

const { forAll } = require("../ops/draw");
const { commandsOf } = require("../support/commands");

function programFor({ steps, shapes, parameterShapes }, draw) {
  const shape = draw.oneOf(shapes);
  const lines = Array.from({ length: draw.int(4, 14) }, (_, i) => ({
    step: draw.oneOf(steps)(draw),
    operands: [draw.int(Math.max(i - 2, 0), i), draw.int(0, i)],
    isReturned: draw.int(0, 4) === 0,
  }));
  return {
    shape,
    parameterShapes: parameterShapes(shape),
    lines,
    dtype: draw.oneOf(["float32", "float32", "float64"]),
    trains: draw.flag(),
  };
}

/** All that some calls give and leave behind. */
async function outcome(program, wrap, { device = "cpu", calls = 2 } = {}) {
  const { shape, parameterShapes, lines, dtype, trains } = program;
  manualSeed(7);
  Tensor.training = true;
  const params = {};
  for (const [name, size] of Object.entries(parameterShapes))
    params[name] = Tensor.uniform(size, -0.2, 0.2, { dtype, device, requiresGrad: trains });
  const shared = new Tensor(new Float32Array(shape.at(-1)));
  const optimizer = new Optim.Adam(Object.values(params));
  const step = wrap((input) => {
    const values = [input.add(params.bias)];
    for (const { step, operands } of lines)
      values.push(step(...operands.map((i) => values[i]), { ...params, shared }));
    const loss = values.at(-1).square().mean();
    if (trains) {
      loss.backward();
      optimizer.step();
      optimizer.zeroGrad();
    }
    // Their graphs would keep most intermediates from being temporaries.
    return [loss, ...values.filter((_, i) => lines[i - 1]?.isReturned)].map((it) => it.detach());
  });
  const results = await Promise.all(
    Array.from({ length: calls }, () => step(Tensor.randn(shape, { dtype, device }))),
  );
  return [...results.flat(), ...Object.values(params)];
}

const bytesOf = (tensor) => Buffer.from(tensor.toTypedArray().buffer);
const sourceOf = ({ lines }) =>
  lines.map(({ step, operands }) => `${operands}: ${step}`).join("\n");

async function matchesPlain(family) {
  const programs = [];
  forAll(`compiled ${family.name}`, family.count, (draw) =>
    programs.push([programFor(family, draw), draw.oneOf([1, 2, 5])]),
  );
  const threads = getNumThreads();
  const reports = [];
  for (const [number, [program, count]] of programs.entries()) {
    const expected = await outcome(program, (fn) => fn);
    setNumThreads(count);
    let compiled;
    const got = await outcome(program, (fn) => {
      compiled = compile(fn);
      if (number % 2) return compiled.async;
      // With the log on, each planned command is also checked against the table of commands.
      return (input) => {
        let result;
        commandsOf(() => (result = compiled(input)));
        return result;
      };
    });
    setNumThreads(threads);
    const account = `${sourceOf(program)}\n${compiled.explain()}`;
    for (const [i, result] of got.entries())
      assert.ok(bytesOf(result).equals(bytesOf(expected[i])), `result ${i} of\n${account}`);
    reports.push(compiled.explain());
  }
  for (const pattern of family.usualReports) {
    const count = reports.filter((it) => pattern.test(it)).length;
    assert.ok(count > programs.length / 3, `only ${count} reports match ${pattern}`);
  }
}

module.exports = {
  bytesOf,
  outcome,
  programFor,
  sourceOf,
  checks: [require("./row-programs"), require("./image-programs")].map((family) => ({
    name: `random programs over ${family.name}`,
    run: () => matchesPlain(family),
  })),
};
