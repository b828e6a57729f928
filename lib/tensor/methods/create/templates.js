"use strict";
// New leaves that take their dtype and device, and by default their shape, from a tensor.

const { wrap } = require("../../../engine/call");
const { finiteNumber, numberInRange } = require("../../../engine/checks");
const { isFloat } = require("../../../engine/dtype");
const { failure, show } = require("../../../engine/errors");
const { findHandle, handleOf } = require("../../../engine/handle");
const { loadData } = require("../../../engine/input");
const { native } = require("../../../engine/native");
const { nextKey } = require("../../../runtime/random");
const { createIn } = require("./statics");

/** @import { Distribution, Tensor } from "../../../types" */
/** @import { Operand, Shape } from "../../../types/methods" */
/** @import { NativeOp } from "../../../types/native" */

/**
 * @param {string} op
 * @param {NativeOp} nativeOp
 * @param {Tensor} model
 * @param {(readonly number[] | undefined)[]} given The method's arguments from the shape on.
 * @param {unknown[]} rest
 */
function createFrom(op, nativeOp, model, [shape, ...extra], ...rest) {
  if (extra.length > 0)
    throw failure(
      "TYPE",
      op,
      `takes nothing after the shape, which is one list, but got ${show(extra[0])}.`,
    );
  const { flavor } = handleOf(op, model);
  const { dtype, device } = model;
  return createIn(flavor, op, nativeOp, shape ?? model.shape, { dtype, device }, rest);
}

/**
 * @param {string} op
 * @param {Distribution} distribution
 * @param {string[]} names Its parameters. All have defaults, so a misspelt one would go unnoticed.
 */
function requireOnly(op, distribution, ...names) {
  const stray = Object.keys(distribution).find((key) => key !== "type" && !names.includes(key));
  if (stray === undefined) return;
  const known = `a ${distribution.type} distribution takes ${names.join(" and ")}`;
  throw failure("VALUE", op, `${known}, not ${show(stray)}.`);
}

/**
 * @param {string} op
 * @param {Distribution} distribution
 * @param {boolean} holdsFloats
 * @returns {[NativeOp, ...number[]]}
 */
function samplerFor(op, distribution, holdsFloats) {
  switch (distribution?.type) {
    case "uniform": {
      requireOnly(op, distribution, "low", "high");
      const low = finiteNumber(op, "low", distribution.low ?? 0);
      // Cutting towards zero would favour 0, and could reach a `high` that is not above it.
      const sampler = holdsFloats ? native.uniform : native.randint;
      return [sampler, low, numberInRange(op, "high", distribution.high ?? 1, low)];
    }
    case "normal": {
      requireOnly(op, distribution, "mean", "std");
      const { mean = 0, std = 1 } = distribution;
      return [native.normal, finiteNumber(op, "mean", mean), numberInRange(op, "std", std, 0)];
    }
    case "bernoulli":
      requireOnly(op, distribution, "p");
      return [native.bernoulli, numberInRange(op, "p", distribution.p ?? 0.5, 0, 1)];
    default: {
      const given = show(
        Object(distribution) === distribution ? distribution["type"] : distribution,
      );
      throw failure(
        "VALUE",
        op,
        `the distribution must be { type: "uniform", "normal" or "bernoulli" }, not ${given}.`,
      );
    }
  }
}

/**
 * Each makes a leaf with this tensor's dtype and device, and by default its shape.
 * @satisfies {ThisType<Tensor>}
 */
const templateMethods = {
  /**
   * The elements are whatever the memory held.
   * @param {[shape?: Shape]} shape
   */
  newEmpty(...shape) {
    return createFrom("newEmpty", native.empty, this, shape);
  },
  /** @param {[shape?: Shape]} shape */
  newZeros(...shape) {
    return createFrom("newZeros", native.full, this, shape, 0);
  },
  /** @param {[shape?: Shape]} shape */
  newOnes(...shape) {
    return createFrom("newOnes", native.full, this, shape, 1);
  },
  /**
   * @param {Distribution} distribution
   * @param {[shape?: Shape]} shape
   */
  newRandom(distribution, ...shape) {
    const holdsFloats = isFloat(handleOf("newRandom", this).layout("newRandom").dtype);
    const [sampler, ...parameters] = samplerFor("newRandom", distribution, holdsFloats);
    return createFrom("newRandom", sampler, this, shape, ...nextKey(), ...parameters);
  },
  /**
   * Always copies.
   * @param {Operand} data
   */
  newTensor(data) {
    const { flavor } = handleOf("newTensor", this);
    const source = findHandle(data)
      ? /** @type {Tensor} */ (data).detach().cast(this.dtype)
      : wrap(loadData("newTensor", flavor, data, this.dtype));
    const copy = source.clone();
    return copy.device === this.device ? copy : copy.to_(this.device);
  },
};

module.exports = { templateMethods };
