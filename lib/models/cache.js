"use strict";
// The keys and values of the tokens that a decoder has seen.

/** @import { Tensor } from "../types" */

/** Room for this many new tokens is made at first, and it doubles when they are used up. */
const FIRST_ROOM = 256;

class KeyValueCache {
  /** @type {Tensor[]} Each layer's keys and then its values, as [batch, heads, room, width]. */
  #stores = [];
  #most;
  /** How many tokens came before the present call. */
  length = 0;

  /** @param {number} most The number of tokens that it will hold at most. */
  constructor(most) {
    this.#most = most;
  }

  /**
   * Writes a layer's newest keys and values in place, and gives views of all so far.
   * @param {number} layer
   * @param {Tensor} key
   * @param {Tensor} value
   */
  extend(layer, key, value) {
    return [this.#append(2 * layer, key), this.#append(2 * layer + 1, value)];
  }

  /**
   * @param {number} slot
   * @param {Tensor} newest
   */
  #append(slot, newest) {
    const [batch, heads, count, width] = newest.shape;
    const end = this.length + count;
    const old = this.#stores[slot];
    if (!old || old.shape[2] < end) {
      const room = Math.min(this.#most, end + Math.max(end, FIRST_ROOM));
      this.#stores[slot] = newest.newZeros([batch, heads, room, width]);
      if (old) this.#stores[slot].narrow(2, 0, old.shape[2]).copy_(old);
    }
    const store = this.#stores[slot];
    store.narrow(2, this.length, count).copy_(newest);
    return store.narrow(2, 0, end);
  }
}

module.exports = { KeyValueCache };
