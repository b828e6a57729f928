"use strict";

/**
 * A tensor's place in the graph, as V8 sees it. Through links, a result keeps alive the leaves and
 * the scripts' closures of its graph, but no other intermediate. C cannot do that: a closure
 * captures its own tensor, and would never be collected.
 */
class Link {
  /**
   * @param {number} firstSlot The slot that an op gave the tensor; 0 if it does not matter.
   * @param {(Link | null)[]} operands
   */
  constructor(firstSlot, operands) {
    this.firstSlot = firstSlot;
    this.operands = operands;
    /** @type {import("./handle").Handle | null} */
    this.pinned = null;
  }

  /**
   * The link for an operand whose handle is gone. It is the original where there was one, so that
   * a hook set now lives as long as any of the operand's results.
   * @param {number} firstSlot
   */
  forOperand(firstSlot) {
    const original =
      firstSlot > 0 && this.operands.find((link) => link?.firstSlot === firstSlot && !link.pinned);
    return original || new Link(0, this.operands);
  }
}

module.exports = { Link };
