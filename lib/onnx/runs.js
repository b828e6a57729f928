"use strict";
// Calls the function under a tracer, at enough batch sizes to see what depends on them.

const { withRecording } = require("../autograd/tracking");
const { callSynchronously, isRecord } = require("../engine/checks");
const { failure, show } = require("../engine/errors");
const { findHandle, inputOf } = require("../engine/handle");
const { hooks } = require("../engine/hooks");
const { randomState, restoreRandomState } = require("../runtime/random");
const { OP } = require("./refusal");
const { Tracer } = require("./tracer");

/** @import { Tensor } from "../types" */
/** @import { Constants } from "./constants" */
/** @import { Source } from "./tracer" */

/**
 * A first dimension that is dynamic, and the inputs that have it.
 * @typedef {{ name: string, size: number, inputs: number[] }} Axis
 */

/**
 * @typedef {object} Run
 * @property {number[]} sizes Of each axis.
 * @property {Source[]} outputs
 * @property {string[]} keys Where each output was in the result.
 */

const SMALL_SIZES = [1, 2, 3];
/** Odd, and above the sizes that code tends to treat apart. */
const LARGE_SIZE = 17;
/** Two runs fix a formula, and the others check it. */
const FEWEST_RUNS = 4;

/**
 * Inputs whose first dimensions are equal in the example stay equal. The first axis is the batch.
 * @param {Tensor[]} examples
 * @param {string[]} names
 */
function axesOf(examples, names) {
  /** @type {Axis[]} */
  const axes = [];
  for (const [i, { shape }] of examples.entries()) {
    const [size] = shape;
    if (size === 0) throw failure("SHAPE", OP, `the example for ${show(names[i])} has no rows.`);
    const known = axes.find((axis) => axis.size === size);
    const name = axes.length === 0 ? "batch" : `${names[i]}_rows`;
    if (known) known.inputs.push(i);
    else if (size !== undefined) axes.push({ name, size, inputs: [i] });
  }
  return axes;
}

/**
 * A copy with as many rows as wanted, which repeat the example's.
 * @param {Tensor} example
 * @param {number} [rows]
 */
function resized(example, rows) {
  if (rows === undefined) return example.clone();
  return example.index(Array.from({ length: rows }, (_, row) => row % example.shape[0]));
}

/**
 * @param {unknown} result
 * @param {string[]} path
 * @returns {[key: string, tensor: Tensor][]}
 */
function tensorsIn(result, path = []) {
  if (findHandle(result)) return [[path.join("_"), /** @type {Tensor} */ (result)]];
  if (result == null && path.length > 0) return [];
  if (
    (!Array.isArray(result) && !isRecord(result)) ||
    ArrayBuffer.isView(result) ||
    path.length > 8
  ) {
    const place = path.length > 0 ? ` at ${show(path.join("."))}` : "";
    throw failure("TYPE", OP, `fn must return tensors, not ${show(result)}${place}.`);
  }
  return Object.entries(result).flatMap(([key, part]) => tensorsIn(part, [...path, key]));
}

/**
 * The tracer as the engine calls it: deaf to its own work, and mindful of what it refused.
 * @param {Tracer} tracer
 * @returns {import("../engine/hooks").Tracer}
 */
function asHook(tracer) {
  return new Proxy(tracer, {
    get:
      (_, event, hook) =>
      (/** @type {unknown[]} */ ...args) => {
        hooks.tracer = null;
        try {
          return Reflect.get(tracer, event).apply(tracer, args);
        } catch (error) {
          tracer.refused ??= error;
          throw error;
        } finally {
          hooks.tracer = hook;
        }
      },
  });
}

/**
 * @param {Function} fn
 * @param {Tensor[]} inputs
 * @param {Tracer} tracer
 */
function trace(fn, inputs, tracer) {
  for (const [i, input] of inputs.entries()) tracer.addInput(input, i);
  const random = randomState();
  let result;
  hooks.tracer = asHook(tracer);
  try {
    result = callSynchronously(OP, () => fn(...inputs));
  } finally {
    hooks.tracer = null;
    restoreRandomState(random);
  }
  if (tracer.refused) throw tracer.refused;
  const found = tensorsIn(result);
  if (found.length === 0) throw failure("TYPE", OP, "fn returned no tensor.");
  const outputs = found.map(([, tensor]) => tracer.sourceOf(inputOf(OP, tensor)));
  return { outputs, keys: found.map(([key]) => key) };
}

/**
 * The first run is the example's.
 * @param {Function} fn
 * @param {Tensor[]} examples
 * @param {Axis[]} axes
 * @param {Constants} constants
 */
function runsOf(fn, examples, axes, constants) {
  /** @type {Run[]} */
  const runs = [];
  const own = axes[0]?.size;

  /** @param {number} batch */
  function run(batch) {
    // No other axis keeps in step with the batch.
    const sizes = axes.map(({ size }, i) =>
      i === 0 ? batch : size + runs.length * (runs.length + i),
    );
    const tracer = new Tracer(constants, examples);
    try {
      withRecording(false, () => {
        const rows = (/** @type {number} */ i) =>
          sizes[axes.findIndex((it) => it.inputs.includes(i))];
        const inputs = examples.map((example, i) => resized(example, rows(i)));
        runs.push({ sizes, ...trace(fn, inputs, tracer) });
      });
    } catch (cause) {
      if (tracer.refused) throw tracer.refused;
      if (runs.length === 0) throw cause;
      // The function may need some rows, as when the example's indices count them.
      if (batch < own) return;
      const problem = `fn works at the example's batch size, ${own}, but not at ${batch}`;
      const advice = "Take any size that it has baked in from an input's shape";
      const { message } = /** @type {Error} */ (cause);
      throw failure("EXPORT", OP, `${problem}. ${advice}. ${message}`, { cause });
    }
  }

  run(own);
  // With no axis, a second run still shows what changes from call to call.
  if (axes.length === 0) {
    run(own);
    return runs;
  }
  let large = Math.max(own + 1, LARGE_SIZE);
  for (const batch of [large, ...SMALL_SIZES]) if (batch !== own) run(batch);
  // Not by 1, or a count of the calls would look like a formula, nor by 2, or a rounded half would.
  while (runs.length < FEWEST_RUNS) run((large += 3));
  return runs;
}

module.exports = { axesOf, runsOf };
