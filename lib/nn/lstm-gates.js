"use strict";

const { callOnPair } = require("../engine/call");
const { native } = require("../engine/native");

/** @import { Tensor } from "../types" */

/**
 * The element-wise part of an LSTM's step.
 * @param {Tensor} gates [..., 4 * hidden], in the order input, forget, candidate, output.
 * @param {Tensor} cell
 * @returns {[Tensor, Tensor]} The next hidden state and the next cell state.
 */
function lstmGates(gates, cell) {
  const nextCell = callOnPair("LSTMCell", native.lstmMemory, gates, cell);
  return [callOnPair("LSTMCell", native.lstmHidden, gates, nextCell), nextCell];
}

module.exports = { lstmGates };
