"use strict";
// A tensor in the ONNX graph. Its methods add nodes, or work the result out if it is fixed.

const { DTYPES, isFloat, isNarrowFloat } = require("../engine/dtype");
const { Tensor } = require("../tensor");
const { productOf } = require("./formula");

/** @import { dtype, Tensor as T } from "../types" */
/** @import { Dim, Formula } from "./formula" */
/** @import { Graph } from "./graph" */

/** @typedef {dtype | "int64" | "bool"} Type */
/** @typedef {Value | Formula | number} Term A number takes the type of the value beside it. */
/** @typedef {Record<string, number | string | number[]>} Attributes */
/** @typedef {{ type: string, inputs: (Value | null)[], outputs: Value[], attributes: Attributes }} Node */

const TESTS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN"];

/** @type {Record<string, (a: number, b: number) => number>} ONNX's arithmetic on sizes. */
const ON_INTEGERS = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Div: (a, b) => Math.trunc(a / b),
  Mod: (a, b) => a - b * Math.floor(a / b),
  Max: Math.max,
  Min: Math.min,
};

class Value {
  /** @type {Map<string, Value>} */
  #derived = new Map();
  /** @type {Node | undefined} */
  node;
  /** @type {T | undefined} The elements of a constant of the script's. */
  tensor;
  /** @type {ArrayLike<number> | undefined} Those of a constant of ours. */
  numbers;
  /** @type {Value | undefined} What it is an exact conversion of. */
  source;

  /**
   * @param {Graph} graph
   * @param {Type} dtype
   * @param {readonly Dim[]} shape Known only for inputs, constants and the results of whole steps.
   */
  constructor(graph, dtype, shape = []) {
    this.graph = graph;
    this.dtype = dtype;
    this.shape = shape;
  }

  get rank() {
    return this.shape.length;
  }

  /**
   * Makes something from this value only once.
   * @type {(key: string, make: () => Value) => Value}
   */
  once(key, make) {
    const value = this.#derived.get(key) ?? make();
    this.#derived.set(key, value);
    return value;
  }

  /**
   * A node whose first input is this value. A list becomes an int64 vector.
   * @param {string} type
   * @param {(Term | readonly Term[] | null)[]} others
   * @param {Attributes} attributes
   * @param {Type} dtype
   * @returns {Value}
   */
  op(type, others = [], attributes = {}, dtype = TESTS.includes(type) ? "bool" : this.dtype) {
    const { graph } = this;
    const inputs = others.map((it) =>
      Array.isArray(it)
        ? graph.integers(it)
        : it === null
          ? null
          : graph.term(/** @type {Term} */ (it), this.dtype),
    );
    const [a, b] = [this.numbers, inputs[0]?.numbers];
    if (dtype === "int64" && type in ON_INTEGERS && a && b?.length === 1 && this.rank > 0)
      return graph.literal(
        Array.from(a, (it) => ON_INTEGERS[type](it, b[0])),
        dtype,
        this.shape,
      );
    return graph.node(type, [this, ...inputs], attributes, [dtype])[0];
  }

  /** @param {Term} other */
  add(other) {
    return this.op("Add", [other]);
  }
  /** @param {Term} other */
  sub(other) {
    return this.op("Sub", [other]);
  }
  /** @param {Term} other */
  mul(other) {
    return this.op("Mul", [other]);
  }
  /** @param {Term} other */
  div(other) {
    return this.op("Div", [other]);
  }
  /** @param {Term} other */
  eq(other) {
    return this.op("Equal", [other]);
  }
  /** @param {Term} other */
  lt(other) {
    return this.op("Less", [other]);
  }
  /** @param {Term} other */
  gt(other) {
    return this.op("Greater", [other]);
  }
  /** @returns {Value} */
  not() {
    return this.node?.type === "Not" ? /** @type {Value} */ (this.node.inputs[0]) : this.op("Not");
  }

  /**
   * `other` where the condition holds, and this value elsewhere.
   * @type {(condition: Value, other: Term) => Value}
   */
  unless(condition, other) {
    return condition.op("Where", [this.graph.term(other, this.dtype), this], {}, this.dtype);
  }

  /**
   * As in catniff, any number but 0 is true, and integers wrap.
   * @param {Type} dtype
   * @returns {Value}
   */
  to(dtype) {
    if (dtype === this.dtype) return this;
    if (this.source) return this.source.to(dtype);
    return this.once(dtype, () => Object.assign(this.#converted(dtype), { shape: this.shape }));
  }

  /** @param {Type} dtype */
  #converted(dtype) {
    const { graph, tensor } = this;
    const [from, to] = [this.dtype, dtype].map((it) => DTYPES.find((known) => known === it));
    if (this.numbers && to) {
      const shape = /** @type {number[]} */ (this.shape);
      return graph.constant(new Tensor(Array.from(this.numbers), { shape, dtype: to }));
    }
    // A 16-bit weight stays small in the file.
    if (tensor && to && !isNarrowFloat(tensor.dtype)) return graph.constant(tensor.cast(to));
    if (tensor && !to) {
      const numbers = (dtype === "bool" ? tensor.ne(0) : tensor.trunc()).toTypedArray();
      return graph.literal(numbers, dtype, this.shape);
    }
    if (from && isNarrowFloat(from) && dtype !== "float32") return this.to("float32").to(dtype);
    const wraps = from && to && isFloat(from) && !isFloat(to);
    // Without the Mod, a runtime joins the two casts into one that saturates.
    const converted = (wraps ? this.to("int64").op("Mod", [2 ** 32]) : this).op(
      "Cast",
      [],
      { to: dtype },
      dtype,
    );
    const isExact = this.dtype === "bool" || (dtype === "float64" && from !== undefined);
    return Object.assign(converted, { source: isExact ? this : undefined });
  }

  /**
   * A dimension, counted from the start.
   * @param {number} dim
   */
  axis(dim) {
    return dim < 0 ? dim + Math.max(this.rank, 1) : Number(dim);
  }

  /**
   * The size of a dimension, as a vector of one int64.
   * @param {number} dim
   */
  size(dim) {
    const start = this.axis(dim);
    const size = this.shape[start];
    if (typeof size === "number") return this.graph.integers([size]);
    return this.once(`size ${start}`, () =>
      this.op("Shape", [], { start, end: start + 1 }, "int64"),
    );
  }

  sizes() {
    return this.shape.map((_, dim) => this.size(dim));
  }

  /** The elements as a vector, whose size is known. */
  flattened() {
    if (this.rank === 1) return this;
    const count = productOf(this.shape);
    return Object.assign(this.reshape([count]), { shape: [count] });
  }

  /** @param {readonly Term[]} shape */
  reshape(shape) {
    const fixed = shape.map((it) =>
      it instanceof Value ? it.numbers?.[0] : typeof it === "number" ? it : undefined,
    );
    const isEmpty = fixed.includes(0);
    // One size that varies follows from the others.
    const infers = !isEmpty && fixed.filter((it) => it === undefined || it < 0).length === 1;
    const sizes = infers ? fixed.map((it) => it ?? -1) : shape;
    return this.op("Reshape", [sizes], isEmpty ? { allowzero: 1 } : {});
  }

  /** @param {number[]} axes */
  unsqueeze(...axes) {
    return axes.length > 0 ? this.op("Unsqueeze", [axes]) : this;
  }

  /** @param {number[]} axes */
  squeeze(...axes) {
    return axes.length > 0 ? this.op("Squeeze", [axes]) : this;
  }

  /** @type {(a: number, b: number) => Value} */
  transpose(a, b) {
    const [i, j] = [this.axis(a), this.axis(b)];
    if (i === j) return this;
    return this.once(`transpose ${i} ${j}`, () => {
      if (this.tensor) return this.graph.constant(this.tensor.transpose(i, j));
      const perm = [...this.shape.keys()].with(i, j).with(j, i);
      const shape = perm.map((dim) => this.shape[dim]);
      return Object.assign(this.op("Transpose", [], { perm }), { shape });
    });
  }

  /** @type {(axis: number, start: Term, end?: Term, step?: Term) => Value} */
  slice(axis, start, end = Infinity, step = 1) {
    return this.op("Slice", [[start], [end], [axis], [step]]);
  }

  /**
   * ONNX takes no axes to mean all of them, where here it means none.
   * @type {(type: string, axes: number[], keeps?: unknown) => Value}
   */
  reduce(type, axes, keeps = true) {
    return axes.length > 0 ? this.op(`Reduce${type}`, [axes], { keepdims: keeps ? 1 : 0 }) : this;
  }
}

module.exports = { Value };
