"use strict";
// Each call first adds a strong diagonal, which keeps its matrix well conditioned and its eigenvalues
// apart. The signs of vectors are free, so it then fixes those. PyTorch's answers cover the rest.

const { Tensor, linalg } = require("../../../../lib");
const { testsLapack } = require("../../../support/lapack");
const { at, build, matmul, range, reshape, sum, transpose, zip } = require("../../arrays");
const { tensor } = require("../../operands");

const { abs, atan2, cos, log, min, sin, sqrt } = Math;

const SMALL = { low: -0.6, high: 0.6 };
const LONGEST = 3;

const strengthAt = (row, column) => (row === column ? 4 * (LONGEST - row) : 0);
const diagonalFor = ({ shape }) => build(shape.slice(-2), (where) => strengthAt(...where));

function diagonalLike({ shape, dtype, device }) {
  const { data } = diagonalFor({ shape: [LONGEST, LONGEST] });
  const corner = shape.slice(-2).map((size) => [0, size]);
  return new Tensor(data, { shape: [LONGEST, LONGEST], dtype, device }).slice(corner);
}

const strong = {
  array: (a) => zip([a, diagonalFor(a)], (x, y) => x + y),
  tensor: (a) => a.add(diagonalLike(a)),
};
const symmetric = {
  array: (a) => zip([strong.array(a), transpose(a)], (x, y) => x + y),
  tensor: (a) => strong.tensor(a).add(a.transpose(-2, -1)),
};

/** 1 or -1 for each column of a factor, by its element on the diagonal. */
const signsOf = (factor) => factor.detach().mul(diagonalLike(factor)).sum(-2, true).sign();

/** Runs `fn` on each matrix, as a list of rows. It gives a list of results, each nested lists. */
function eachMatrix(a, shapes, fn) {
  const batch = a.shape.slice(0, -2);
  const [rows, columns] = a.shape.slice(-2);
  const results = build(batch, (where) =>
    fn(range(rows).map((i) => range(columns).map((j) => at(a, [...where, i, j])))),
  ).data;
  return shapes.map((shape, i) => ({
    shape: [...batch, ...shape],
    data: results.flatMap((parts) => [parts[i]].flat(2)),
  }));
}

const dot = (x, y) => sum(x.map((value, i) => value * y[i]));
const flipped = (rows) => rows[0].map((_, j) => rows.map((row) => row[j]));
const identity = (n) => range(n).map((i) => range(n).map((j) => Number(i === j)));
const times = (a, b) => a.map((row) => flipped(b).map((column) => dot(row, column)));

/** Gauss-Jordan, which a strong diagonal spares from pivoting. Gives the inverse and the pivots. */
function eliminate(matrix) {
  const n = matrix.length;
  let rows = matrix.map((row, i) => [...row, ...identity(n)[i]]);
  const pivots = range(n).map((k) => {
    const pivot = rows[k][k];
    const unit = rows[k].map((value) => value / pivot);
    rows = rows.map((row, i) => (i === k ? unit : row.map((it, j) => it - row[k] * unit[j])));
    return pivot;
  });
  return [rows.map((row) => row.slice(n)), pivots];
}

const inverse = (a) => eachMatrix(a, [a.shape.slice(-2)], eliminate)[0];

function cholesky(a) {
  const lower = a.map((row) => row.map(() => 0));
  for (const i of range(a.length)) {
    for (const j of range(i + 1)) {
      const rest = a[i][j] - dot(lower[i], lower[j]);
      lower[i][j] = i === j ? sqrt(rest) : rest / lower[j][j];
    }
  }
  return lower;
}

/** Gram-Schmidt */
function qr(a) {
  const basis = [];
  for (const column of flipped(a).slice(0, a.length)) {
    const rest = column.map((it, i) => it - sum(basis.map((q) => dot(q, column) * q[i])));
    basis.push(rest.map((it) => it / sqrt(dot(rest, rest))));
  }
  return [flipped(basis), times(basis, a)];
}

/** Jacobi's rotations, which leave a strong diagonal in its descending order. */
function eigen(matrix) {
  const n = matrix.length;
  let [a, vectors] = [matrix, identity(n)];
  const pairs = range(n).flatMap((j) => range(j).map((i) => [i, j]));
  for (const [i, j] of range(4).flatMap(() => pairs)) {
    const angle = atan2(2 * a[i][j], a[i][i] - a[j][j]) / 2;
    const turn = identity(n);
    turn[i][i] = turn[j][j] = cos(angle);
    turn[i][j] = -(turn[j][i] = sin(angle));
    [a, vectors] = [times(flipped(turn), times(a, turn)), times(vectors, turn)];
  }
  return [a.map((row, i) => row[i]), vectors];
}

function svd(a) {
  if (a.length < a[0].length)
    return svd(flipped(a))
      .map((it, i) => (i === 1 ? it : flipped(it)))
      .reverse();
  const [squares, v] = eigen(times(flipped(a), a));
  const s = squares.map(sqrt);
  return [times(a, v).map((row) => row.map((it, j) => it / s[j])), s, flipped(v)];
}

function pseudoinverse(a) {
  const at = transpose(a);
  const isTall = a.shape.at(-2) >= a.shape.at(-1);
  return isTall ? matmul(inverse(matmul(at, a)), at) : matmul(at, inverse(matmul(a, at)));
}

/** The solution for a vector b is a vector too. */
function applied(solver, a, b, left = true) {
  const isVector = b.shape.length === 1 || String(b.shape) === String(a.shape.slice(0, -1));
  if (!isVector) return left ? matmul(solver, b) : matmul(b, solver);
  const x = matmul(left ? solver : transpose(solver), reshape(b, [...b.shape, 1]));
  return reshape(x, x.shape.slice(0, -1));
}

const side = (draw) => draw.int(1, LONGEST);
const batchOf = (draw) => draw.oneOf([[], [], [2], [2, 1], [0]]);
const squareCall = (draw, n = side(draw)) => [tensor([...batchOf(draw), n, n], SMALL)];
const anyCall = (draw) => [tensor([...batchOf(draw), side(draw), side(draw)], SMALL)];

function systemCall(draw, rows, columns, { left = true, takesVectors = true }) {
  const batch = draw.oneOf([[], [2], [2, 2]]);
  const own = draw.within(batch);
  const sides = left ? [rows, draw.int(1, 2)] : [draw.int(1, 2), rows];
  const shapes = [
    [...draw.within(batch), ...sides],
    ...(takesVectors ? [[rows], [...own, rows]] : []),
  ];
  return [tensor([...own, rows, columns], SMALL), tensor(draw.oneOf(shapes))];
}

const SINGULAR = [
  [1, 2],
  [2, 4],
];
const notSquare = (name, ...rest) => [
  "SHAPE",
  (t) => linalg[name](t(2, 3), ...rest),
  /square.* \[2, 3\]/,
];
const notFinite = (name, ...rest) => [
  "VALUE",
  (t) => linalg[name](t(2, 2).mul([NaN, 1]), ...rest),
  /NaN/,
];

const records = [
  {
    name: "solve",
    sample(draw) {
      const [n, left] = [side(draw), draw.flag()];
      return [...systemCall(draw, n, n, { left }), { left }];
    },
    call: (a, b, options) => linalg.solve(strong.tensor(a), b, options),
    reference: (a, b, { left }) => applied(inverse(strong.array(a)), a, b, left),
    bad: [
      ["VALUE", (t) => linalg.solve(SINGULAR, t(2)), /the matrix is singular/],
      ["SHAPE", (t) => linalg.solve(t(2, 2), t(3, 1)), /\[2, 2\] .* \[3, 1\]/],
      ["SHAPE", (t) => linalg.solve(t(2, 1, 1), t(3, 1, 1)), /\[2, 1, 1\] .* \[3, 1, 1\]/],
      ["SHAPE", (t) => linalg.solve(t(1, 1), t()), /right-hand side/],
      ["TYPE", (t) => linalg.solve(t(1, 1)), /not undefined/],
      notSquare("solve", [1, 1]),
      notFinite("solve", [1, 1]),
    ],
  },
  {
    name: "solveTriangular",
    sample(draw) {
      const [n, left, upper, unitriangular] = [side(draw), draw.flag(), draw.flag(), draw.flag()];
      return [
        ...systemCall(draw, n, n, { left, takesVectors: false }),
        { upper, left, unitriangular },
      ];
    },
    call: (a, b, options) => linalg.solveTriangular(strong.tensor(a), b, options),
    reference(a, b, { upper, left, unitriangular }) {
      const whole = strong.array(a);
      const triangle = build(a.shape, (where) => {
        const above = where.at(-1) - where.at(-2);
        if (above === 0 && unitriangular) return 1;
        return (upper ? above >= 0 : above <= 0) ? at(whole, where) : 0;
      });
      return left ? matmul(inverse(triangle), b) : matmul(b, inverse(triangle));
    },
    bad: [
      ["VALUE", (t) => linalg.solveTriangular(t(2, 2).triu(1), t(2, 1), true), /singular/],
      ["TYPE", (t) => linalg.solveTriangular(t(2, 2), t(2, 1)), /upper: true/],
      ["SHAPE", (t) => linalg.solveTriangular(t(2, 2), t(2), true), /at least 2 dimensions/],
    ],
  },
  {
    name: "inv",
    sample: squareCall,
    call: (a) => linalg.inv(strong.tensor(a)),
    reference: (a) => inverse(strong.array(a)),
    bad: [
      ["VALUE", () => linalg.inv([identity(2), SINGULAR]), /matrix 1 of the batch is singular/],
      ["SHAPE", (t) => linalg.inv(t(2)), /at least 2 dimensions/],
      ["SIZE", (t) => linalg.inv(t(1).expand(2 ** 15, 2 ** 15)), /32768 by 32768.* 2\^28/],
      notSquare("inv"),
    ],
  },
  {
    name: "slogdet",
    sample: squareCall,
    call: (a) => linalg.slogdet(strong.tensor(a).neg()),
    reference: (a) =>
      eachMatrix(strong.array(a), [[], []], (matrix) => [
        (-1) ** matrix.length,
        sum(eliminate(matrix)[1].map((pivot) => log(abs(pivot)))),
      ]),
    bad: [notSquare("slogdet"), notFinite("slogdet")],
  },
  {
    name: "lstsq",
    sample: (draw) => systemCall(draw, side(draw), side(draw), {}),
    call: (a, b) => linalg.lstsq(strong.tensor(a), b).solution,
    reference: (a, b) => applied(pseudoinverse(strong.array(a)), a, b),
    bad: [
      ["SHAPE", (t) => linalg.lstsq(t(3, 2), t(2, 1)), /\[3, 2\] .* \[2, 1\]/],
      ["VALUE", (t) => linalg.lstsq(t(3, 2), t(3), -1), /rcond/],
      notFinite("lstsq", [1, 1]),
    ],
  },
  {
    name: "cholesky",
    sample: (draw) => [...squareCall(draw), draw.flag()],
    call: (a, upper) => linalg.cholesky(symmetric.tensor(a), { upper }),
    reference(a, upper) {
      const [lower] = eachMatrix(symmetric.array(a), [a.shape.slice(-2)], (it) => [cholesky(it)]);
      return upper ? transpose(lower) : lower;
    },
    bad: [
      ["VALUE", () => linalg.cholesky(SINGULAR), /not positive definite: its leading 2 by 2/],
      ["TYPE", (t) => linalg.cholesky(t(1, 1), { lower: true }), /"lower" is not an option/],
      notSquare("cholesky"),
      notFinite("cholesky"),
    ],
  },
  {
    name: "qr",
    sample: anyCall,
    call(a) {
      const { Q, R } = linalg.qr(strong.tensor(a));
      return [Q.mul(signsOf(Q)), R.mul(signsOf(Q).transpose(-2, -1))];
    },
    reference(a) {
      const [m, n] = a.shape.slice(-2);
      return eachMatrix(
        strong.array(a),
        [
          [m, min(m, n)],
          [min(m, n), n],
        ],
        qr,
      );
    },
    bad: [
      ["VALUE", (t) => linalg.qr(t(2, 2), "thin"), /not "thin"/],
      ["VALUE", () => linalg.qr([[1, Infinity]]), /infinity/],
    ],
  },
  {
    name: "eigh",
    sample: (draw) => [...squareCall(draw), draw.oneOf(["L", "U"])],
    call(a, triangle) {
      const [values, vectors] = linalg.eigh(symmetric.tensor(a), triangle).map((it) => it.flip(-1));
      return [values, vectors.mul(signsOf(vectors))];
    },
    reference: (a) => eachMatrix(symmetric.array(a), [a.shape.slice(-1), a.shape.slice(-2)], eigen),
    bad: [notSquare("eigh"), notFinite("eigh")],
  },
  {
    name: "svd",
    sample: anyCall,
    call(a) {
      const { U, S, Vh } = linalg.svd(strong.tensor(a), false);
      return [U.mul(signsOf(U)), S, Vh.mul(signsOf(U).transpose(-2, -1))];
    },
    reference(a) {
      const [m, n] = a.shape.slice(-2);
      return eachMatrix(strong.array(a), [[m, min(m, n)], [min(m, n)], [min(m, n), n]], svd);
    },
    bad: [
      ["SIZE", (t) => linalg.svd(t(2 ** 15, 1)), /32768 by 32768/],
      ["TYPE", (t) => linalg.svd(t(2, 2), { full_matrices: false }), /use fullMatrices/],
      notFinite("svd"),
    ],
  },
].map((record) => ({ ...record, dtypes: ["float32", "float64"], oneDtype: true }));

module.exports = testsLapack ? records : [];
