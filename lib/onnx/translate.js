"use strict";
// From the merged steps to an ONNX graph, by each op's rule.

const { Formula } = require("./formula");
const { Graph } = require("./graph");
const { applyRule } = require("./ops/table");
const { Value } = require("./value");

/** @import { Tensor } from "../types" */
/** @import { Constant } from "./constants" */
/** @import { Merged } from "./merge" */
/** @import { Axis, Run } from "./runs" */

/**
 * @param {{ steps: Merged[], outputs: (Merged | Constant)[] }} program
 * @param {Tensor[]} examples
 * @param {Axis[]} axes
 * @param {Run[]} runs
 */
function translate({ steps, outputs }, examples, axes, runs) {
  const graph = new Graph();
  const sizes = runs.map((run) => run.sizes);
  const inputs = examples.map(({ dtype, shape }, i) => {
    const axis = axes.findIndex((it) => it.inputs.includes(i));
    if (axis < 0) return new Value(graph, dtype, shape);
    const rows = new Formula(
      "an input",
      sizes.map((run) => run[axis]),
      sizes,
    );
    return new Value(graph, dtype, [rows, ...shape.slice(1)]);
  });
  graph.leaders = axes.map((axis) => inputs[axis.inputs[0]]);

  /** @type {Map<Merged, Value>} */
  const results = new Map();
  /** @param {Merged | Constant} source */
  const valueOf = (source) =>
    "tensor" in source ? graph.constant(source.tensor) : /** @type {Value} */ (results.get(source));

  for (const step of steps) {
    const { name, args, shape, dtype } = step;
    const operands = /** @type {Value[]} */ (step.operands.map((it) => it && valueOf(it)));
    const result =
      name === "input" ? inputs[args[0]] : applyRule(operands, args, { ...step, graph });
    // Its own shape first, since a conversion may give back what the result was converted from.
    results.set(step, Object.assign(Object.assign(result, { shape }).to(dtype), { shape }));
  }

  // An output may be an input, a constant or another output, and needs a name of its own.
  const named = outputs
    .map(valueOf)
    .map((it) => Object.assign(it.op("Identity"), { shape: it.shape }));
  return { inputs, outputs: named, nodes: graph.nodesFor(named) };
}

module.exports = { translate };
