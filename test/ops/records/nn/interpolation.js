"use strict";

const { real } = require("../../../support/dtypes");
const { at, build, range } = require("../../arrays");
const { tensor } = require("../../operands");

const { floor, fround, max, min } = Math;

const LINEAR_MODES = ["linear", "bilinear", "trilinear"];

/** The positions that one result reads along an axis, each with its weight. */
function sourcesOf(result, size, count, factor, { mode = "nearest", alignCorners }) {
  const step = factor ? 1 / factor : size / count;
  if (count === size) return [[result, 1]];
  if (mode === "nearest") {
    const source = count === 2 * size ? result / 2 : fround(fround(step) * result);
    return [[min(floor(source), size - 1), 1]];
  }
  const corner = (result * (size - 1)) / max(count - 1, 1);
  const point = min(alignCorners ? corner : max(step * (result + 0.5) - 0.5, 0), size - 1);
  return [
    [floor(point), 1 - (point % 1)],
    [min(floor(point) + 1, size - 1), point % 1],
  ];
}

function interpolate(x, options) {
  return range(x.shape.length - 2).reduce((array, axis) => {
    const [dim, size] = [axis + 2, x.shape[axis + 2]];
    const factor = options.scaleFactor?.[axis] ?? options.scaleFactor;
    const count = factor ? floor(size * factor) : (options.size[axis] ?? options.size);
    return build(array.shape.with(dim, count), (where) =>
      sourcesOf(where[dim], size, count, factor, options)
        .map(([position, weight]) => weight * at(array, where.with(dim, position)))
        .reduce((total, term) => total + term),
    );
  }, x);
}

function callFor(draw, leading, area) {
  const mode = draw.oneOf([undefined, "nearest", ...Array(2).fill(LINEAR_MODES[area.length - 1])]);
  const factorFor = (size) => draw.oneOf([2, 2, 1, 3, 1.5, 2.3, ...(size > 1 ? [0.5, 0.7] : [])]);
  const target = draw.oneOf([
    () => ({ size: area.map((size) => draw.int(1, 2 * size + 2)) }),
    () => ({ size: draw.int(1, 5) }),
    () => ({ scaleFactor: area.map(factorFor) }),
    () => ({ scaleFactor: factorFor(min(...area)) }),
  ])();
  const alignCorners = LINEAR_MODES.includes(mode) ? draw.flag() : undefined;
  return [tensor([...leading, ...area]), { ...target, mode, alignCorners }];
}

const bad = (kind, shape, options, mentions) => [
  kind,
  (t) => t(...shape).interpolate(options),
  mentions,
];

module.exports = [
  {
    name: "interpolate",
    sample(draw) {
      const axes = draw.oneOf([2, 2, 1, 3]);
      const area = range(axes).map(() => draw.int(1, 6 - axes));
      return callFor(draw, [draw.oneOf([1, 1, 2, 0]), draw.int(1, 2)], area);
    },
    large(draw) {
      const [leading, ...area] = draw.oneOf([
        [[2, 9], 17, 33],
        [[1, 1], 5, 1030],
        [[3, 5], 700],
      ]);
      return callFor(draw, leading, area);
    },
    reference: interpolate,
    dtypeFor: (dtype, { mode }) => (LINEAR_MODES.includes(mode) ? real(dtype) : dtype),
    bad: [
      bad("TYPE", [1, 1, 2], {}, /either size or scaleFactor/),
      bad("TYPE", [1, 1, 2], { size: 4, scaleFactor: 2 }, /either size or scaleFactor/),
      bad("TYPE", [1, 1, 2], { scale_factor: 2 }, /use scaleFactor/),
      bad("VALUE", [1, 1, 2, 2], { size: 4, mode: "bicubic" }, /"bicubic"/),
      bad("VALUE", [1, 1, 2], { size: 4, alignCorners: true }, /alignCorners/),
      bad("VALUE", [1, 1, 2], { size: 0 }, /size .* not 0/),
      bad("VALUE", [1, 1, 2], { scaleFactor: -1 }, /not -1/),
      bad("SHAPE", [1, 1, 2], { scaleFactor: 0.25 }, /\[1, 1, 2\] to \[0\]/),
      bad("SHAPE", [1, 2, 2], { size: 4, mode: "bilinear" }, /"bilinear" .* \[1, 2, 2\]/),
      bad("SHAPE", [1, 1, 2, 2], { size: [4] }, /1 entries, for 2 axes/),
      bad("SHAPE", [2, 2], { size: 4 }, /\[2, 2\]/),
      bad("SIZE", [1, 1, 2, 2], { size: 2 ** 50 }, /2\^48/),
    ],
  },
];
