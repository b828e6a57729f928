"use strict";
// What the records of linalg leave out: awkward matrices, dtypes, batches and a missing library.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const { Tensor, autograd, compile, getNumThreads, linalg, setNumThreads } = require("../../lib");
const { runNode } = require("../support/child");
const { namesOf } = require("../support/commands");
const { failure } = require("../support/errors");
const { lapackTest } = require("../support/lapack");
const { isLinux, testIf } = require("../support/systems");

const random = (...shape) => Tensor.randn(shape, { dtype: "float64" });
const flipped = (x) => x.transpose(-2, -1);
const distance = (a, b) => a.sub(b).abs().max().item();
const gradientOf = (fn, x) => autograd.vjp((it) => fn(it).sum(), x)[1];

lapackTest("results destructure by position and by name, and are row-major", () => {
  const result = linalg.svd(random(3, 2));
  const [u, s, vh] = result;
  expect([u === result.U, s === result.S, vh === result.Vh]).toEqual([true, true, true]);
  expect(result.map((it) => it.isContiguous() && it.value.length)).toEqual([9, 2, 4]);
});

lapackTest(
  "large matrices, which LAPACK takes in blocks, are factored and put back together",
  () => {
    const [tall, square] = [random(150, 70), random(70, 70)];
    const positive = flipped(tall).matmul(tall);
    const { Q, R } = linalg.qr(tall, "complete");
    const { U, S, Vh } = linalg.svd(tall);
    const [values, vectors] = linalg.eigh(positive);
    const lower = linalg.cholesky(positive);
    const pairs = [
      [Q.matmul(R), tall],
      [flipped(Q).matmul(Q), Tensor.eye(150)],
      [U.narrow(1, 0, 70).mul(S).matmul(Vh), tall],
      [flipped(U).matmul(U), Tensor.eye(150)],
      [vectors.mul(values).matmul(flipped(vectors)), positive],
      [lower.matmul(flipped(lower)), positive],
      [positive.matmul(linalg.solve(positive, square)), square],
    ];
    for (const pair of pairs) expect(distance(...pair)).toBeLessThan(1e-10);
  },
);

lapackTest("a batch has the same bits at any thread count, and when compiled", () => {
  const [batch, threads] = [random(200, 6, 6), getNumThreads()];
  const run = () => [linalg.inv(batch.mul(2)), ...linalg.svd(batch)].map((it) => it.add(1));
  const [alone, ...others] = [
    [1, run],
    [5, run],
    [threads, compile(run)],
  ].map(([count, fn]) => {
    setNumThreads(count);
    return Buffer.concat(fn().map((it) => Buffer.from(it.toTypedArray().buffer)));
  });
  expect(others.map((bits) => bits.equals(alone))).toEqual([true, true]);
});

lapackTest("integers give float32, and narrow floats are computed wider", () => {
  const inverses = ["int32", "float16"].map((dtype) => linalg.inv(new Tensor([[4]], { dtype })));
  expect(inverses.map((it) => [it.dtype, it.item()])).toEqual([
    ["float32", 0.25],
    ["float16", 0.25],
  ]);
});

lapackTest("only the named triangle is read", () => {
  const upper = new Tensor([
    [4, 0],
    [NaN, 9],
  ]);
  expect(linalg.cholesky(upper, true).diag().val()).toEqual([2, 3]);
  expect(linalg.eigh(upper, "U").eigenvalues.val()).toEqual([4, 9]);
  expect(linalg.solveTriangular(upper, [[4], [18]], true).val()).toEqual([[1], [2]]);
});

lapackTest("equal eigenvalues or singular values leave the gradients of the values finite", () => {
  const eye = Tensor.eye(3);
  for (const fn of [(a) => linalg.eigh(a).eigenvalues, (a) => linalg.svd(a).S])
    expect(distance(gradientOf(fn, eye), eye)).toBe(0);
  expect(
    distance(
      gradientOf((a) => linalg.lstsq(a, [1, 1, 1]).solution, eye),
      -1,
    ),
  ).toBe(0);
});

lapackTest("a tall matrix's complete Q refuses a derivative, where its R has one", () => {
  const part = (name) => (a) => linalg.qr(a, "complete")[name];
  const tall = random(3, 2);
  expect(() => gradientOf(part("Q"), tall)).toThrow(failure("GRAPH", /"reduced"/));
  expect(() => autograd.jvp(part("Q"), tall, tall)).toThrow(failure("GRAPH", /"reduced"/));
  expect(gradientOf(part("R"), tall).val()).toEqual(gradientOf((a) => linalg.qr(a).R, tall).val());
});

lapackTest("a matrix is factored once for a whole batch of systems and their gradients", () => {
  const a = random(4, 4).withGrad(true);
  const names = namesOf(() =>
    linalg
      .solve(a, random(50, 4, 2))
      .sum()
      .backward(),
  );
  expect(names.filter((name) => name.startsWith("LU"))).toEqual(["LU", "LU_SOLVE", "LU_SOLVE"]);
});

testIf(isLinux)("without OpenBLAS, linalg says so, and the rest works", () => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "catniff-linalg-"));
  try {
    fs.writeFileSync(path.join(folder, "libopenblas.so.0"), "not a library");
    const script = `
      const { Tensor, linalg } = require("catniff-native");
      try { linalg.inv([[1]]); } catch (error) { console.log(error.code, error.message); }
      console.log(Tensor.ones([2]).dot([1, 2]).item());`;
    const { stdout } = runNode(["-e", script], {
      LD_LIBRARY_PATH: folder,
      CATNIFF_BLAS: "",
    });
    expect(stdout).toMatch(/^ERR_CATNIFF_DEVICE inv: .*LAPACK.*libopenblas-dev.*\n3\n$/);
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
});
