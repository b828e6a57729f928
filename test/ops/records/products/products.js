"use strict";

const {
  dimsOf,
  matmul,
  permute,
  product,
  range,
  reshape,
  transpose,
  zip,
} = require("../../arrays");
const { tensor } = require("../../operands");
const { around } = require("../sizes");

const UNIT = { low: -1, high: 1 };

/** Against a batch, a vector keeps the dimension that it was padded with. */
function multiply(a, b) {
  const left = a.shape.length === 1 ? reshape(a, [1, ...a.shape]) : a;
  const right = b.shape.length === 1 ? reshape(b, [...b.shape, 1]) : b;
  const result = matmul(left, right);
  if (a.shape.length + b.shape.length > 3) return result;
  return reshape(result, [...a.shape.slice(0, -1), ...b.shape.slice(1)]);
}

function tensordot(a, b, axes) {
  const counted = (count) => [range(count).map((i) => i - count), range(count)];
  const named = Array.isArray(axes) ? axes : counted(axes);
  const [left, right] = [a, b].map((array, side) => {
    const inner = dimsOf(array, named[side]);
    const outer = range(array.shape.length).filter((dim) => !inner.includes(dim));
    const [kept, summed] = [outer, inner].map((dims) => dims.map((dim) => array.shape[dim]));
    const moved = permute(array, [...outer, ...inner]);
    return { ...reshape(moved, [product(kept), product(summed)]), kept };
  });
  return reshape(matmul(left, transpose(right)), [...left.kept, ...right.kept]);
}

function tensordotSample(draw) {
  const [left, shared, right] = range(3).map(() => draw.shape({ maxRank: 2 }));
  const [a, b] = [
    [...left, ...shared],
    [...shared, ...right],
  ];
  if (draw.flag()) return [tensor(a), tensor(b), shared.length];
  const [orderA, orderB] = [a, b].map((shape) => draw.permutation(shape.length));
  const axes = [
    shared.map((_, i) => orderA.indexOf(left.length + i)),
    shared.map((_, i) => orderB.indexOf(i)),
  ];
  return [tensor(orderA.map((dim) => a[dim])), tensor(orderB.map((dim) => b[dim])), axes];
}

const smallSizes = (draw) => range(3).map(() => draw.size());

/**
 * Rows, depth and columns. Tiles are 6 by up to 64, and blocks are 48 rows, 256 deep and 128 to 512
 * columns. Up to 64 rows may go transposed, and a product with a vector goes 2,048 outputs and terms
 * at a time. AVX-512 takes a product only if none of its sizes is from 2 to 15.
 */
function largeSizes(draw) {
  const sizes = draw.oneOf([
    [range(14).slice(2), [1, 7, 8, 9, 40], range(35).slice(2)],
    [around(6, 48), around(256, 512), around(8, 16)],
    [[16, 17, 19, 20, 21, 49], [16, 17, 40], around(32, 48, 64, 80, 96)],
    [[16, 49], [256, 300], around(512)],
    [
      [6, 8, 15, 30, 64],
      [131, 300],
      [...around(192), 250],
    ],
    [
      [5, 13],
      [255, 256, 300],
      [...around(128, 256), 530],
    ],
    [
      [97, 130, 200],
      [64, 65, 100],
      [63, 96, 130],
    ],
    [
      [600, 2100, 4200],
      [3, 17],
      [5, 17, 33],
    ],
    [[1], around(16, 256), [3, 4, 5, 130]],
    [[3, 4, 5, 600], around(16, 256), [1]],
    [[1], [3, 33], around(2048)],
    [around(2048), [3, 33], [1]],
    [
      [1, 5],
      [...around(2048), 9001],
      [1, 5],
    ],
  ]);
  return sizes.map(draw.oneOf);
}

/** `shapesFor` turns rows, depth, columns and a batch shape into the shapes of the operands. */
function matrixOp(name, shapesFor, bad, rest) {
  const operands = (shapes, domain) => shapes.map((shape) => shape && tensor(shape, domain));
  return {
    name,
    sample: (draw) => operands(shapesFor(smallSizes(draw), draw.shape({ maxRank: 3 }), draw)),
    large: (draw) => operands(shapesFor(largeSizes(draw), draw.oneOf([[], [], [3]]), draw), UNIT),
    reference: multiply,
    usesGemm: true,
    bad,
    ...rest,
  };
}

module.exports = [
  matrixOp("dot", ([, k]) => [[k], [k]], [["SHAPE", (t) => t(2).dot(t(3)), /\[2\] by \[3\]/]]),
  matrixOp("mv", ([m, k]) => [[m, k], [k]], [["SHAPE", (t) => t(2, 3).mv(t(3, 1)), /\[3, 1\]/]]),
  matrixOp(
    "mm",
    ([m, k, n]) => [
      [m, k],
      [k, n],
    ],
    [["SHAPE", (t) => t(2, 3).mm(t(4, 5)), /\[2, 3\] by \[4, 5\]/]],
  ),
  matrixOp(
    "bmm",
    ([m, k, n], [count = 2]) => [
      [count, m, k],
      [count, k, n],
    ],
    [["SHAPE", (t) => t(2, 3, 4).bmm(t(3, 4, 5)), /\[2, 3, 4\] by \[3, 4, 5\]/]],
  ),
  matrixOp(
    "matmul",
    ([m, k, n], batch, draw) =>
      [
        [m, k],
        [k, n],
      ].map((matrix) => (draw.int(0, 5) ? [...draw.within(batch), ...matrix] : [k])),
    [
      ["SHAPE", (t) => t(2, 3).matmul(t(2, 3)), /inner sizes 3 and 2/],
      ["SHAPE", (t) => t(2, 1, 1).matmul(t(3, 1, 1)), /\[2, 1, 1\] by \[3, 1, 1\]/],
      ["SHAPE", (t) => t().matmul(t(2)), /\[\]/],
    ],
  ),
  matrixOp(
    "linear",
    ([m, k, n], batch, draw) => [
      draw.int(0, 5) ? [...batch, m, k] : [k],
      [n, k],
      draw.oneOf([[n], [m, n], [n], [1], undefined]),
    ],
    [["SHAPE", (t) => t(2, 3).linear(t(4, 5)), /\[2, 3\] .* \[4, 5\]/]],
    {
      reference(x, weight, bias) {
        const result = multiply(x, transpose(weight));
        return bias ? zip([result, bias], (value, shift) => value + shift) : result;
      },
      oneDtype: true,
    },
  ),
  {
    name: "tensordot",
    sample: tensordotSample,
    reference: tensordot,
    bad: [
      ["SHAPE", (t) => t(2, 3).tensordot(t(4, 5), 1), /\[2, 3\] .* \[4, 5\]/],
      ["VALUE", (t) => t(2).tensordot(t(2), -1), /-1/],
    ],
  },
];
