"use strict";
// Random programs, large enough to fuse, whose compiled results must have the bits of the plain ones.

const assert = require("node:assert/strict");
const {
  Optim,
  Tensor,
  compile,
  getNumThreads,
  manualSeed,
  nn,
  setNumThreads,
} = require("catniff-native");

const { forAll } = require("../ops/draw");
const { commandsOf } = require("../support/commands");

/** Each makes a function from earlier values, all [batch, rows, width], to another. */
const STEPS = [
  (draw) => {
    const name = draw.oneOf(["tanh", "sigmoid", "relu", "neg", "sin", "silu", "abs", "clone"]);
    return (a) => a[name]();
  },
  (draw) => {
    const name = draw.oneOf(["add", "sub", "mul", "maximum"]);
    return (a, b) => a[name](b.tanh());
  },
  (draw) => {
    const [dim, name] = [draw.int(0, 2), draw.oneOf(["mean", "max"])];
    return (a, b) => a.sub(b[name](dim, true));
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a, b) => a.flip(dim).add(b);
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a, b) => {
      const [first, second] = [[0, 1], [1]].map((range) => [[], [], []].with(dim, range));
      return a.slice(second).cat(b.slice(first), dim);
    };
  },
  (draw) => {
    const dim = draw.int(0, 1);
    return (a, b) => a.transpose(dim, 2).reshape(a.shape).mul(b.sigmoid());
  },
  (draw) => {
    const dim = draw.int(0, 2);
    return (a) => a.softmax(dim);
  },
  () => (a, b) => a.mul(b.index(0).tanh()),
  () => (a, b) => a.maskedFill(b.gt(0.1), 0.5),
  () => (a) => a.cast("float64").cos().cast(a.dtype),
  () => (a) => a.add(a.mul(3).detach().cast("int32").abs()).mul(0.25),
  () => (a) => a.dropout(0.25),
  () => (a, b) => a.lerp(b, a.sigmoid()),
  () => (a) => a.mul(a.tanh()),
  () => (a, b) => a.groupNorm(a.shape[1] % 2 ? 1 : 2, b.mean([0, 2]), b.max([0, 2])),
  () => (a) => a.instanceNorm(),
  () => (a) => {
    const layer = new nn.BatchNorm(a.shape[1], 1e-5, 0.1, true, true, "cpu", a.dtype);
    layer.runningMean.replace(a.detach().mean([0, 2]));
    Tensor.training = false;
    const normed = layer.forward(a);
    Tensor.training = true;
    return normed;
  },
  () =>
    (a, _, { bias }) =>
      a.add(bias),
  () =>
    (a, _, { bias }) =>
      a.layerNorm(bias.shape, bias, bias),
  () =>
    (a, _, { weight, bias }) =>
      a.linear(weight, bias),
  () => (a, b) => a.matmul(a.transpose(1, 2).matmul(b).tanh()).tanh(),
  () => (a, b) => a.mul(Math.tanh(b.mean().item())),
  () =>
    (a, _, { shared }) => {
      shared.value[0] += 1;
      return a.add(shared);
    },
];

function programFor(draw) {
  const shape = draw.oneOf([
    [40, 64, 32],
    [8, 301, 33],
    [2, 1500, 24],
    [43, 37, 49],
  ]);
  const lines = Array.from({ length: draw.int(4, 14) }, (_, i) => ({
    step: draw.oneOf(STEPS)(draw),
    operands: [draw.int(Math.max(i - 2, 0), i), draw.int(0, i)],
    isReturned: draw.int(0, 4) === 0,
  }));
  return {
    shape,
    lines,
    dtype: draw.oneOf(["float32", "float32", "float64"]),
    trains: draw.flag(),
  };
}

/** All that two calls give and leave behind. */
async function outcome({ shape, lines, dtype, trains }, wrap) {
  manualSeed(7);
  Tensor.training = true;
  const width = shape[2];
  const [weight, bias] = [[width, width], [width]].map((size) =>
    Tensor.uniform(size, -0.2, 0.2, { dtype, requiresGrad: trains }),
  );
  const shared = new Tensor(new Float32Array(width));
  const optimizer = new Optim.Adam([weight, bias]);
  const step = wrap((input) => {
    const values = [input.add(bias)];
    for (const { step, operands } of lines)
      values.push(step(...operands.map((i) => values[i]), { weight, bias, shared }));
    const loss = values.at(-1).square().mean();
    if (trains) {
      loss.backward();
      optimizer.step();
      optimizer.zeroGrad();
    }
    return [loss, ...values.filter((_, i) => lines[i - 1]?.isReturned)];
  });
  const results = await Promise.all([0, 1].map(() => step(Tensor.randn(shape, { dtype }))));
  return [...results.flat(), weight, bias].map((it) => Buffer.from(it.toTypedArray().buffer));
}

async function matchesPlain() {
  const programs = [];
  forAll("compiled programs", 24, (draw) =>
    programs.push([programFor(draw), draw.oneOf([1, 2, 5])]),
  );
  const threads = getNumThreads();
  let fused = 0;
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
    const source = program.lines.map(({ step, operands }) => `${operands}: ${step}`).join("\n");
    for (const [i, bytes] of got.entries())
      assert.ok(bytes.equals(expected[i]), `result ${i} of\n${source}\n${compiled.explain()}`);
    if (!compiled.explain().includes("fused: nothing")) fused++;
  }
  assert.ok(fused > programs.length / 2, `only ${fused} programs had a fused step`);
}

module.exports = { checks: [{ name: "random programs", run: matchesPlain }] };
