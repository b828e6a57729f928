"use strict";

const { onDevice } = require("../../engine/devices");
const { computeDtype, isNarrowFloat, promote } = require("../../engine/dtype");
const { showName, showShape } = require("../../engine/errors");
const { loadAll } = require("../../optim/state-dict");
const { identity } = require("./format");

/** @import { Resumable, Tensor } from "../../types" */
/** @import { Entry } from "../elements" */
/** @import { InputFile } from "../file" */

const PROBLEMS_SHOWN = 20;

/**
 * @param {Entry} entry
 * @param {Tensor} target
 */
function isHalfOf({ encoding: { dtype } }, target) {
  return isNarrowFloat(dtype) && target.dtype === computeDtype(dtype);
}

/** What loading a checkpoint will change, and what stands in the way. */
class LoadPlan {
  /** @type {Map<string, string[]>} By heading. */
  #problems = new Map();
  /** @type {Map<number, [target: Tensor, values: Tensor]>} By the target's identity. */
  #refills = new Map();
  /** @type {{ object: Resumable, load: () => void }[]} */
  #loads = [];
  /** @type {(() => void)[]} */
  #changes = [];
  /** @type {Set<string>} */
  #claimed = new Set();

  /**
   * @param {InputFile} file
   * @param {Map<string, Entry>} entries
   * @param {Map<Entry, Tensor>} tensors Those entries that belong to the parts being loaded.
   */
  constructor(file, entries, tensors) {
    this.file = file;
    this.entries = entries;
    this.tensors = tensors;
  }

  /** @param {string} what */
  damage(what) {
    return this.file.refusal(`the checkpoint is damaged: ${what} is not as the format has it.`);
  }

  /**
   * @param {"missing from the file" | "extra in the file" | "misshapen" | "different"} heading
   * @param {string} detail
   */
  report(heading, detail) {
    const details = this.#problems.get(heading) ?? [];
    this.#problems.set(heading, details);
    details.push(detail);
  }

  /**
   * The entry of this name, if the file has it in this shape. Otherwise that is reported.
   * @param {string} name
   * @param {number[]} shape
   */
  claim(name, shape) {
    this.#claimed.add(name);
    const entry = this.entries.get(name);
    const isRead = entry && this.tensors.has(entry);
    if (isRead && String(entry.shape) === String(shape)) return entry;
    if (isRead) this.reportShapes(name, entry.shape, shape);
    else this.report("missing from the file", showName(name));
    return undefined;
  }

  /**
   * As claim(), for an entry that must also suit a tensor's dtype. Only a buffer may differ:
   * a wider input widens running statistics, and those of a float16 layer may be saved as either.
   * @param {string} name
   * @param {Tensor} target
   */
  claimFor(name, target) {
    const entry = this.claim(name, target.shape);
    if (!entry || entry.encoding.dtype === target.dtype) return entry;
    const saved = entry.encoding.dtype;
    const isWider = promote([saved, target.dtype]) === saved;
    if (!target.requiresGrad && (isWider || isHalfOf(entry, target))) return entry;
    this.report("different", `${showName(name)} is ${saved} in the file, but ${target.dtype} here`);
    return undefined;
  }

  /**
   * @param {string} name
   * @param {number[]} saved
   * @param {number[]} wanted
   */
  reportShapes(name, saved, wanted) {
    const shapes = `${showShape(saved)} in the file, but ${showShape(wanted)} here`;
    this.report("misshapen", `${showName(name)} is ${shapes}`);
  }

  /** @param {(name: string) => boolean} isWanted Whether an entry should have been claimed. */
  reportUnclaimed(isWanted) {
    for (const name of this.entries.keys()) {
      if (!this.#claimed.has(name) && isWanted(name))
        this.report("extra in the file", showName(name));
    }
  }

  /**
   * @param {Tensor} target
   * @param {Entry} entry
   */
  refill(target, entry) {
    const read = /** @type {Tensor} */ (this.tensors.get(entry));
    this.replace(target, isHalfOf(entry, target) ? read.cast(target.dtype) : read);
  }

  /**
   * @param {Tensor} target
   * @param {Tensor} values
   */
  replace(target, values) {
    this.#refills.set(identity(this.file.op, target), [target, onDevice(values, target.device)]);
  }

  /** @param {Tensor} tensor */
  willRefill(tensor) {
    return this.#refills.has(identity(this.file.op, tensor));
  }

  /**
   * @param {Resumable} object
   * @param {() => void} load Gives it its state dict, which it may refuse by throwing.
   */
  hand(object, load) {
    this.#loads.push({ object, load });
  }

  /** @param {() => void} change It must not fail. */
  defer(change) {
    this.#changes.push(change);
  }

  requireNoProblems() {
    if (this.#problems.size === 0) return;
    const lines = [...this.#problems].map(([heading, details]) => {
      const hidden = details.length - PROBLEMS_SHOWN;
      const more = hidden > 0 ? [`and ${hidden} more`] : [];
      return `\n  ${heading}: ${[...details.slice(0, PROBLEMS_SHOWN), ...more].join("; ")}`;
    });
    throw this.file.refusal(`it does not match, so nothing was changed.${lines.join("")}`);
  }

  apply() {
    this.requireNoProblems();
    loadAll(this.#loads);
    for (const [target, values] of this.#refills.values()) target.replace(values);
    for (const change of this.#changes) change();
  }
}

module.exports = { LoadPlan };
