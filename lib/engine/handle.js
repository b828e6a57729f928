"use strict";
// A Tensor is only a wrapper. Its state is in a Handle, which the engine refers to weakly.

const { DTYPES } = require("./dtype");
const { failure, show } = require("./errors");
const { Link } = require("./link");
const { checked, native } = require("./native");

/** @import { dtype, MemoryBuffer, Tensor } from "../types" */

/**
 * What differs between the package's entry points.
 * @typedef {object} Flavor
 * @property {typeof import("../types").Tensor} Tensor
 * @property {dtype} dtype The default.
 * @property {boolean} strictDevices Whether unknown or mixed devices are errors.
 */

/**
 * @typedef {object} Layout
 * @property {dtype} dtype
 * @property {number} deviceNumber
 * @property {number} offset
 * @property {number} numel
 * @property {number[]} shape
 * @property {number[]} strides
 */

/**
 * An assigned `.value` that cannot be storage, and the typed array that it is copied to.
 * @typedef {{ source: ArrayLike<number>, storage: MemoryBuffer }} Mirror
 */

/**
 * The part of the graph that a script has read or replaced.
 * @typedef {{ gradFn: Function, children: Tensor[] }} Script
 */

const HANDLE = Symbol("handle");
const MAX_RANK = 16;
const DISPOSED_SLOT = -1;

// What a native op returns: SAME, or its result's slot above three flags.
const SAME = 0;
const REQUIRES_GRAD = 1;
const COLLECT = 2;
const HAS_ARRAY = 4;
const FLAG_BITS = 3;

const DESCRIPTION_HEADER = 5;
const description = new Float64Array(DESCRIPTION_HEADER + 2 * MAX_RANK);

/** @type {Handle[][]} The handles made in each open tidy(). */
const scopes = [];
let collectionIsDue = false;

/**
 * @param {number} start
 * @param {number} count
 */
function describedList(start, count) {
  const list = [];
  for (let i = 0; i < count; i++) list.push(description[start + i]);
  return /** @type {number[]} */ (Object.freeze(list));
}

class Handle {
  /** @param {Flavor} flavor */
  constructor(flavor) {
    this.slot = DISPOSED_SLOT;
    /** The slot that names it in the graph, which outlasts dispose() if `isInScript`. */
    this.graphSlot = DISPOSED_SLOT;
    /** Whether a script's `gradFn` or `children` may refer to it. */
    this.isInScript = false;
    this.flavor = flavor;
    this.owner = /** @type {Tensor} */ (/** @type {unknown} */ (null));
    this.requiresGrad = false;
    /** State of a layer that is never trained, so it ignores `requiresGrad = true`. */
    this.isBuffer = false;
    /** @type {Link | null} */
    this.link = null;
    /** @type {Script | null} */
    this.script = null;
    /** @type {string | null} The name of a user's backend; null on a built-in device. */
    this.backendName = null;
    /** @type {Mirror | null} */
    this.mirror = null;
    /** @type {MemoryBuffer | null} What `.value` gives. The engine may refer to it only weakly. */
    this.array = null;
    /** @type {Layout | null} */
    this.knownLayout = null;
    /** No tidy() disposes it. */
    this.kept = false;
    /** @type {((grad: Tensor | undefined) => void) | null} Set if tidy() watches its `.grad`. */
    this.restoreBarrier = null;
    /** @type {dtype | null} For plain data that was loaded wider: the dtype that it counts as. */
    this.countsAs = null;
    /** @type {import("../autograd/accumulation").Watch | null} Of a parameter, since zeroGrad(). */
    this.watch = null;
    /** @type {{ wasRead: boolean } | null} Of a gradient that is being watched. */
    this.receipt = null;
  }

  /** @param {number} code What a native op returned for this handle. */
  open(code) {
    this.slot = this.graphSlot = code >> FLAG_BITS;
    this.requiresGrad = (code & REQUIRES_GRAD) !== 0;
    collectionIsDue = (code & COLLECT) !== 0;
    if (code & HAS_ARRAY) this.array = /** @type {MemoryBuffer} */ (native.storageArray(this.slot));
    if (scopes.length > 0) scopes[scopes.length - 1].push(this);
  }

  /**
   * @param {string} op
   * @returns {Layout}
   */
  layout(op) {
    if (this.knownLayout !== null) return this.knownLayout;
    checked(op, native.describe(this.slot, description));
    const rank = description[4];
    return (this.knownLayout = {
      dtype: DTYPES[description[0]],
      deviceNumber: description[1],
      offset: description[2],
      numel: description[3],
      shape: describedList(DESCRIPTION_HEADER, rank),
      strides: describedList(DESCRIPTION_HEADER + rank, rank),
    });
  }

  /** Keeps this handle alive for as long as any result computed from it. */
  pin() {
    this.link ??= new Link(0, []);
    this.link.pinned = this;
  }

  dispose() {
    if (this.slot === DISPOSED_SLOT) return;
    if (this.isInScript) {
      native.disposeElements(this.slot);
    } else {
      native.dispose(this.slot);
      this.graphSlot = DISPOSED_SLOT;
      this.link = null;
    }
    this.slot = DISPOSED_SLOT;
    forgetStorage(this);
  }

  get disposed() {
    return this.slot === DISPOSED_SLOT;
  }
}

/** @param {Handle} handle */
function forgetStorage(handle) {
  handle.knownLayout = null;
  handle.array = null;
  handle.mirror = null;
}

// Before a native call returns, the engine names the tensors that it gave other elements.
native.onRebound((...handles) => {
  for (let i = 0; i < handles.length; i++) forgetStorage(handles[i]);
});

/**
 * A handle for the next result. Any collection happens first, so that it does not age the handle.
 * That can free slots: read an operand's slot only after this.
 * @param {Flavor} flavor
 */
function blankHandle(flavor) {
  if (collectionIsDue) {
    collectionIsDue = false;
    native.collect();
  }
  return new Handle(flavor);
}

/**
 * @param {any} value
 * @returns {Handle | undefined}
 */
function findHandle(value) {
  return value?.[HANDLE];
}

/**
 * A tensor's handle, for looking at its properties.
 * @param {string} op
 * @param {unknown} tensor
 */
function handleOf(op, tensor) {
  const handle = findHandle(tensor);
  if (handle !== undefined) return handle;
  throw failure("TYPE", op, `expected a Tensor, not ${show(tensor)}.`);
}

/**
 * @param {string} op
 * @param {Mirror} mirror
 */
function refreshMirror(op, { source, storage }) {
  if (!(source.length >= storage.length)) {
    throw failure(
      "BOUNDS",
      op,
      `a tensor's value shrank from ${storage.length} elements to ${source.length}.`,
    );
  }
  for (let i = 0; i < storage.length; i++) {
    const element = source[i];
    if (typeof element !== "number") {
      throw failure(
        "TYPE",
        op,
        `element ${i} of a tensor's value is ${show(element)}, not a number.`,
      );
    }
    storage[i] = element;
  }
}

/**
 * A tensor's handle, for an op that reads its elements.
 * @param {string} op
 * @param {unknown} tensor
 */
function inputOf(op, tensor) {
  const handle = handleOf(op, tensor);
  if (handle.mirror !== null) refreshMirror(op, handle.mirror);
  if (handle.receipt !== null) handle.receipt.wasRead = true;
  return handle;
}

module.exports = {
  HANDLE,
  Handle,
  MAX_RANK,
  SAME,
  blankHandle,
  findHandle,
  handleOf,
  inputOf,
  refreshMirror,
  scopes,
};
