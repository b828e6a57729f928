"use strict";

const { computeDtype, isFloat } = require("../engine/dtype");
const { findHandle } = require("../engine/handle");

/** @import { Tensor } from "../types" */

/**
 * The dtype of state for values of this one. In float16, small squares would round to zero.
 * @param {Tensor} tensor
 */
function stateDtype({ dtype }) {
  return isFloat(dtype) ? computeDtype(dtype) : dtype;
}

/**
 * A copy of a script's tensor as state, so that neither a step nor a write changes both.
 * @param {Tensor} tensor
 */
function stateFrom(tensor) {
  const dtype = stateDtype(tensor);
  return dtype === tensor.dtype ? tensor.detach().clone() : tensor.detach().cast(dtype);
}

/**
 * Optimizer state, keyed by parameter. A step updates state in place, but a tensor that a script
 * has taken from here, or put here, must keep its values. So the map notes when that may have
 * happened, and the next step first swaps in tensors of its own.
 * @extends {Map<Tensor, Tensor>}
 */
class StateMap extends Map {
  #seen = false;

  /**
   * The state that a step may overwrite. Any plain Map that a script assigned is treated as seen.
   * @param {Map<Tensor, Tensor>} map
   */
  static reclaim(map) {
    if (#seen in map && !map.#seen) return;
    for (const [param, state] of map) {
      if (findHandle(state)) StateMap.store(map, param, stateFrom(state));
    }
    if (#seen in map) map.#seen = false;
  }

  /**
   * @param {Map<Tensor, Tensor>} map
   * @param {Tensor} param
   * @returns {Tensor | undefined}
   */
  static peek(map, param) {
    return #seen in map ? Map.prototype.get.call(map, param) : map.get(param);
  }

  /**
   * @param {Map<Tensor, Tensor>} map
   * @param {Tensor} param
   * @param {Tensor} state
   */
  static store(map, param, state) {
    const handle = findHandle(state);
    if (handle) handle.kept = true;
    if (#seen in map) Map.prototype.set.call(map, param, state);
    else map.set(param, state);
  }

  /** @param {Tensor} param */
  get(param) {
    this.#seen = true;
    return super.get(param);
  }

  /**
   * @param {Tensor} param
   * @param {Tensor} state
   */
  set(param, state) {
    this.#seen = true;
    StateMap.store(this, param, state);
    return this;
  }

  /** @type {Map<Tensor, Tensor>["forEach"]} */
  forEach(visit, thisArg) {
    this.#seen = true;
    super.forEach(visit, thisArg);
  }

  values() {
    this.#seen = true;
    return super.values();
  }

  entries() {
    this.#seen = true;
    return super.entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

module.exports = { StateMap, stateDtype, stateFrom };
