"use strict";

const { finish, operand, optionalOperand } = require("../engine/call");
const { blankHandle, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");

/** @import { Tensor } from "../types" */
/** @import { NativeOp } from "../types/native" */

/**
 * Calls one of the engine's recurrent layers or cells.
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Tensor} input
 * @param {Tensor[]} states The hidden state, and an LSTM's cell state.
 * @param {(Tensor | undefined)[]} params The weights for the input and for the hidden state, and
 *   then their biases: once for all the gates, or for one gate after another.
 */
function recur(op, nativeOp, input, states, params, reverse = false) {
  const x = inputOf(op, input);
  const [hidden, cell = null] = states.map((state) => operand(op, x, state));
  const handles = params.map((param) => optionalOperand(op, x, param));
  const slots = handles.map((handle) => handle?.slot ?? 0);
  const out = blankHandle(x.flavor);
  const code = nativeOp(out, x.slot, hidden.slot, cell?.slot ?? 0, slots, reverse);
  return finish(op, out, code, [x, hidden, cell, ...handles], hooks.tracer && [nativeOp, reverse]);
}

module.exports = { recur };
