"use strict";
// Copies, views, joins and padding.

const { isFloat } = require("../../engine/dtype");
const { Formula } = require("../formula");
const { refusal } = require("../refusal");
const { axesIn, concat, countTo, movedAs, moving } = require("./rule");

/** @import { dtype } from "../../types" */
/** @import { Value } from "../value" */
/** @import { Rule, Rules } from "./rule" */

/** @type {Rule} */
const same = ([x]) => x;

/**
 * A conversion to integers makes 0 of what is not finite.
 * @type {(x: Value, dtype: dtype) => Value}
 */
function convert(x, dtype) {
  const from = /** @type {dtype} */ (x.dtype);
  if (isFloat(dtype) || !isFloat(from) || x.source?.dtype === "bool") return x.to(dtype);
  const wide = x.to(movedAs(from));
  return wide.unless(wide.op("Abs").lt(Infinity).not(), 0).to(dtype);
}

/** @type {Rule} */
function reshape([x], [sizes], { op, shape }) {
  // With a -1 to take up the rest, it would run at any batch size, and mix the rows.
  const [rows] = x.shape;
  const keepsBatch = shape.some((size) => size instanceof Formula && size.axis === 0);
  const batch = rows instanceof Formula && rows.axis === 0 ? rows.values[0] : NaN;
  const [first] = [sizes].flat();
  if (!keepsBatch && typeof first === "number" && first > 0 && first % batch === 0)
    throw refusal(op, `has the example's batch size, ${batch}, baked in. Use x.shape[0], or -1.`);
  return x.reshape(shape);
}

/** @type {Rule} */
function slice([x], [ranges]) {
  return /** @type {any[]} */ (ranges).reduce((part, range, axis) => {
    const [start, end, step] = [range?.[0] ?? 0, range?.[1] ?? Infinity, range?.[2] ?? 1];
    if (start === 0 && end === Infinity && step === 1) return part;
    if (step > 0) return part.slice(axis, start, end, step);
    // Going backwards, catniff stops before the first entry at the latest.
    return part.slice(axis, start, x.size(axis).mul(-1).op("Max", [end]), step);
  }, x);
}

/** @type {(x: Value, axis: number, size: Value, shift: any) => Value} */
function rolled(x, axis, size, shift) {
  const seam = size.sub(shift).op("Mod", [size.op("Max", [1])]);
  return concat([x.slice(axis, seam), x.slice(axis, 0, seam)], axis);
}

/** @type {Rule} */
function roll([x], [shifts, dims]) {
  const [amounts, axes] = [[shifts].flat(), [dims].flat().map((dim) => x.axis(dim))];
  if (axes.length > 0)
    return axes.reduce((part, axis, i) => rolled(part, axis, x.size(axis), amounts[i]), x);
  const line = x.flattened();
  return rolled(line, 0, line.size(0), amounts[0]).reshape(x.sizes());
}

/** @type {Rule} */
function diag([x], [diagonal], { graph, shape: [length] }) {
  const [down, right] = [Math.max(-diagonal, 0), Math.max(diagonal, 0)];
  if (x.rank === 2) {
    const square = x.slice(0, down).slice(1, right);
    const [rows, columns] = [x.size(0).sub(down), x.size(1).sub(right)];
    const places = graph.range(rows.op("Min", [columns]).op("Max", [0])).unsqueeze(1);
    return square.op("GatherND", [concat([places, places], 1)]);
  }
  const places = graph.range(length);
  const isOff = places.add(diagonal).unsqueeze(1).eq(places).not();
  return x.op("Pad", [[right, down]]).unless(isOff, 0);
}

/**
 * Amounts come in pairs, last dimension first, and a negative one crops.
 * @type {(x: Value, amounts: any[], mode: string, value?: Value) => Value}
 */
function padded(x, amounts, mode, value) {
  const [before, after] = [0, 1].map((side) =>
    x.shape.map((_, axis) => x.graph.integers([amounts[2 * (x.rank - 1 - axis) + side] ?? 0])),
  );
  const pads = [...before, ...after];
  if (mode === "constant") return x.op("Pad", [pads, value ?? null]);
  // The edges to repeat are those from before the crop.
  const grown = x.op("Pad", [pads.map((it) => it.op("Max", [0]))], { mode });
  return amounts.some((it) => it < 0)
    ? grown.op("Pad", [pads.map((it) => it.op("Min", [0]))])
    : grown;
}

/** @type {Rules} */
const shapeRules = {
  clone: same,
  contiguous: same,
  detach: same,
  identity: same,
  transfer: same,
  cast: ([x], _, { dtype }) => convert(x, dtype),
  cat: (parts, [dim], { dtype }) =>
    concat(
      parts.map((it) => it.to(dtype).to(movedAs(dtype))),
      parts[0].axis(dim),
    ),
  stack: (parts, [dim], { dtype }) =>
    concat(
      parts.map((it) => it.to(dtype).to(movedAs(dtype)).unsqueeze(dim)),
      dim,
    ),

  ...moving({
    view: reshape,
    reshape,
    flatten: ([x], _, { shape }) => x.reshape(shape),
    expand: ([x], [sizes]) =>
      x.op("Expand", [[sizes].flat().map((size) => (size === -1 ? 1 : size))]),
    squeeze([x], [dims], { hasOneRank }) {
      if (!hasOneRank) return x.op("Squeeze");
      return x.squeeze(...axesIn(x, dims).filter((axis) => x.shape[axis] === 1));
    },
    unsqueeze: ([x], [dim], { shape }) =>
      typeof dim === "number" ? x.unsqueeze(dim) : x.reshape(shape),
    t: ([x]) => x.transpose(0, 1),
    transpose: ([x], [a, b]) => x.transpose(a, b),
    permute: ([x], [dims]) => (x.rank > 1 ? x.op("Transpose", [], { perm: axesIn(x, dims) }) : x),

    slice,
    narrow([x], [dim, start, length], { graph }) {
      const first =
        typeof start === "number" && start < 0 ? x.size(dim).add(start) : graph.integers([start]);
      return x.slice(x.axis(dim), first, first.add(length));
    },
    select: ([x], [dim, index], { graph }) =>
      x.op("Gather", [graph.term(index, "int64")], { axis: dim }),
    unfold([x], [dim, size, step], { graph, shape }) {
      const axis = x.axis(dim);
      const starts = graph.range(x.size(axis).sub(size).div(step).add(1)).mul(step);
      const windows = x.op("Gather", [starts.unsqueeze(1).add(graph.range(size))], { axis });
      return windows.op("Transpose", [], {
        perm: [...countTo(shape.length).toSpliced(axis + 1, 1), axis + 1],
      });
    },
    diag,

    flip: ([x], [dims]) =>
      axesIn(x, dims).reduce((part, axis) => part.slice(axis, -1, -Infinity, -1), x),
    roll,
    repeat([x], [sizes], { shape }) {
      return shape.length > 0
        ? x.unsqueeze(...countTo(shape.length - x.rank)).op("Tile", [[sizes].flat()])
        : x;
    },
    pad: ([x], [amounts, value], { graph, dtype }) =>
      x.rank > 0
        ? padded(x, amounts, "constant", graph.term(value, "float64").to(dtype).to(x.dtype))
        : x,
    padEdges: ([x], [amounts, reflects]) => padded(x, amounts, reflects ? "reflect" : "edge"),
  }),
};

module.exports = { convert, shapeRules };
