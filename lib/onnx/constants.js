"use strict";
// The tensors that do not depend on the inputs, as they were when an op read them. Equal ones are
// one object, so runs are compared by identity and a shared weight is stored once.

const { createHash } = require("node:crypto");

const { wrap } = require("../engine/call");
const { CPU_NUMBER } = require("../engine/devices");
const { blankHandle } = require("../engine/handle");
const { checked, native } = require("../engine/native");
const { writeElements } = require("../io/elements");
const { OP } = require("./refusal");

/** @import { Tensor } from "../types" */
/** @import { Handle } from "../engine/handle" */

/** @typedef {{ tensor: Tensor }} Constant */

/**
 * Another handle for the same elements.
 * @param {Handle} handle
 */
function aliasOf(handle) {
  const alias = blankHandle(handle.flavor);
  alias.open(checked(OP, native.detach(alias, handle.slot)));
  wrap(alias);
  return alias;
}

/**
 * An alias or a copy that no tidy() of the script's disposes.
 * @param {Handle} handle
 */
function hold(handle, copies = false) {
  const held = blankHandle(handle.flavor);
  held.open(checked(OP, (copies ? native.clone : native.detach)(held, handle.slot)));
  held.kept = true;
  wrap(held);
  return held;
}

/** @type {(a: Handle, b: Handle) => boolean} */
const shareStorage = (a, b) => checked(OP, native.sharesStorage(a.slot, b.slot)) === 1;

/**
 * Whether a script has its typed array, and so can read and write it unseen.
 * @param {Handle} handle
 */
function isExposed(handle) {
  const isOnCpu = handle.layout(OP).deviceNumber === CPU_NUMBER;
  return isOnCpu && typeof native.storageArray(handle.slot) !== "number";
}

class Constants {
  /** @type {Map<string, Constant>} */
  #byDigest = new Map();
  /** @type {Map<string, { view: Handle, constant: Constant }[]>} By layout. */
  #unchanging = new Map();

  /**
   * @param {Handle} handle
   * @param {boolean} mayBeWritten If not, as for a weight, it is read once and never copied.
   */
  of(handle, mayBeWritten) {
    if (mayBeWritten || isExposed(handle))
      return this.#byContents(hold(handle), () => hold(handle, true));
    const key = JSON.stringify(handle.layout(OP));
    const alike = this.#unchanging.get(key) ?? [];
    const known = alike.find(({ view }) => shareStorage(view, handle));
    if (known) return known.constant;
    const view = hold(handle);
    const constant = this.#byContents(view, () => view);
    this.#unchanging.set(key, [...alike, { view, constant }]);
    return constant;
  }

  /**
   * Copies what was only viewed, before a script gets the means to change it.
   * @param {Handle} handle
   */
  beforeExposing(handle) {
    for (const { view, constant } of [...this.#unchanging.values()].flat()) {
      if (constant.tensor === view.owner && shareStorage(view, handle))
        constant.tensor = hold(view, true).owner;
    }
  }

  /**
   * @param {Handle} view
   * @param {() => Handle} keep
   */
  #byContents({ owner }, keep) {
    const hash = createHash("sha256").update(`${owner.dtype} [${owner.shape}]`);
    writeElements(OP, owner, (bytes) => hash.update(bytes));
    const digest = hash.digest("base64");
    const constant = this.#byDigest.get(digest) ?? { tensor: keep().owner };
    this.#byDigest.set(digest, constant);
    return constant;
  }
}

module.exports = { Constants, aliasOf, hold, isExposed, shareStorage };
