"use strict";
// Forward mode. The engine carries the tangents through each op; this opens and closes the levels.

const { callOn } = require("../engine/call");
const { callSynchronously, requireFunction } = require("../engine/checks");
const { isFloat } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { handleOf, inputOf } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { floatList, inKind, matchingList, tensorList } = require("./lists");
const {
  hasTangent,
  isRecording,
  levelBits,
  outsideLevel,
  visibleLevels,
  withTracking,
} = require("./tracking");

/** @import { Tensor } from "../types" */
/** @import { Link } from "../engine/link" */

// The engine's CN_MAX_LEVELS.
const MAX_LEVELS = 30;

/** @type {Link[][]} For each open level, the graphs of the tangents that scripts gave it. */
const openLevels = [];

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {Tensor} tangent
 * @param {number} level
 */
function setTangent(op, tensor, tangent, level) {
  const given = inputOf(op, tangent);
  checked(op, native.setTangent(handleOf(op, tensor).slot, given.slot, level));
  if (given.link) openLevels[level].push(given.link);
}

/**
 * @param {string} op
 * @param {Tensor} tensor
 * @param {number} level
 */
function tangentOf(op, tensor, level) {
  const tangent = callOn(op, native.tangentOf, tensor, level);
  const { link } = handleOf(op, tangent);
  if (link) link.operands = link.operands.concat(openLevels[level]);
  return tangent;
}

/**
 * Gives a tensor that was refilled in place the tangents of its new elements.
 * @param {string} op
 * @param {Tensor} target
 * @param {Tensor | null} source Null for plain data, which is constant.
 */
function takeTangents(op, target, source) {
  for (const level of visibleLevels()) {
    const carries = (/** @type {Tensor} */ tensor) => hasTangent(handleOf(op, tensor), level);
    outsideLevel(level, () => {
      if (source && carries(source) && isFloat(target.dtype))
        setTangent(op, target, tangentOf(op, source, level), level);
      else if (carries(target)) setTangent(op, target, target.newZeros(), level);
    });
  }
}

/**
 * @param {Function} fn
 * @param {Tensor | Tensor[]} primals
 * @param {Tensor | Tensor[]} tangents
 */
function jvp(fn, primals, tangents) {
  const op = "jvp";
  requireFunction(op, "fn", fn);
  const points = floatList(op, "primals", primals);
  const directions = matchingList(op, "tangents", tangents, "primal", points);
  const level = openLevels.length;
  if (level === MAX_LEVELS) throw failure("SIZE", op, `calls can nest ${MAX_LEVELS} deep at most.`);

  openLevels.push([]);
  try {
    // Tangents go on new tensors, so a primal that `fn` also captures stays a constant there.
    const duals = points.map((point) => callOn(op, native.identity, point));
    for (const [i, dual] of duals.entries()) setTangent(op, dual, directions[i], level);
    const output = withTracking(isRecording(), levelBits() | (1 << level), () =>
      callSynchronously(op, () => fn(...duals)),
    );
    const found = tensorList(op, "fn's result", output).map((it) => tangentOf(op, it, level));
    return [output, inKind(output, found)];
  } finally {
    native.closeLevel(level);
    openLevels.pop();
  }
}

module.exports = { jvp, setTangent, takeTangents, tangentOf };
