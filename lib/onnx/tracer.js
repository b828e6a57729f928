"use strict";
// Follows one call of a function. It notes where each tensor came from, and stops at anything that
// a graph of ops could not do again.

const { findHandle, inputOf } = require("../engine/handle");
const { isList } = require("../engine/input");
const { native } = require("../engine/native");
const { aliasOf, hold, isExposed, shareStorage } = require("./constants");
const { refuseEffects, ruleFor } = require("./ops/table");
const { OP, refusal } = require("./refusal");

/** @import { dtype, Tensor } from "../types" */
/** @import { Handle } from "../engine/handle" */
/** @import { Call } from "../engine/hooks" */
/** @import { Constant, Constants } from "./constants" */

/**
 * One op as it ran.
 * @typedef {object} Step
 * @property {number} order
 * @property {string} op The method that the script called.
 * @property {string} name The engine's op, which names its rule.
 * @property {(Source | null)[]} operands
 * @property {any[]} args
 * @property {number[]} shape
 * @property {dtype} dtype
 */

/**
 * A tensor at one moment. It has a step unless it is a script's data, and a constant unless it
 * depends on the inputs' elements.
 * @typedef {{ step?: Step, constant?: Constant }} Source
 */

/**
 * Memory that the function made, and so may write.
 * @typedef {object} Storage
 * @property {Source} source The whole of it, as the last write left it.
 * @property {Handle} [whole] Until it depends on the inputs.
 */

/**
 * @typedef {object} Binding
 * @property {Source} source
 * @property {Storage} [storage]
 * @property {Source} [seen] What the storage held when `source` was true.
 * @property {Step[]} views From the whole storage to this tensor.
 */

const NAMES = new Map(
  Object.getOwnPropertyNames(native).map((it) => [Reflect.get(native, it), it]),
);

/** @type {(arg: unknown) => unknown} The script may change its lists later. */
const copied = (arg) => (isList(arg) ? Array.from(arg, copied) : findHandle(arg) ? null : arg);

/** @param {Source | null} source */
const dependsOnInputs = (source) => source !== null && !source.constant;

class Tracer {
  /** @type {WeakMap<Handle, Binding>} A tensor that is not here was captured, as a weight is. */
  #bindings = new WeakMap();
  #steps = 0;
  #constants;
  #examples;
  /** @type {unknown} The first refusal, which the function may have caught. */
  refused;

  /**
   * @param {Constants} constants
   * @param {Tensor[]} examples
   */
  constructor(constants, examples) {
    this.#constants = constants;
    this.#examples = examples;
  }

  /**
   * @param {Tensor} tensor
   * @param {number} position
   */
  addInput(tensor, position) {
    const handle = inputOf(OP, tensor);
    this.#bindWhole(handle, { step: this.#step("an input", "input", [], [position], tensor) });
  }

  /**
   * @param {Handle} handle
   * @returns {Source}
   */
  sourceOf(handle) {
    const binding = this.#bindings.get(handle);
    if (binding?.storage && binding.seen !== binding.storage.source) {
      binding.seen = binding.storage.source;
      binding.source = this.#viewed(binding.seen, binding.views);
    }
    return this.#checked(handle, binding?.source, binding?.storage !== undefined);
  }

  /** @type {(op: string, out: Handle | null, handles: (Handle | null)[], call?: Call | null) => Handle} */
  onOp(op, out, handles, call) {
    const [first] = handles;
    for (const handle of handles) this.#refuseExample(op, handle);
    // Whether an op gives its operand back can depend on the batch size.
    const result = out ?? aliasOf(/** @type {Handle} */ (first));
    const operands = handles.map((handle) => handle && this.sourceOf(handle));
    const [name, args] = [NAMES.get(call?.[0]) ?? "", call?.slice(1).map(copied) ?? []];
    const step = this.#step(op, name, operands, args, result.layout(op));
    refuseEffects(step);
    const varies = operands.some(dependsOnInputs);
    if (varies) ruleFor(step);

    const isView = Boolean(first) && shareStorage(result, /** @type {Handle} */ (first));
    const base = isView && first ? this.#bindings.get(first) : undefined;
    const mayBeWritten = !isView || base?.storage !== undefined;
    const source = varies ? { step } : { step, constant: this.#constants.of(result, mayBeWritten) };
    if (isView)
      this.#bindings.set(result, { ...base, source, views: [...(base?.views ?? []), step] });
    else this.#bindWhole(result, source);
    return result;
  }

  /** @param {Handle} out */
  onLoad(out) {
    const constant = this.#constants.of(out, true);
    const { tensor } = constant;
    // A plain number that an op loads may follow the batch size, as one that it passes on may.
    const isNumber = tensor.shape.length === 0;
    const step = isNumber
      ? this.#step("an operand", "full", [], [[], tensor.item()], tensor)
      : undefined;
    this.#bindWhole(out, { step, constant });
  }

  /** @type {(op: string, handle: Handle) => void} */
  beforeRead(op, handle) {
    this.#refuseExample(op, handle);
    const binding = this.#bindings.get(handle);
    if (binding && [binding.source, binding.storage?.source ?? null].some(dependsOnInputs)) {
      const source = this.sourceOf(handle).step?.op;
      const problem = `reads values that depend on the inputs (from ${source}) into JavaScript`;
      throw refusal(op, `${problem}, where no file can follow. Use tensor ops, such as where().`);
    }
    if (op === "value" && !binding?.storage) this.#constants.beforeExposing(handle);
  }

  /** @type {(op: string, target: Handle, values: Handle, indices?: Handle[], accumulate?: unknown) => void} */
  beforeWrite(op, target, values, indices = [], accumulate = false) {
    const { storage, views } = this.#bindings.get(target) ?? {};
    if (!storage || !views) throw changesState(op);
    const written = [values, ...indices].map((handle) => this.sourceOf(handle));
    // A constant is looked at again whenever it is used.
    if (storage.whole && !written.some(dependsOnInputs)) return;
    if (isExposed(target))
      throw refusal(
        op,
        "writes values that depend on the inputs into a typed array of the script's.",
      );

    const before = storage.whole
      ? this.#checked(storage.whole, storage.source, true)
      : storage.source;
    const { shape, dtype } = layoutOf(before);
    const positions = {
      step: this.#step(op, "positions", [before], [], { shape, dtype: "int32" }),
    };
    const operands = [before, this.#viewed(positions, views), ...written];
    storage.source = { step: this.#step(op, "write", operands, [accumulate], { shape, dtype }) };
    storage.whole = undefined;
  }

  /** @type {(op: string, target: Handle, source: Handle | null) => void} */
  beforeReplace(op, target, source) {
    if (!this.#bindings.has(target)) throw changesState(op);
    const [own, given] = [target, source ?? target].map((handle) => handle.layout(op));
    if (`${own.dtype} ${own.shape}` !== `${given.dtype} ${given.shape}`)
      throw refusal(op, "is given another shape or dtype. Use reshape() or cast().");
    // The rest of the storage would be in an array that the script holds.
    if (!source) this.beforeRead(op, target);
    const known = source ? this.#bindings.get(source) : undefined;
    const unknown = { source: { constant: this.#constants.of(target, true) }, views: [] };
    this.#bindings.set(target, { ...(known ?? unknown) });
  }

  /** @param {string} op */
  beforeGradients(op) {
    throw refusal(op, "takes gradients, but only a forward pass can be exported.");
  }

  /** @type {(op: string, name: string, operands: Step["operands"], args: any[], result: Pick<Step, "shape" | "dtype">) => Step} */
  #step(op, name, operands, args, { shape, dtype }) {
    return { order: this.#steps++, op, name, operands, args, shape, dtype };
  }

  /** @type {(op: string, handle: Handle | null) => void} */
  #refuseExample(op, handle) {
    if (handle && this.#examples.includes(handle.owner))
      throw refusal(
        op,
        "takes an example input itself, which a file would freeze. Use fn's argument.",
      );
  }

  /** @type {(handle: Handle, source: Source) => void} */
  #bindWhole(handle, source) {
    const storage = { source, whole: source.constant && hold(handle) };
    this.#bindings.set(handle, { source, storage, seen: source, views: [] });
  }

  /**
   * A constant that has changed since it was made no longer follows from its step.
   * @type {(handle: Handle, source: Source | undefined, mayBeWritten: boolean) => Source}
   */
  #checked(handle, source, mayBeWritten) {
    if (source && dependsOnInputs(source)) return source;
    const constant = this.#constants.of(handle, mayBeWritten);
    return constant === source?.constant ? source : { constant };
  }

  /**
   * Takes the same views of other elements.
   * @type {(whole: Source, views: Step[]) => Source}
   */
  #viewed(whole, views) {
    const { dtype } = layoutOf(whole);
    return views.reduce(
      (source, { op, name, args, shape }) => ({
        step: this.#step(op, name, [source], args, { shape, dtype }),
      }),
      whole,
    );
  }
}

/** @param {string} op */
function changesState(op) {
  const problem = "changes a tensor that was made outside the function, but a file keeps no state";
  return refusal(op, `${problem}. Take that tensor as an input, and return its new value.`);
}

/** @param {Source} source */
function layoutOf({ step, constant }) {
  return step ?? /** @type {Constant} */ (constant).tensor;
}

module.exports = { Tracer, layoutOf };
