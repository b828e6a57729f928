"use strict";
// Puts a result in the graph, with derivatives that are JavaScript functions.

const { resultLike } = require("../engine/call");
const { failure } = require("../engine/errors");
const { SAME, blankHandle, handleOf, inputOf } = require("../engine/handle");
const { Link } = require("../engine/link");
const { checked, native } = require("../engine/native");
const { isAutocasting, withAutocast } = require("./autocast");
const { setTangent, tangentOf } = require("./forward");
const { addGrad } = require("./graph");
const { inputGradients } = require("./reverse");
const {
  hasTangent,
  isRecording,
  outsideLevel,
  visibleLevels,
  withRecording,
  withTracking,
} = require("./tracking");

/** @import { Tensor } from "../types" */

/**
 * @typedef {object} Rule
 * @property {(grad: Tensor, wanted: boolean[], operands: Tensor[], out: Tensor) => (Tensor | null | undefined)[]} vjp
 *   A gradient for each operand; nothing means zero. It gets the tensors as the forward pass saw them.
 * @property {(tangents: Tensor[]) => Tensor} [jvp] By default, the transpose of `vjp`.
 */

/**
 * `vjp` is linear in its gradient, so reverse mode can transpose it.
 * @param {string} op
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {Rule["vjp"]} vjp
 * @param {Tensor[]} tangents
 * @param {boolean[]} wanted
 */
function transposed(op, out, operands, vjp, tangents, wanted) {
  const probe = out.newOnes().withGrad(true);
  const gradients = withRecording(true, () => vjp(probe, wanted, operands, out));
  let total = out.newZeros();
  for (const [i, gradient] of gradients.entries()) {
    if (!gradient || !wanted[i]) continue;
    const overlap = withRecording(true, () => gradient.mul(tangents[i]).sum());
    const [part] = inputGradients(op, [overlap], [null], [probe], isRecording());
    if (part) {
      total = total.add(part);
    } else if (gradient.any().val()) {
      throw failure(
        "GRAPH",
        op,
        "forward mode needs a backward that is made of tensor ops on its gradient, or a jvp.",
      );
    }
  }
  return total;
}

/**
 * Saves a tensor's elements, whatever happens to it later.
 * @param {string} op
 * @param {Tensor} tensor
 * @returns {() => Tensor} Gives the tensor itself if it has not changed, or else a stand-in.
 */
function save(op, tensor) {
  const handle = inputOf(op, tensor);
  const keeper = blankHandle(handle.flavor);
  keeper.open(checked(op, native.keep(keeper, handle.slot)));
  keeper.kept = true;
  // A rule may also read it through a closure, so a tidy() must leave it to the garbage collector.
  handle.kept = true;
  const { link } = handle;
  return () =>
    withRecording(true, () => {
      const out = blankHandle(handle.flavor);
      const code = checked(op, native.kept(out, keeper.slot, !handle.disposed));
      if (code === SAME) return tensor;
      out.open(code);
      out.link = link && new Link(0, [link]);
      return resultLike(out, handle);
    });
}

/**
 * Gives a new tensor its place in the graph and its tangents, as far as those are being tracked.
 * @param {string} op
 * @param {Tensor} out
 * @param {Tensor[]} operands
 * @param {Rule} rule
 */
function attachRule(op, out, operands, { vjp, jvp }) {
  const children = operands.filter((operand) => operand.requiresGrad);
  if (children.length > 0 && isRecording()) {
    out.requiresGrad = true;
    const [savedOut, ...saved] = [out, ...operands].map((tensor) => save(op, tensor));
    const tracked = operands.map((operand) => operand.requiresGrad);
    const autocast = isAutocasting();
    const gradFn = () => {
      const { grad } = out;
      if (!grad) return;
      const wanted = operands.map((operand, i) => tracked[i] && operand.requiresGrad);
      const seen = saved.map((restore) => restore());
      const gradients = withAutocast(autocast, () => vjp(grad, wanted, seen, savedOut()));
      for (const [i, gradient] of gradients.entries())
        if (wanted[i]) addGrad(operands[i], gradient ?? seen[i].newZeros());
    };
    // jvp() refuses a hand-written graph, but this one gets its tangents below.
    withTracking(true, 0, () => Object.assign(out, { children, gradFn }));
  }
  for (const level of visibleLevels()) {
    const wanted = operands.map((operand) => hasTangent(handleOf(op, operand), level));
    if (!wanted.includes(true)) continue;
    outsideLevel(level, () => {
      const tangents = operands.map((operand) => tangentOf(op, operand, level));
      const tangent = jvp ? jvp(tangents) : transposed(op, out, operands, vjp, tangents, wanted);
      setTangent(op, out, tangent, level);
    });
  }
  return out;
}

module.exports = { attachRule, save };
