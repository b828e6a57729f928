"use strict";
// Recurrent layers, as ONNX's own, and cells, written out.

const { computeDtype } = require("../../../engine/dtype");
const { linear } = require("../products");
const { refusal } = require("../../refusal");
const { computing, concat } = require("../rule");

/** @import { dtype, Tensor } from "../../../types" */
/** @import { Attributes, Value } from "../../value" */
/** @import { Rule, Rules } from "../rule" */

/**
 * What the input and the hidden state add to each gate.
 * @type {(operands: Value[], dtype: dtype) => Value[][]}
 */
function gatesOf([x, hidden, , ...params], dtype) {
  return Array.from({ length: params.length / 4 }, (_, gate) => {
    const [fromInput, fromHidden, inputBias, hiddenBias] = params.slice(4 * gate);
    return [linear(x, fromInput, inputBias, dtype), linear(hidden, fromHidden, hiddenBias, dtype)];
  });
}

/** @param {Value[]} parts */
const opened = ([a, b]) => a.add(b).op("Sigmoid");

/**
 * @param {"LSTM" | "GRU"} type
 * @param {number[]} order Our position of each of ONNX's gates.
 * @param {Attributes} attributes
 * @returns {Rule}
 */
function sequence(type, order, attributes) {
  return ([x, hidden, cell, ...params], [isReversed], { op, graph, dtype }) => {
    if (params.some((it) => it && !it.tensor))
      throw refusal(op, "has weights that depend on the inputs.");
    const size = Number(hidden.shape[1]);
    const [fromInput, fromHidden, ...biases] = params.map((it) => {
      const tensor =
        it?.tensor ?? /** @type {Tensor} */ (params[0].tensor).newZeros([order.length * size]);
      const gates = tensor.reshape([order.length, size, -1]).index(order);
      return gates.reshape([1, ...tensor.shape]).cast(computeDtype(dtype));
    });
    const weights = [fromInput, fromHidden, biases[0].cat(biases[1], 1)].map((it) =>
      graph.constant(it),
    );
    const states = (cell ? [hidden, cell] : [hidden]).map((it) => it.unsqueeze(0));
    const [all, , lastCell] = graph.node(
      type,
      [x, ...weights, null, ...states],
      { ...attributes, hidden_size: size, direction: isReversed ? "reverse" : "forward" },
      [x.dtype, ...states.map(() => x.dtype)],
    );
    return concat(cell ? [all.squeeze(1), lastCell] : [all.squeeze(1)], 0);
  };
}

/** @type {Rules} */
const recurrenceRules = computing({
  lstm: sequence("LSTM", [0, 3, 1, 2], {}),
  gru: sequence("GRU", [1, 0, 2], { linear_before_reset: 1 }),
  gruCell(operands, _, { dtype }) {
    const [reset, update, [fromInput, fromHidden]] = gatesOf(operands, dtype);
    const candidate = fromInput.add(opened(reset).mul(fromHidden)).op("Tanh");
    return candidate.add(opened(update).mul(operands[1].sub(candidate)));
  },
  lstmMemory(operands, _, { dtype }) {
    const [input, forget, [fromInput, fromHidden]] = gatesOf(operands, dtype);
    return opened(forget)
      .mul(operands[2])
      .add(opened(input).mul(fromInput.add(fromHidden).op("Tanh")));
  },
  lstmHidden: (operands, _, { dtype }) =>
    opened(gatesOf(operands, dtype)[0]).mul(operands[2].op("Tanh")),
});

module.exports = { recurrenceRules };
