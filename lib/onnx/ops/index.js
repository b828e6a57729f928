"use strict";
// The ops that pick, place or sort elements.

const { Tensor } = require("../../tensor");
const { concat, countTo, movedAs, moving } = require("./rule");
const { convert } = require("./shape");

/** @import { Term, Value } from "../value" */
/** @import { Rule, Rules } from "./rule" */

/**
 * The positions of the first entries in order. NaN is the largest, which ONNX leaves open.
 * @type {(x: Value, dim: number, largest: unknown, count?: Term) => Value}
 */
function ranked(x, dim, largest, count) {
  const wide = x.to("float64");
  const keys = wide.op("Min", [Number.MAX_VALUE]).unless(wide.op("IsNaN"), Infinity);
  const k = count === undefined ? x.size(dim) : x.size(dim).op("Min", [count]);
  const attributes = { axis: x.axis(dim), largest: largest ? 1 : 0 };
  return x.graph.node("TopK", [keys, k], attributes, ["float64", "int64"])[1];
}

/** @type {(x: Value, dim: number, positions: Value) => Value} */
const gather = (x, dim, positions) =>
  x.op("GatherElements", [positions.to("int64")], { axis: dim });

/**
 * The position of the first NaN in each line that has one, and `positions` in the others.
 * @type {(x: Value, axis: number, positions: Value) => Value}
 */
function preferNaN(x, axis, positions) {
  const marks = x.to("float32").op("IsNaN").to("float32");
  return positions.unless(
    marks.reduce("Max", [axis]).gt(0),
    marks.op("ArgMax", [], { axis }, "int64"),
  );
}

/** @type {(x: Value, dim: number) => Value} */
function medianPosition(x, dim) {
  const [axis, middle] = [x.axis(dim), x.size(dim).sub(1).div(2)];
  return preferNaN(x, axis, ranked(x, dim, false).op("Gather", [middle], { axis }));
}

/** @type {(reduction: string) => Rule} */
function scattering(reduction) {
  return ([x, index, source], [dim], { dtype }) => {
    const [target, given] = [x, source].map((it) => it.to(dtype).to(movedAs(dtype)));
    const sizes = index.sizes();
    const updates =
      source.rank === 0
        ? given.op("Expand", [sizes])
        : given.op("Slice", [sizes.map(() => 0), sizes]);
    return target.op("ScatterElements", [index.to("int64"), updates], { axis: dim, reduction });
  };
}

/** @type {Rule} */
function repeatInterleave([x, counts], [dim, repeats], { graph }) {
  const line = dim == null || x.rank === 0 ? x.flattened() : x;
  const axis = line.axis(dim ?? 0);
  const times = counts?.tensor?.numel === 1 ? counts.tensor.item() : repeats;
  if (!counts?.tensor || counts.tensor.numel === 1)
    return line.op("Gather", [graph.range(line.size(axis).mul(times)).div(times)], { axis });
  const entries = new Tensor(countTo(counts.tensor.numel), { dtype: "int32" });
  return line.op("Gather", [graph.constant(entries.repeatInterleave(counts.tensor))], { axis });
}

/**
 * A write in place gives the whole storage anew. `places` are the positions in it that the target shows.
 * @type {Rule}
 */
function write([whole, places, values, ...indices], [accumulates], { dtype }) {
  let written = places.to("int64");
  if (indices.length > 0) {
    const lists = indices.map((index) => index.to("int64"));
    const zeros = lists.reduce((sum, list) => sum.add(list)).mul(0);
    written = written.op("GatherND", [
      concat(
        lists.map((list) => zeros.add(list).unsqueeze(-1)),
        -1,
      ),
    ]);
  }
  const updates = convert(values, dtype)
    .to(whole.dtype)
    .op("Expand", [written.op("Shape")]);
  const [flat, ...rest] = [whole, written, updates].map((it) => it.reshape([-1]));
  return flat
    .op("ScatterElements", rest, { reduction: accumulates ? "add" : "none" })
    .reshape(whole.sizes());
}

/** @type {Rules} */
const indexRules = {
  scatter: scattering("none"),
  scatterAdd: scattering("add"),
  oneHot: ([x], [classes], { graph }) => x.to("int64").unsqueeze(-1).eq(graph.range(classes)),
  argsort: ([x], [dim, descending], { graph }) =>
    x.rank > 0 ? ranked(x, dim, descending) : graph.term(0, "int32"),
  topkIndices: ([x], [k, dim, largest]) => ranked(x, dim, largest, k),
  medianIndices: ([x], [dim]) => medianPosition(x, dim),
  positions([x], _, { graph }) {
    return graph
      .term(0, "int64")
      .op("Range", [x.op("Size", [], {}, "int64"), 1])
      .reshape(x.sizes());
  },

  ...moving({
    index: ([x, indices]) => x.op("Gather", [indices.to("int64")]),
    indexSelect: ([x, index], [dim]) =>
      x.op("Gather", [index.to("int64").flattened()], { axis: dim }),
    gather: ([x, index], [dim]) => (x.rank > 0 ? gather(x, dim, index) : x),
    sort: ([x], [dim, descending]) => (x.rank > 0 ? gather(x, dim, ranked(x, dim, descending)) : x),
    topk: ([x], [k, dim, largest]) => gather(x, dim, ranked(x, dim, largest, k)),
    median([x]) {
      const line = x.flattened();
      return gather(line, 0, medianPosition(line, 0)).reshape([]);
    },
    repeatInterleave,
    write,
  }),
};

module.exports = { indexRules, preferNaN };
