"use strict";

const { noGrad } = require("../autograd/tracking");
const { callSynchronously, flag, numberInRange, wholeNumber } = require("../engine/checks");
const { onDevice } = require("../engine/devices");
const { isFloat } = require("../engine/dtype");
const { failure } = require("../engine/errors");
const { findHandle, handleOf } = require("../engine/handle");
const { requireOptions } = require("../engine/options");
const { namedTensors } = require("../nn/walk");
const { tidy } = require("../runtime/tidy");
const { takeBuffer } = require("./optimizer-state");
const { listOf, requireKind } = require("./state-dict");
const { stateDtype, stateFrom } = require("./state-map");

/** @import { EMAOptions, HasStateDict, SavedState, Tensor } from "../types" */

const KIND = "EMA";
/** Not enumerable, so that a model that holds its EMA does not show its tensors twice. */
const MODEL = Symbol("model");
/** During warm-up, update n has a decay of (1 + n) / (this + n). */
const WARMUP_LAG = 10;

/** @param {Tensor} param */
function firstAverage(param) {
  const average = tidy(() => stateFrom(param).clone());
  // A model may hold its EMA, and must not take the averages for parameters.
  Object.assign(handleOf(KIND, average), { kept: true, isBuffer: true });
  return average;
}

/**
 * An exponential moving average of a model's parameters. It starts at their present values.
 * @implements {HasStateDict}
 */
class EMA {
  /**
   * @param {object} model Any model, or a list of parameters.
   * @param {EMAOptions | number} options A number is the decay.
   */
  constructor(model, options = {}) {
    const given = typeof options === "number" ? { decay: options } : options;
    requireOptions(KIND, given, ["decay", "warmup"]);
    /** How much of the averages each update keeps. */
    this.decay = numberInRange(KIND, "decay", given.decay ?? 0.999, 0, 1);
    this.warmup = flag(KIND, "warmup", given.warmup);
    /** How many there have been. */
    this.updates = 0;

    const holder = findHandle(model) ? [model] : model;
    Object.defineProperty(this, MODEL, { value: holder, configurable: true });
    const tensors = new Set(namedTensors(KIND, holder).map(([, tensor]) => tensor));
    const params = [...tensors].filter((it) => isFloat(it.dtype) && !handleOf(KIND, it).isBuffer);
    if (params.length === 0) throw failure("VALUE", KIND, "there is no parameter to average.");
    /** Keyed by parameter. Those of 16-bit floats are float32, or small updates would be lost. */
    this.averages = new Map(params.map((param) => [param, firstAverage(param)]));
  }

  /** Moves the averages towards the parameters. Call it after each optimizer step. */
  update() {
    const count = this.updates + 1;
    const limit = this.warmup ? (1 + count) / (WARMUP_LAG + count) : 1;
    const weight = 1 - Math.min(numberInRange("update", "decay", this.decay, 0, 1), limit);
    for (const [param, average] of this.averages) {
      tidy(() => {
        // The model may have been moved or converted since.
        if (average.device !== param.device) average.to_(param.device);
        average.replace(noGrad(() => average.cast(stateDtype(param)).lerp(param, weight)));
      });
    }
    this.updates = count;
  }

  /**
   * Gives a model the averages, and the present buffers.
   * @param {object} [model] One of the same structure. By default, the one that is averaged.
   */
  copyTo(model) {
    const source = Object(this)[MODEL];
    const entries = namedTensors("copyTo", source).map(
      ([name, tensor]) => /** @type {const} */ ([name, this.averages.get(tensor) ?? tensor]),
    );
    const { loadStateDict } = require("../nn/load-state");
    const target = findHandle(model) ? [model] : (model ?? source);
    loadStateDict(target, new Map(entries), { strict: true });
  }

  /**
   * Runs `fn` with the averages in the place of the parameters, and then puts those back.
   * @template T
   * @param {() => T} fn
   * @returns {T}
   */
  withAverages(fn) {
    const present = new Map([...this.averages.keys()].map((param) => [param, param.detach()]));
    try {
      for (const [param, average] of this.averages)
        tidy(() => void param.replace(onDevice(average, param.device).cast(param.dtype)));
      return callSynchronously("withAverages", fn);
    } finally {
      for (const [param, values] of present) {
        param.replace(values);
        // A step only updates in place what nothing else views.
        values.dispose();
      }
    }
  }

  /** @returns {SavedState} */
  stateDict() {
    const { decay, warmup, updates } = this;
    const averages = Array.from(this.averages.values(), (average) => average.detach());
    return { kind: KIND, decay, warmup, updates, averages };
  }

  /** @param {SavedState} state */
  loadStateDict(state) {
    const op = `${KIND}.loadStateDict`;
    requireKind(op, state, KIND);
    const settings = {
      decay: numberInRange(op, "decay", state.decay, 0, 1),
      warmup: flag(op, "warmup", state.warmup),
      updates: wholeNumber(op, "updates", state.updates, 0),
    };
    const averages = [...this.averages.values()];
    const saved = listOf(op, "averages", state.averages, averages.length);
    tidy(() => {
      const loaded = averages.map((it, i) => takeBuffer(op, `averages[${i}]`, saved[i], it));
      for (const [i, average] of averages.entries()) average.replace(loaded[i]);
    });
    Object.assign(this, settings);
  }
}

module.exports = { EMA };
