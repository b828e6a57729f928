"use strict";
// Lays the runs side by side, from the outputs back, and makes one program of them. What was the same
// tensor in all of them is a constant, whatever made it. The rest must have come from the same ops.

const { failure, showShape } = require("../engine/errors");
const { Formula } = require("./formula");
const { OP, refusal } = require("./refusal");
const { layoutOf } = require("./tracer");

/** @import { Constant } from "./constants" */
/** @import { Dim } from "./formula" */
/** @import { Run } from "./runs" */
/** @import { Source, Step } from "./tracer" */

/**
 * A step of every run. A number that differs between them is a Formula.
 * @typedef {Omit<Step, "operands" | "shape"> & MergedParts} Merged
 * @typedef {object} MergedParts
 * @property {(Merged | Constant | null)[]} operands
 * @property {Dim[]} shape
 * @property {boolean} hasOneRank
 */

const ADVICE = "Its code may not branch or loop on the batch size, nor keep state between calls.";

/** @type {<T>(values: T[]) => boolean} */
const areEqual = (values) => values.every((it) => it === values[0] || Object.is(it, values[0]));

/** @param {Source | null} source */
function described(source) {
  if (!source) return "nothing";
  return `${source.step?.op ?? "data"} of shape ${showShape(layoutOf(source).shape)}`;
}

class Merger {
  /** @type {Map<string, Merged>} */
  #merged = new Map();
  /** @type {[Merged, Step[]][]} Those whose operands have yet to be merged. */
  #pending = [];

  /** @param {Run[]} runs */
  constructor(runs) {
    this.sizes = runs.map((run) => run.sizes);
    if (!areEqual(runs.map((run) => JSON.stringify(run.keys))))
      throw failure("EXPORT", OP, `fn returns other outputs at another batch size. ${ADVICE}`);
    this.outputs = runs[0].outputs.map((_, i) =>
      this.#merge(
        "fn's result",
        runs.map((run) => run.outputs[i]),
      ),
    );
    for (let next; (next = this.#pending.pop());) this.#mergeOperands(...next);
    this.steps = [...this.#merged.values()].sort((a, b) => a.order - b.order);
  }

  /** @type {(merged: Merged, steps: Step[]) => void} */
  #mergeOperands(merged, steps) {
    merged.operands = steps[0].operands.map((_, i) => {
      const sources = steps.map((step) => step.operands[i]);
      const operand = sources.some(Boolean) ? this.#merge(merged.op, sources) : null;
      if (!operand || "tensor" in operand || operand.hasOneRank) return operand;
      throw refusal(
        operand.op,
        "also drops the batch dimension when that is 1. Name the dimensions.",
      );
    });
  }

  /**
   * @param {string} user
   * @param {(Source | null)[]} sources One from each run.
   * @returns {Merged | Constant}
   */
  #merge(user, sources) {
    const constant = sources[0]?.constant;
    if (constant && areEqual(sources.map((it) => it?.constant))) return constant;
    if (sources.every((it) => it && !it.step)) {
      const problem = `takes ${described(sources[0])} that JavaScript makes differently in each call`;
      throw refusal(
        user,
        `${problem}. Build it with tensor ops, such as arange(), or make it an input.`,
      );
    }
    const kinds = sources.map(
      (it) => it?.step && [it.step.name, it.step.dtype, it.step.operands.length].join(),
    );
    const odd = kinds.findIndex((kind) => kind !== kinds[0]);
    if (odd >= 0) {
      const [first, other] = [0, odd].map(
        (run) => `${described(sources[run])} at batch size ${this.sizes[run][0]}`,
      );
      throw refusal(user, `comes after ${first}, but after ${other}. ${ADVICE}`);
    }
    const steps = sources.map((it) => /** @type {Step} */ (it?.step));
    const key = steps.map((step) => step.order).join();
    return this.#merged.get(key) ?? this.#add(key, steps);
  }

  /** @type {(key: string, steps: Step[]) => Merged} */
  #add(key, steps) {
    const [{ op, name }] = steps;
    const rank = Math.max(...steps.map((step) => step.shape.length));
    const isFull = (/** @type {unknown} */ _, /** @type {number} */ run) =>
      steps[run].shape.length === rank;
    const hasOneRank = steps.every(isFull);
    const args = steps.map((step) => step.args);
    if (name === "input" && !areEqual(args.map(String)))
      throw failure("EXPORT", OP, `fn uses other inputs at another batch size. ${ADVICE}`);
    const shapes = steps.filter(isFull).map((step) => step.shape);
    const merged = {
      ...steps[0],
      operands: [],
      args: mergeValues(op, args, this.sizes),
      shape: mergeValues(op, shapes, this.sizes.filter(isFull)),
      hasOneRank,
    };
    this.#merged.set(key, merged);
    this.#pending.push([merged, steps]);
    return merged;
  }
}

/**
 * @param {string} op
 * @param {any[]} values One from each run.
 * @param {number[][]} sizes
 * @returns {any}
 */
function mergeValues(op, values, sizes) {
  if (areEqual(values)) return values[0];
  if (values.every((it) => typeof it === "number")) return new Formula(op, values, sizes);
  if (!values.every((it) => Array.isArray(it) && it.length === values[0].length))
    throw refusal(op, `takes other arguments at another batch size. ${ADVICE}`);
  return Array.from(values[0], (_, i) =>
    mergeValues(
      op,
      values.map((it) => it[i]),
      sizes,
    ),
  );
}

/**
 * The steps that the outputs need, in an order that they can run in.
 * @param {Run[]} runs
 */
function merge(runs) {
  const { steps, outputs } = new Merger(runs);
  return { steps, outputs };
}

module.exports = { merge };
