"use strict";
// The ONNX graph that the rules add to.

const { Formula } = require("./formula");
const { Value } = require("./value");

/** @import { Tensor } from "../types" */
/** @import { Dim } from "./formula" */
/** @import { Attributes, Node, Term, Type } from "./value" */

/** Shorter lists of numbers are stored once, however often they are used. */
const LONGEST_SHARED = 64;

class Graph {
  /** @type {Node[]} */
  nodes = [];
  /** @type {Map<unknown, Value>} */
  #shared = new Map();
  /** @type {Value[]} For each dynamic axis, an input whose first dimension it is. */
  leaders = [];

  /** @type {(key: unknown, make: () => Value) => Value} */
  once(key, make) {
    const value = this.#shared.get(key) ?? make();
    this.#shared.set(key, value);
    return value;
  }

  /** @type {(type: string, inputs: Node["inputs"], attributes: Attributes, dtypes: Type[]) => Value[]} */
  node(type, inputs, attributes, dtypes) {
    const outputs = dtypes.map((dtype) => new Value(this, dtype));
    const node = { type, inputs, outputs, attributes };
    for (const output of outputs) output.node = node;
    this.nodes.push(node);
    return outputs;
  }

  /** @param {Tensor} tensor */
  constant(tensor) {
    return this.once(tensor, () =>
      Object.assign(new Value(this, tensor.dtype, tensor.shape), { tensor }),
    );
  }

  /** @type {(numbers: ArrayLike<number>, dtype: Type, shape?: readonly Dim[]) => Value} */
  literal(numbers, dtype, shape = [numbers.length]) {
    const make = () => Object.assign(new Value(this, dtype, shape), { numbers });
    if (numbers.length > LONGEST_SHARED) return make();
    const spelled = Array.from(numbers, (it) => (Object.is(it, -0) ? "-0" : `${it}`));
    return this.once(`${dtype} [${shape}] ${spelled}`, make);
  }

  /**
   * A value as it is, or a number as a scalar.
   * @type {(term: Term, dtype: Type) => Value}
   */
  term(term, dtype) {
    if (term instanceof Value) return term;
    if (term instanceof Formula) return this.#evaluate(term).reshape([]).to(dtype);
    return this.literal([term], dtype, []);
  }

  /**
   * An int64 vector, of numbers and of vectors of one.
   * @param {readonly Term[]} terms
   * @returns {Value}
   */
  integers(terms) {
    const parts = terms.map((it) => (it instanceof Formula ? this.#evaluate(it).to("int64") : it));
    const fixed = parts.map((it) => (it instanceof Value ? it.numbers?.[0] : it));
    if (fixed.every((it) => it !== undefined)) return this.literal(fixed, "int64");
    const [first, ...rest] = parts.map((it) => (it instanceof Value ? it : this.integers([it])));
    return rest.length > 0 ? first.op("Concat", rest, { axis: 0 }) : first;
  }

  /**
   * 0, 1 and so on, in int64.
   * @param {Term} count
   */
  range(count) {
    const size = this.integers([count]);
    if (size.numbers) return this.literal([...Array(size.numbers[0]).keys()], "int64");
    return size.once("range", () => this.term(0, "int64").op("Range", [size.reshape([]), 1]));
  }

  /**
   * @param {Formula} formula
   * @returns {Value} A vector of one.
   */
  #evaluate(formula) {
    if (!formula.fit)
      throw formula.refusal("That is no multiple of the batch size, plus a constant.");
    const { axis, power, factor, offset } = formula.fit;
    return this.once(JSON.stringify(formula.fit), () => {
      const isWhole = power > 0 && Number.isInteger(factor) && Number.isInteger(offset);
      const size = this.leaders[axis].size(0).to(isWhole ? "int64" : "float64");
      const term = power === 1 ? size : power === 2 ? size.mul(size) : size.op("Reciprocal");
      const scaled = factor === 1 ? term : term.mul(factor);
      return offset === 0 ? scaled : scaled.add(offset);
    });
  }

  /**
   * The nodes that these values need, in order.
   * @param {Value[]} values
   */
  nodesFor(values) {
    const needed = new Set(values.map((value) => value.node));
    for (const node of needed) for (const input of node?.inputs ?? []) needed.add(input?.node);
    return this.nodes.filter((node) => needed.has(node));
  }
}

module.exports = { Graph };
