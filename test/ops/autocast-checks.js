"use strict";
// Under autocast, a product is that of its rounded factors. These checks run in a child process,
// for each bfloat16 kernel that the machine can run.

const assert = require("node:assert/strict");
const {
  Tensor,
  autocast,
  autograd,
  compile,
  info,
  manualSeed,
  nn,
  setNumThreads,
} = require("catniff-native");
const { pathsOf } = require("../support/commands");

/** A kernel that is only twice as fast as float32 is left fewer products. */
const isFast = info().bfloat16.startsWith("amx");

const randn = (...shape) => Tensor.randn(shape);
const rounded = (x) => x.detach().cast("bfloat16").cast("float64");
const largest = (x) => x.abs().max().item();
const errorOf = (got, want) => largest(got.detach().sub(want.detach())) / largest(want.detach());

function assertSameBits(got, want) {
  for (const [i, x] of got.entries()) assert.equal(x.ne(want[i]).sum().item(), 0);
}

/** Runs `run`, and gives its results if they are the same on any threads and under `compile`. */
function repeatably(run) {
  setNumThreads(1);
  const results = run();
  setNumThreads(3);
  assertSameBits(compile(run)(), results);
  return results;
}

/** The result, and each input's gradient. The gradients are taken outside `around`. */
function bothWays(op, inputs, upstream, around = (fn) => fn()) {
  const leaves = inputs.map((x) => x.detach().withGrad(true));
  const out = around(() => op(...leaves));
  return [out, ...autograd.grad(out.mul(upstream).sum(), leaves)];
}

/**
 * `op` is linear in each input. Every result comes from factors that are all rounded, or from none
 * that are; `least` of them must be the first kind.
 */
function bilinear(name, op, makeInputs, least = 3) {
  const run = () => {
    manualSeed(1);
    const inputs = makeInputs();
    const upstream = randn(...op(...inputs).shape);
    const wide = (x) => x.cast("float64");
    const ifRounded = bothWays(op, inputs.map(rounded), rounded(upstream));
    const ifExact = bothWays(op, inputs.map(wide), wide(upstream));
    const results = repeatably(() => bothWays(op, inputs, upstream, autocast));
    let count = 0;
    for (const [i, result] of results.entries()) {
      const tolerance = result.dtype === "float32" ? 2e-5 : 1e-2;
      const isRounded = errorOf(result, ifRounded[i]) < tolerance;
      assert.ok(isRounded || errorOf(result, ifExact[i]) < tolerance, `result ${i} is wrong`);
      count += Number(isRounded);
    }
    assert.ok(count >= least, `only ${count} results were rounded`);
  };
  return { name, run };
}

/** For ops that feed one product's result to the next. */
function nearFloat32(name, makeOp, makeInputs, mustRound = true) {
  const run = () => {
    manualSeed(1);
    const [op, inputs] = [makeOp(), makeInputs()];
    const upstream = randn(...op(...inputs).shape);
    const exact = bothWays(op, inputs, upstream);
    const results = repeatably(() => bothWays(op, inputs, upstream, autocast));
    for (const [i, result] of results.entries()) {
      const error = errorOf(result, exact[i]);
      assert.ok((error > 1e-4 || !mustRound) && error < 3e-2, `result ${i} is off by ${error}`);
    }
  };
  return { name, run };
}

const matmul = (a, b) => a.matmul(b);
const linear = (x, weight) => x.linear(weight);
const ramp = (length) => Tensor.arange(length).mul(0.37);

// The sizes cross the edges of units, panels, blocks and parts.
const products = [
  [96, 32, 96],
  [59, 61, 91],
  [32, 512, 530],
  [60, 1090, 60],
  [420, 32, 64],
].flatMap(([m, k, n]) => [
  bilinear(`${m}x${k}x${n}`, matmul, () => [randn(m, k), randn(k, n)], 2),
  bilinear(`${m}x${k}x${n}, transposed`, matmul, () => [randn(k, m).t(), randn(n, k).t()], 2),
]);

function conv(input, weight, least, ...geometry) {
  const op = (x, filters) => x.conv2d(filters, ramp(weight[0]), ...geometry);
  return bilinear(
    `conv [${input}] by [${weight}]`,
    op,
    () => [randn(...input), randn(...weight)],
    least,
  );
}

const checks = [
  ...products,
  bilinear("a batch", matmul, () => [randn(2, 64, 64), randn(2, 64, 62)]),
  bilinear(
    "a bias",
    (x, w) => x.linear(w, ramp(61)),
    () => [randn(64, 600), randn(61, 600)],
  ),
  bilinear(
    "a bias for each row",
    (x, w) => x.linear(w, ramp(62 * 64).reshape([62, 64])),
    () => [randn(62, 64), randn(64, 64)],
  ),
  bilinear("bfloat16 weights", linear, () => [randn(64, 90), randn(61, 90).cast("bfloat16")]),
  bilinear("float16 weights", linear, () => [randn(64, 90), randn(61, 90).cast("float16")]),
  bilinear(
    "a weight that is used many times",
    (x, weight) =>
      x
        .chunk(4)
        .map((rows) => rows.linear(weight))
        .reduce((all, it) => all.cat(it)),
    () => [randn(4 * 64, 64), randn(64, 64)],
  ),
  conv([2, 32, 8, 8], [64, 32, 1, 1], 3),
  conv([2, 31, 6, 17], [64, 31, 2, 3], isFast ? 3 : 2, 1, [1, 2], [2, 1]),
  conv([6, 16, 8, 15], [61, 16, 3, 3], 2, 2, 1),
  conv([3, 5, 20, 20], [32, 5, 5, 5], isFast ? 2 : 0, 1, 2),
  // Where bfloat16 is only twice as fast, Winograd's algorithm keeps float32.
  conv([2, 64, 5, 16], [64, 64, 3, 3], isFast ? 3 : 0, 1, 1),
  nearFloat32(
    "attention",
    () => (q, k, v) => q.attention(k, v, { causal: true }),
    () => [0, 1, 2].map(() => randn(1, 1, 96, 64)),
    isFast,
  ),
  ...[nn.LSTM, nn.GRU].map((Layer) =>
    nearFloat32(
      Layer.name,
      () => {
        const layer = new Layer(8, 125);
        return (x) => layer.forward(x)[0];
      },
      () => [randn(2, isFast ? 29 : 32, 8)],
    ),
  ),
  {
    name: "NaN and the infinities stay in their own rows",
    run() {
      const bits = new Uint32Array(64 * 32).fill(0x3f800000);
      // Adding half a step would carry the first into the sign, and dropping the low half would
      // make the second an infinity.
      for (const [row, value] of [0x7fffffff, 0x7f800001, 0xff800000].entries())
        bits[33 * row] = value;
      const a = new Tensor(new Float32Array(bits.buffer), { shape: [64, 32] });
      const column = autocast(() => a.matmul(Tensor.ones([32, 64])))
        .t()
        .index(5)
        .val();
      assert.deepEqual(column, [NaN, NaN, -Infinity, ...Array(61).fill(32)]);
    },
  },
  {
    name: "ties go to even",
    run() {
      const a = Tensor.arange(64 * 64)
        .reshape([64, 64])
        .sub(2048);
      assertSameBits([autocast(() => a.matmul(Tensor.eye(64)))], [rounded(a)]);
    },
  },
  {
    name: "only float32 products that are large enough are rounded, or those of bfloat16",
    run() {
      const rounds = (run) => pathsOf(run).includes("BFLOAT16");
      const product =
        (m, k, n, dtype = "float32") =>
        () =>
          randn(m, k).cast(dtype).matmul(randn(k, n).cast(dtype));
      assert.ok(rounds(product(64, 64, 64, "bfloat16")));
      assert.ok(!rounds(product(64, 64, 64)) && !rounds(product(64, 64, 64, "float16")));
      for (const kept of [product(64, 64, 64, "float64"), product(1, 64, 64), product(64, 8, 64)])
        assert.ok(!rounds(() => autocast(kept)));
    },
  },
];

module.exports = { checks };
