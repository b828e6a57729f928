"use strict";
// Tensors made from numbers. These rules run only where one of those depends on the batch size.

const { movedAs } = require("./rule");

/** @import { Rule, Rules } from "./rule" */

/** @type {Rule} */
function full(_, [, value = 0], { graph, shape, dtype }) {
  const element = graph.term(value, "float64").to(dtype);
  return element.to(movedAs(dtype)).op("Expand", [shape]);
}

/** @type {Rules} */
const createRules = {
  full,
  empty: full,
  eye: (_, __, { graph, shape: [rows, columns] }) =>
    graph.range(rows).unsqueeze(1).eq(graph.range(columns)),
  sequence: (_, [, start, step], { graph, shape: [count] }) =>
    graph.range(count).to("float64").mul(step).add(start),
};

module.exports = { createRules };
