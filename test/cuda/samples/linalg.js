"use strict";

const { Tensor, linalg } = require("catniff-native");
const { REALS, sample } = require("./common");

const flipped = (x) => x.transpose(-2, -1);
const squared = (parts) => parts.map((it) => it.square());

/** A diagonal that grows keeps a matrix well conditioned, and its eigenvalues apart. */
function strong(a) {
  const [rows, columns] = a.shape.slice(-2);
  const options = { dtype: a.dtype, device: a.device };
  return a.add(
    Tensor.eye(rows, columns, options).mul(Tensor.arange(3, 3 + 3 * columns, 3, options)),
  );
}

const solving = (name, shapes, run) =>
  sample(name, shapes, (a, b) => run(strong(a), b), { dtypes: REALS, range: [-0.5, 0.5] });

const SQUARES = [3, 5, 5];
const RECTANGLES = [
  [3, 6, 4],
  [4, 6],
];

module.exports = [
  {
    commands: ["LU", "LU_SOLVE"],
    samples: [
      solving("solve, with pivoting", [SQUARES, [5, 2]], (a, b) => linalg.solve(a.flip(-1), b)),
      solving("inv and slogdet", [SQUARES], (a) => [linalg.inv(a), ...linalg.slogdet(a.flip(-1))]),
      ...[true, false].map((upper) =>
        solving(`solveTriangular ${upper}`, [SQUARES, [3, 5, 2]], (a, b) =>
          linalg.solveTriangular(a, b, upper),
        ),
      ),
    ],
  },
  {
    commands: ["CHOLESKY"],
    samples: [solving("cholesky", [SQUARES], (a) => linalg.cholesky(a.add(flipped(a))))],
  },
  {
    commands: ["QR"],
    samples: RECTANGLES.map((shape) =>
      solving("qr", [shape], (a) => [...linalg.qr(a), ...linalg.qr(a.detach(), "complete")]),
    ),
  },
  {
    commands: ["EIGH"],
    samples: [solving("eigh", [SQUARES], (a) => squared(linalg.eigh(a)))],
  },
  {
    commands: ["SVD"],
    samples: RECTANGLES.flatMap((shape) => [
      solving("svd", [shape], (a) => [...squared(linalg.svd(a, false)), linalg.svd(a).S]),
      solving("lstsq", [shape, shape.with(-1, 2)], linalg.lstsq),
    ]),
  },
].map((group) => ({ ...group, needsLapack: true }));
